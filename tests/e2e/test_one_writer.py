"""Bellows writes only what is its own to write."""
from sandbox.api import HPA, POD_AUTOSCALER
from sandbox.metrics import Load
from sandbox.namespace import cpu_metric, external_metric
from sandbox.waiting import wait_for

from .support import has_step, wait_for_condition


def overloaded(ns, name, kind):
    """A Deployment of 2 that needs 4."""
    ns.deploy(name, 2)
    ns.set_load(name, Load(millicores=1000))
    ns.autoscale(kind, name, cpu_metric())


def assert_only_explains(bellows, ns, name):
    bellows.wait_for_decision(lambda decision: decision["desired"] == 4, name=name)
    for decision in bellows.next_decisions(2, name=name):
        assert (decision["current"], decision["desired"], decision["applied"]) == (2, 4, False)
    assert ns.replicas(name) == 2


def test_shadow_mode_explains_an_hpa_and_writes_nothing(ns, install):
    overloaded(ns, "web", HPA)
    bellows = install().start()
    assert_only_explains(bellows, ns, "web")
    assert bellows.writes() == []
    assert bellows.forbidden() == []


def test_a_dry_run_explains_everything_and_writes_nothing_not_even_a_lease(ns, install):
    overloaded(ns, "native", HPA)
    overloaded(ns, "ours", POD_AUTOSCALER)
    bellows = install(dryRun=True, nativeHpa="manage").start()
    assert_only_explains(bellows, ns, "native")
    assert_only_explains(bellows, ns, "ours")
    assert bellows.requests()
    assert [request for request in bellows.requests() if request.is_write or request.code == 403] == []


def test_an_autoscaler_outside_the_watched_namespaces_is_left_alone(ns, new_namespace, install):
    other = new_namespace()
    overloaded(other, "web", POD_AUTOSCALER)
    overloaded(ns, "web", POD_AUTOSCALER)
    bellows = install(controllers=["hpa"]).start()
    ns.wait_for_replicas("web", 4)
    bellows.next_decisions(2, namespace=ns.name)
    assert bellows.decisions(namespace=other.name) == []
    assert {request.namespace for request in bellows.requests() if request.resource} == {ns.name}


def test_a_pod_autoscaler_stands_back_while_an_hpa_has_its_target_even_with_hpas_off(ns, install):
    overloaded(ns, "web", HPA)
    ns.autoscale(POD_AUTOSCALER, "web", cpu_metric())
    bellows = install(nativeHpa="off").start()
    wait_for_condition(ns, POD_AUTOSCALER, "web", "ScalingActive", "False", "AmbiguousSelector")
    bellows.next_decisions(2, kind=POD_AUTOSCALER.name)
    assert ns.replicas("web") == 2
    assert bellows.decisions(kind=HPA.name) == []

    ns.delete(HPA, "web")
    ns.wait_for_replicas("web", 4)
    assert bellows.forbidden() == []


def test_manage_stands_back_from_the_built_in_controller_and_pod_autoscalers_carry_on(ns, install, built_in_hpa):
    ns.deploy("native", 2)
    ns.set_external("queue", 20)
    ns.autoscale(HPA, "native", external_metric("queue", per_pod=10))
    bellows = install(nativeHpa="manage").start()
    wait_for_condition(ns, HPA, "native", "ScalingActive", "True", "ValidMetricFound")
    built_in_hpa()

    def decision_at_a_new_reading():
        # The built-in controller shows itself only by writing a status, which it does when a reading changes.
        ns.set_external("queue", next(readings))
        return bellows.next_decisions(1, name="native")[-1]

    def writes_to_the_hpa():
        return [write for write in bellows.writes() if write.name == "native" and write.resource != "events"]

    readings = (20 + step / 100 for step in range(1, 200))
    wait_for("Bellows to see the other writer", lambda: has_step(decision_at_a_new_reading(), "OtherWriter"))
    decision_at_a_new_reading()  # Any write that was already on its way has landed by now.
    before = writes_to_the_hpa()

    readings = (40 - step / 100 for step in range(1, 200))
    for _ in range(3):
        decision = decision_at_a_new_reading()
        assert has_step(decision, "OtherWriter") and not decision["applied"]
    assert writes_to_the_hpa() == before
    ns.wait_for_replicas("native", 4)

    overloaded(ns, "ours", POD_AUTOSCALER)
    ns.wait_for_replicas("ours", 4)
