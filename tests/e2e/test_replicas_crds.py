import pytest

from sandbox.api import REPLICA_POOL as POOL, VIRTUAL_REPLICA_SET as SET, ApiError

VALID = {POOL: {"statefulSetName": "worker", "podCapacity": 10}, SET: {"pool": "pool"}}


def submit(sandbox, kind, changes):
    return sandbox.api.request("POST", kind.path("default") + "?dryRun=All&fieldValidation=Strict", {
        "apiVersion": kind.api_version, "kind": kind.name, "metadata": {"name": "a"},
        "spec": {**VALID[kind], **changes}})


@pytest.mark.parametrize("kind, changes, complaint", [
    *((POOL, {"podCapacity": value}, "spec.podCapacity") for value in (None, 0, 100001)),
    *((POOL, {"statefulSetName": value}, "spec.statefulSetName") for value in (None, "", "a/b")),
    (POOL, {"minReplicas": -1}, "spec.minReplicas"),
    (POOL, {"minReplicas": 3, "maxReplicas": 2}, "must not be more than maxReplicas"),
    (POOL, {"minReplicas": 101}, "must not be more than maxReplicas"),
    (POOL, {"maxReplicas": 5001}, "spec.maxReplicas"),
    *((POOL, {"scaleDownGraceSeconds": value}, "spec.scaleDownGraceSeconds") for value in (-1, 86401)),
    (POOL, {"strategy": "no name"}, "spec.strategy"),
    (POOL, {"allowedNamespaces": ["team-*"]}, "spec.allowedNamespaces"),
    (POOL, {"allowedNamespaces": [f"team-{index}" for index in range(1001)]}, "at most 1000"),
    (POOL, {"capacity": 1}, "unknown field"),
    *((SET, {"replicas": value}, "spec.replicas") for value in (-1, 10001)),
    *((SET, {"pool": value}, "spec.pool") for value in (None, "", "other/pool")),
    (SET, {"poolNamespace": "*"}, "spec.poolNamespace"),
])
def test_a_bad_spec_is_refused_and_the_fault_is_named(sandbox, kind, changes, complaint):
    with pytest.raises(ApiError, match=complaint):
        submit(sandbox, kind, changes)


@pytest.mark.parametrize("kind, changes, defaults", [
    (POOL, {}, {"minReplicas": 0, "maxReplicas": 100, "scaleDownGraceSeconds": 60, "strategy": "Pack",
                "publishShares": False}),
    (POOL, {"podCapacity": 100000, "minReplicas": 5000, "maxReplicas": 5000, "scaleDownGraceSeconds": 86400,
            "strategy": "Spread", "allowedNamespaces": ["*", "team-a"], "publishShares": True}, {}),
    (SET, {}, {"replicas": 1}),
    (SET, {"replicas": 0}, {}),
    (SET, {"replicas": 10000, "poolNamespace": "other"}, {}),
])
def test_a_good_spec_is_kept_and_filled_in(sandbox, kind, changes, defaults):
    assert submit(sandbox, kind, changes)["spec"] == {**VALID[kind], **changes, **defaults}


@pytest.mark.parametrize("kind, field, before, after", [
    (POOL, "statefulSetName", "a", "b"),
    (SET, "poolNamespace", "a", "b"), (SET, "poolNamespace", None, "a"), (SET, "poolNamespace", "a", None)])
def test_what_an_object_belongs_to_cannot_be_changed(ns, kind, field, before, after):
    ns.create(kind, "a", **{**VALID[kind], field: before})
    with pytest.raises(ApiError, match=f"spec.{field}.*cannot be changed"):
        ns.edit(kind, "a", **{field: after})
