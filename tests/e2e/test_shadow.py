"""The shadow report, beside the real kube-controller-manager, whose tolerance is 10%."""
from sandbox.api import HPA
from sandbox.namespace import external_metric
from sandbox.waiting import wait_until_equal

from .support import has_step


def finding(bellows, name):
    """The verdict, its reason, Bellows' count and the built-in controller's."""
    for hpa in bellows.admin.get(f"/autoscalers?name={name}")["autoscalers"]:
        if shadow := hpa["shadow"]:
            return shadow["verdict"], shadow["reason"], hpa["desired"], shadow["builtIn"]
    return None


def test_a_scale_is_agreement_and_another_tolerance_is_not(ns, install, built_in_hpa):
    ns.deploy("web", 2)
    ns.set_external("queue", 200)
    ns.autoscale(HPA, "web", external_metric("queue", per_pod=100))
    bellows = install("--horizontal-pod-autoscaler-tolerance=0.02").start()
    wait_until_equal(lambda: finding(bellows, "web"), ("unknown", "BuiltInSilent", 2, None))

    built_in_hpa()
    wait_until_equal(lambda: finding(bellows, "web"), ("agrees", "SameCount", 2, 2))
    ns.set_external("queue", 400)
    wait_until_equal(lambda: ns.ready_replicas("web"), 4)
    wait_until_equal(lambda: finding(bellows, "web"), ("agrees", "SameCount", 4, 4))
    assert "bellows_hpa_shadow_disagreements_total{" not in bellows.probes.text("/metrics")

    ns.set_external("queue", 420)
    wait_until_equal(lambda: finding(bellows, "web"), ("differs", "Tolerance", 5, 4))
    assert bellows.metric("bellows_hpa_shadow_differences") == 1
    bellows.wait_for_decision(lambda decision: has_step(decision, "ShadowDiffers"))
    assert bellows.writes() == []
