import pytest

from sandbox.api import DEPLOYMENT, HPA, POD_AUTOSCALER, STATEFUL_SET
from sandbox.metrics import Load, Series
from sandbox.namespace import cpu_metric, external_metric
from sandbox.replica import ROOT
from sandbox.waiting import wait_for, wait_until_equal

from .support import create_scalable, define_scalable_kind, scalable_kind, wait_for_condition


@pytest.mark.parametrize("kind, target, values", [
    pytest.param(POD_AUTOSCALER, DEPLOYMENT, {"watchNamespaces": []}, id="PodAutoscaler-cluster-wide"),
    pytest.param(HPA, STATEFUL_SET, {"nativeHpa": "manage"}, id="HPA-namespaced")])
def test_a_workload_follows_its_load_with_only_the_charts_rights(ns, install, kind, target, values):
    ns.deploy("web", 2, target)
    ns.set_load("web", Load(millicores=1500))
    ns.autoscale(kind, "web", cpu_metric(), target=target)
    bellows = install(**values).start()
    wait_until_equal(lambda: ns.ready_replicas("web", target), 6)

    ns.set_load("web", Load(millicores=750))
    ns.wait_for_replicas("web", 3, target)
    wait_until_equal(lambda: ns.get(kind, "web")["status"].get("desiredReplicas"), 3)
    wait_for("an Event", lambda: "SuccessfulRescale" in ns.event_reasons(kind, "web"))
    assert "lastScaleTime" in ns.get(kind, "web")["status"]
    assert {write.resource for write in bellows.writes()} == {
        f"{target.plural}/scale", f"{kind.plural}/status", "events"}
    assert bellows.forbidden() == []


def average(value):
    return {"type": "AverageValue", "averageValue": value}


def total(value):
    return {"type": "Value", "value": value}


INGRESS = {"apiVersion": "networking.k8s.io/v1", "kind": "Ingress", "name": "front"}
ORDERS = {"name": "queue", "selector": {"matchExpressions": [{"key": "topic", "operator": "In", "values": ["a", "b"]}]}}

# Each asks for 4 replicas, or for ever more, of a workload that has 2.
SOURCES = {
    "cpu": ("Resource", {"name": "cpu", "target": {"type": "Utilization", "averageUtilization": 50}}),
    "memory": ("Resource", {"name": "memory", "target": average("256Mi")}),
    "container": ("ContainerResource", {"name": "cpu", "container": "app", "target": average("250m")}),
    "pods": ("Pods", {"metric": {"name": "requests"}, "target": average(10)}),
    "object": ("Object", {"describedObject": INGRESS, "metric": {"name": "hits"}, "target": average("25")}),
    "namespace": ("Object", {"describedObject": {"apiVersion": "v1", "kind": "Namespace", "name": "ignored"},
                             "metric": {"name": "hits"}, "target": average("50")}),
    "external": ("External", {"metric": ORDERS, "target": average("10")}),
    "object-value": ("Object", {"describedObject": INGRESS, "metric": {"name": "hits"}, "target": total("50")}),
    "external-value": ("External", {"metric": ORDERS, "target": total("20")}),
}


def field_of(source):
    return source[0].lower() + source[1:]


def test_every_metric_source_scales_and_shows_its_reading(sandbox, ns, install):
    sandbox.metrics.set_object(ns.name, "ingresses.networking.k8s.io", "front", "hits", 100)
    sandbox.metrics.set_object(ns.name, "namespaces", ns.name, "hits", 200)
    sandbox.metrics.set_external(ns.name, "queue", Series(15, {"topic": "a"}), Series(25, {"topic": "b"}),
                                 Series(1000, {"topic": "other"}))
    for name, (source, fields) in SOURCES.items():
        ns.deploy(name, 2)
        ns.set_load(name, Load(millicores=1000, mebibytes=1024, custom={"requests": 40}))
        ns.autoscale(POD_AUTOSCALER, name, {"type": source, field_of(source): fields})
    bellows = install().start()

    for name, (source, _) in SOURCES.items():
        # Without `behavior`, 4 is also the cap on a first step from 2, so the reason must not be that cap.
        first = bellows.wait_for_decision(lambda decision: decision["current"] == 2 and decision["applied"],
                                          namespace=ns.name, name=name)
        assert first["desired"] == 4, name
        assert "ScaleUpLimit" not in str(first), name
        wait_for_condition(ns, POD_AUTOSCALER, name, "ScalingActive", "True", "ValidMetricFound")
        [reading] = ns.get(POD_AUTOSCALER, name)["status"]["currentMetrics"]
        assert reading["type"] == source and reading[field_of(source)]["current"], name
    assert bellows.forbidden() == []


