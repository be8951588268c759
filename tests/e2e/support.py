from sandbox.api import CRD, Kind
from sandbox.waiting import wait_for, wait_until_equal

FAST_HPA = ["--horizontal-pod-autoscaler-sync-period=1s", "--horizontal-pod-autoscaler-downscale-stabilization=0s"]


def wait_for_condition(ns, kind, name, condition, status, reason):
    wait_until_equal(lambda: ns.condition(kind, name, condition), (status, reason))


def has_step(decision, reason):
    return any(step["reason"] == reason for step in decision["steps"])


def define_scalable_kind(api, name):
    """A custom resource with a scale subresource, and no controller behind it."""
    kind = scalable_kind(name)
    api.create(CRD, "", f"{kind.plural}.example.com", spec={
        "group": "example.com", "scope": "Namespaced", "names": {"kind": kind.name, "plural": kind.plural},
        "versions": [{"name": "v1", "served": True, "storage": True,
                      "schema": {"openAPIV3Schema": {"type": "object", "x-kubernetes-preserve-unknown-fields": True}},
                      "subresources": {"scale": {"specReplicasPath": ".spec.replicas",
                                                 "statusReplicasPath": ".status.replicas",
                                                 "labelSelectorPath": ".status.selector"}}}]})
    wait_for(f"{kind.plural} to be served", lambda: api.get(kind.path()))
    return kind


def scalable_kind(name):
    return Kind("example.com/v1", name, f"{name.lower()}s")


def create_scalable(api, kind, ns, name, replicas):
    api.create(kind, ns.name, name, spec={"replicas": replicas, "colour": "red"},
               status={"replicas": replicas, "selector": f"app={name}"})
