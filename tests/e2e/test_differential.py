"""The same random cases go to kube-controller-manager as HPAs, and to Bellows as PodAutoscalers."""
import os
import random
from contextlib import closing

from sandbox.api import HPA, POD, POD_AUTOSCALER
from sandbox.kubelets import running_status
from sandbox.metrics import Load
from sandbox.mirror import Mirror
from sandbox.namespace import cpu_metric, external_metric, pod_spec
from sandbox.waiting import wait_until_equal

from .support import create_scalable, define_scalable_kind

SEED = int(os.environ.get("BELLOWS_SEED", "1"))
CASES = 40
POD_STATUSES = {"ready": running_status(3600), "unmeasured": running_status(3600), "pending": {"phase": "Pending"},
                "starting": running_status(5, ready=False), "failed": {"phase": "Failed"}}


def metrics_for(name):
    """Each is exactly on target at a pressure of 1."""
    def average(value):
        return {"type": "AverageValue", "averageValue": value}

    return [cpu_metric(50), external_metric(name, per_pod=10),
            {"type": "Resource", "resource": {"name": "memory", "target": average("200Mi")}},
            {"type": "ContainerResource",
             "containerResource": {"name": "cpu", "container": "app", "target": average("250m")}},
            {"type": "Pods", "pods": {"metric": {"name": "requests"}, "target": average("10")}},
            {"type": "Object", "object": {"describedObject": {"apiVersion": "v1", "kind": "Service", "name": name},
                                          "metric": {"name": "hits"}, "target": {"type": "Value", "value": "100"}}}]


def random_direction(rng):
    choices = {"tolerance": rng.choice(["0", "0.03", "250m"]), "stabilizationWindowSeconds": rng.choice([0, 300]),
               "selectPolicy": rng.choice(["Max", "Min", "Disabled"]),
               "policies": [{"type": "Pods", "value": rng.randint(1, 3), "periodSeconds": 30},
                            {"type": "Percent", "value": rng.randint(10, 150), "periodSeconds": 30}]}
    return {field: value for field, value in choices.items() if rng.random() < 0.4}


def random_case(rng, name):
    floor = rng.choice([1, 1, 1, 3])
    spec = {"minReplicas": floor, "maxReplicas": floor + rng.choice([4, 30])}
    if rng.random() < 0.5:
        spec["behavior"] = {"scaleUp": random_direction(rng), "scaleDown": random_direction(rng)}
    return {"name": name, "spec": spec, "metrics": rng.sample(metrics_for(name), rng.randint(1, 2)),
            "pressure": rng.choice([0.2, 0.45, 0.7, 0.9, 0.96, 1.04, 1.1, 1.12, 1.4, 2.5, 8]),
            "pods": rng.choices(list(POD_STATUSES), weights=[16, 2, 1, 1, 1], k=rng.randint(0, 7))}


def create(sandbox, ns, case, kind, target):
    """The pods are made by hand and the target has no controller, so that nothing moves but the scale."""
    name, pressure = case["name"], case["pressure"]
    create_scalable(sandbox.api, target, ns, name, len(case["pods"]))
    for index, state in enumerate(case["pods"]):
        pod = f"{name}-{index}"
        sandbox.api.create(POD, ns.name, pod, {"labels": {"app": name, "pod": pod}},
                           spec={**pod_spec(), "schedulerName": "none"})
        sandbox.api.patch(POD.path(ns.name, pod) + "/status", {"status": POD_STATUSES[state]})
        if state != "unmeasured":
            sandbox.metrics.set_load(ns.name, f"pod={pod}",
                                     Load(250 * pressure, 200 * pressure, {"requests": 10 * pressure}))
    sandbox.metrics.set_object(ns.name, "services", name, "hits", 100 * pressure)
    ns.set_external(name, 10 * pressure * len(case["pods"]))
    ns.autoscale(kind, name, *case["metrics"], target=target, **case["spec"])


def outcome(status):
    return {"current": status.get("currentReplicas", 0), "desired": status.get("desiredReplicas", 0),
            "readings": [source["current"] for entry in status.get("currentMetrics") or []
                         for field, source in entry.items() if field != "type"],
            **{each["type"]: (each["status"], each["reason"])
               for each in status["conditions"] if each["type"] != "ScalingHeld"}}


def first_outcomes(sandbox, ns, kind, start):
    outcomes = {}

    def record(autoscaler):
        if autoscaler.get("status", {}).get("conditions"):
            outcomes.setdefault(autoscaler["metadata"]["name"], outcome(autoscaler["status"]))

    with closing(Mirror(sandbox.api, kind.path(ns.name), record)):
        start()
        wait_until_equal(lambda: len(outcomes), CASES)
    return outcomes


def test_first_decisions_equal_those_of_kube_controller_manager(sandbox, ns, new_namespace, install, built_in_hpa):
    rng = random.Random(SEED)
    cases = [random_case(rng, f"case-{index}") for index in range(CASES)]
    target, twin = define_scalable_kind(sandbox.api, "Specimen"), new_namespace()
    for case in cases:
        create(sandbox, ns, case, POD_AUTOSCALER, target)
        create(sandbox, twin, case, HPA, target)
    release = install("--horizontal-pod-autoscaler-sync-period=15s")

    expected = first_outcomes(sandbox, twin, HPA, built_in_hpa)
    moves = {(each["desired"] > each["current"]) - (each["desired"] < each["current"]) for each in expected.values()}
    assert moves == {-1, 0, 1}, "the cases must cover both directions, and staying"

    actual = first_outcomes(sandbox, ns, POD_AUTOSCALER, release.start)
    for case in cases:
        assert actual[case["name"]] == expected[case["name"]], f"seed {SEED}: {case}"