def test_the_example_scales_within_the_default_tolerance_because_it_sets_its_own(sandbox, ns, install):
    ns.deploy("web", 4)
    ns.set_load("web", Load(millicores=1300))  # 65% against a target of 60%.
    sandbox.plane.kubectl("apply", "--namespace", ns.name, "-f", ROOT / "examples/podautoscaler.yaml")
    install().start()
    ns.wait_for_replicas("web", 5)
    wait_until_equal(lambda: ns.get(POD_AUTOSCALER, "web").get("status", {}).get("observedGeneration"), 1)


def test_a_custom_resource_is_scaled_once_its_crd_appears(sandbox, ns, install):
    ns.set_external("queue", 40)
    ns.autoscale(POD_AUTOSCALER, "thing", external_metric("queue"), target=scalable_kind("Widget"))
    bellows = install().start()
    wait_for_condition(ns, POD_AUTOSCALER, "thing", "AbleToScale", "False", "FailedGetScale")

    widget = define_scalable_kind(sandbox.api, "Widget")
    create_scalable(sandbox.api, widget, ns, "thing", 2)
    wait_until_equal(lambda: ns.get(widget, "thing")["spec"], {"replicas": 4, "colour": "red"})
    assert bellows.forbidden() == []


@pytest.mark.parametrize("kind", [HPA, POD_AUTOSCALER], ids=lambda kind: kind.name)
def test_a_missing_target_or_metric_gets_upstreams_condition_and_stops_no_other(ns, install, kind):
    for name in ("no-samples", "no-series", "healthy"):
        ns.deploy(name, 2)
    ns.set_external("queue", 40)
    ns.autoscale(kind, "no-target", cpu_metric())
    ns.autoscale(kind, "no-samples", cpu_metric())
    ns.autoscale(kind, "no-series", external_metric("absent"))
    ns.autoscale(kind, "healthy", external_metric("absent"), external_metric("queue"))
    install(nativeHpa="manage").start()

    for name, condition, reason in (("no-target", "AbleToScale", "FailedGetScale"),
                                    ("no-samples", "ScalingActive", "FailedGetResourceMetric"),
                                    ("no-series", "ScalingActive", "FailedGetExternalMetric")):
        wait_for_condition(ns, kind, name, condition, "False", reason)
        wait_for(f"the Event {reason}", lambda: reason in ns.event_reasons(kind, name))
    ns.wait_for_replicas("healthy", 4)
    wait_for_condition(ns, kind, "healthy", "ScalingActive", "True", "ValidMetricFound")
    assert [reading["type"] for reading in ns.get(kind, "healthy")["status"]["currentMetrics"]] == ["", "External"]
    assert (ns.replicas("no-samples"), ns.replicas("no-series")) == (2, 2)


def test_an_adapter_that_hangs_does_not_hold_up_an_autoscaler_on_cpu(sandbox, ns, install):
    worker = define_scalable_kind(sandbox.api, "Worker")
    for index in range(100):
        create_scalable(sandbox.api, worker, ns, f"worker-{index}", 1)
        ns.autoscale(POD_AUTOSCALER, f"worker-{index}", external_metric(f"queue-{index}"), target=worker)
    ns.deploy("web", 2)
    ns.set_load("web", Load(millicores=500))
    ns.autoscale(POD_AUTOSCALER, "web", cpu_metric())
    release = install()

    with sandbox.metrics_api.stalled_adapter() as held:
        bellows = release.start()
        wait_for("requests to pile up at the adapter", lambda: len(held) > 1)
        ns.set_load("web", Load(millicores=1000))
        ns.wait_for_replicas("web", 4)
        # A request that Bellows had given up on would be in the audit log by now.
        assert [each for each in bellows.requests() if each.group == "external.metrics.k8s.io"] == []
