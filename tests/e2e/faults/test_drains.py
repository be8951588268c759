"""Somebody else acts while a write of a node's removal is on its way."""
import json

import pytest

from sandbox.api import NODE, POD, POD_DISRUPTION_BUDGET
from sandbox.cluster_api import Group
from sandbox.namespace import pod_spec
from sandbox.proxy import request
from sandbox.waiting import wait_for, wait_until_equal

from ..support import let_the_node_loop_run
from .support import statuses

EVICTION = request("POST", "/pods/web/eviction")
DELETION_TAINT = "ToBeDeletedByClusterAutoscaler"


@pytest.fixture
def sandbox(nodeless_sandbox):
    return nodeless_sandbox


@pytest.fixture
def account(install_nodes):
    return install_nodes()


def run_pod(sandbox, ns, name, node, may_move):
    metadata = {"labels": {"app": name},
                "annotations": {"cluster-autoscaler.kubernetes.io/safe-to-evict": str(may_move).lower()}}
    sandbox.api.create(POD, ns.name, name, metadata, spec=pod_spec(nodeName=node))
    wait_until_equal(lambda: ns.get(POD, name)["status"]["phase"], "Running")


@pytest.fixture
def machines(sandbox, ns, fleet):
    """Only `pool-1` may go, once the pod `web` has left it."""
    started = fleet(Group("pool", size=2))
    run_pod(sandbox, ns, "anchor", "pool-0", may_move=False)
    run_pod(sandbox, ns, "web", "pool-1", may_move=True)
    return started


@pytest.fixture
def start(proxy, machines, launch):
    return lambda: launch(proxy, "--controllers=nodes", "--watch-namespaces=", "--scan-interval=250ms",
                          "--scale-down-unneeded-time=0s", "--scale-down-delay-after-add=0s",
                          "--node-delete-delay-after-taint=0s")


def test_a_taint_that_conflicts_keeps_the_other_writers_taint(sandbox, proxy, start):
    def tainting(exchange):
        return request("PATCH", "/nodes/pool-1")(exchange) and DELETION_TAINT.encode() in exchange.body

    node = NODE.path(name="pool-1")
    with proxy.holding(EVICTION):
        with proxy.holding(tainting):
            start()
            proxy.wait_for(tainting)
            sandbox.api.patch(node, {"spec": {"taints": [{"key": "example.com/theirs", "effect": "NoSchedule"}]}})
        proxy.wait_for(EVICTION)
        assert statuses(proxy.seen(tainting))[0] == 409
        taints = {each["key"] for each in sandbox.api.get(node)["spec"]["taints"]}
        assert {"example.com/theirs", DELETION_TAINT} <= taints


def test_a_pod_whose_budget_refuses_its_eviction_is_not_deleted(ns, proxy, machines, start):
    with proxy.holding(EVICTION):
        bellows = start()
        refused = proxy.wait_for(EVICTION)
        ns.create(POD_DISRUPTION_BUDGET, "web", minAvailable=1, selector={"matchLabels": {"app": "web"}})
        wait_for("the budget's status", lambda: ns.get(POD_DISRUPTION_BUDGET, "web")["status"]["currentHealthy"])

    assert statuses(refused) == [429]
    let_the_node_loop_run(bellows)
    assert "deletionTimestamp" not in ns.get(POD, "web")["metadata"]
    assert (proxy.seen(request("DELETE")), machines.deleted) == ([], [])


def test_an_eviction_spares_a_new_pod_of_the_same_name(sandbox, ns, proxy, machines, start):
    with proxy.holding(EVICTION):
        start()
        [late] = proxy.wait_for(EVICTION)
        sandbox.api.delete(POD.path(ns.name, "web"), {"gracePeriodSeconds": 0})
        run_pod(sandbox, ns, "web", "pool-0", may_move=True)

    assert statuses([late]) == [409] and "UID" in json.loads(late.answer[0])["message"]
    wait_until_equal(lambda: machines.deleted, ["pool-1"])
    assert "deletionTimestamp" not in ns.get(POD, "web")["metadata"]
    assert (proxy.seen(EVICTION), proxy.seen(request("DELETE"))) == ([late], [])
