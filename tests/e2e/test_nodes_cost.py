"""Prices, the price expander, replacing nodes and the report on cost, with the real scheduler."""
import json
import os
import signal
import subprocess

import pytest

from sandbox.api import EVENT, NODE, POD, REPLICA_SET
from sandbox.cloud import PRICE_LABEL
from sandbox.cluster_api import Group
from sandbox.namespace import pod_spec
from sandbox.processes import run
from sandbox.replica import bellows_binary
from sandbox.waiting import wait_for, wait_until_equal

from .support import add_pending, let_the_node_loop_run, node_of, on_both_providers, url_of
from .test_nodes_down import HASTY, assert_untouched, evicted_by, keep_one_available, traces

REPLACING = [*HASTY, "--replace-nodes"]


@pytest.fixture
def sandbox(nodeless_sandbox):
    return nodeless_sandbox


def priced(name, price, **fields):
    """The annotation is for Cluster API, and the label for the gRPC cloud."""
    return Group(name, annotations={"bellows.dev/hourly-price": price}, labels={PRICE_LABEL: price}, **fields)


@pytest.fixture
def oversized(ns, fleet):
    """`large-0`, for 1.00, runs three pods that a `small` node for 0.30 would hold."""
    machines = fleet(priced("large", "1.0", cpu="16", memory="64Gi", size=1), priced("small", "0.3"))
    ns.deploy("web", 3, REPLICA_SET, pod_spec("1"))
    return machines


def assert_replaced(sandbox, ns, machines, bellows):
    wait_until_equal(lambda: machines.deleted, ["large-0"])
    let_the_node_loop_run(bellows, 12)
    assert (machines.sizes["large"], machines.sizes["small"]) == ([1, 0], [0, 1])
    assert ns.ready_replicas("web", REPLICA_SET) == 3
    assert_untouched(sandbox, "small-0")
    assert bellows.forbidden() == []


@on_both_providers
def test_the_price_expander_buys_the_cheapest_mix(ns, fleet, install_nodes):
    machines = fleet(priced("large", "0.30", cpu="8200m"), priced("small", "0.10", cpu="2200m"))
    pods = [f"web-{index}" for index in range(10)]
    add_pending(ns, *pods, cpu="1")
    bellows = install_nodes(expander="price").start()
    assert {node_of(ns, pod) for pod in pods} == {"large-0", "small-0"}
    let_the_node_loop_run(bellows)
    assert machines.sizes == {"large": [0, 1], "small": [0, 1]}


@on_both_providers
def test_a_node_is_replaced_by_a_cheaper_one(sandbox, ns, oversized, install_nodes):
    bellows = install_nodes(*REPLACING).start()
    assert_replaced(sandbox, ns, oversized, bellows)
    assert len(evicted_by(bellows)) == 3
    assert not any(event["reason"] == "FailedScheduling" for event in ns.items(EVENT))
    decision = bellows.wait_for_decision(lambda each: each["reason"] == "Replaced", name="large-0")
    assert decision["applied"] and "saves 0.70 of 1.00 an hour, for 3 evictions" in decision["message"]
    assert bellows.metric('bellows_node_replacements_total{result="completed"}') == 1
    assert bellows.metric('cluster_autoscaler_scaled_down_nodes_total{reason="replaced"}') == 1
    assert bellows.metric("bellows_nodes_hourly_cost") == pytest.approx(0.3)


def test_a_new_leader_gives_the_node_back_and_uses_the_node_that_was_bought(sandbox, ns, oversized, install_nodes):
    leader = install_nodes(*REPLACING, "--node-delete-delay-after-taint=1h").start()
    wait_for("the taint", lambda: traces(sandbox.api.get(NODE.path("", "large-0"))))
    successor = install_nodes(*REPLACING).start()
    leader.process.stop(signal.SIGKILL)
    assert_replaced(sandbox, ns, oversized, successor)


def test_the_old_node_is_given_back_to_pods_that_the_new_one_turns_out_to_refuse(sandbox, ns, oversized, install_nodes):
    # Bellows judges by the running pods, and cannot know that their successors will differ.
    ns.edit(REPLICA_SET, "web", template={"spec": {"nodeSelector": {"kubernetes.io/hostname": "large-0"}}})
    bellows = install_nodes(*REPLACING, "--unremovable-node-recheck-timeout=1h").start()
    given_up = bellows.wait_for_decision(lambda each: each["reason"] == "ReplacementFailed", name="large-0")
    assert "found no other node" in given_up["message"]
    wait_until_equal(lambda: oversized.deleted, ["small-0"])
    wait_until_equal(lambda: [pod["spec"].get("nodeName") for pod in ns.items(POD)], ["large-0"] * 3)
    assert oversized.sizes == {"large": [1], "small": [0, 1, 0]}
    assert_untouched(sandbox, "large-0")


@pytest.mark.parametrize("price", ["-0.3", "0,30", "$0.30", "NaN", ""])
def test_a_price_that_cannot_be_used_gives_an_event_and_no_replacement(ns, fleet, install_nodes, price):
    machines = fleet(priced("large", "1.0", cpu="16", memory="64Gi", size=1),
                     Group("small", annotations={"bellows.dev/hourly-price": price}))
    ns.deploy("web", 3, REPLICA_SET, pod_spec("1"))
    bellows = install_nodes(*REPLACING, "--scale-down-unneeded-time=0s").start()
    event = wait_for("the Event", lambda: [each for each in ns.items(EVENT) if each["reason"] == "InvalidPrice"])[0]
    assert (event["type"], event["involvedObject"]["name"]) == ("Warning", "small")
    assert f'the annotation bellows.dev/hourly-price is "{price}"' in event["message"]
    let_the_node_loop_run(bellows, 8)
    assert machines.sizes == {"large": [1], "small": [0]}


def bellows_says(*arguments):
    return run([bellows_binary(), *arguments], dict(os.environ))


def test_plan_why_the_page_and_the_metrics_give_one_report(sandbox, ns, fleet, install_nodes, page, tmp_path):
    fleet(priced("large", "1.0", cpu="16", memory="64Gi", size=2), priced("small", "0.3"))
    for app, node in (("web", "large-0"), ("guarded", "large-1")):
        ns.deploy(app, 1, REPLICA_SET, pod_spec("3", nodeName=node, containers=[
            {"name": "app", "image": "app", "resources": {"requests": {"cpu": "3"}},
             "ports": [{"containerPort": 80, "hostPort": 80}]}]))
    keep_one_available(ns, "guarded", of=1)
    bellows = install_nodes().start()
    cost = wait_for("a report", lambda: bellows.admin.get("/cost")["cost"])

    assert (cost["nodes"], cost["hourlyCost"], cost["hourlySaving"], cost["blockedHourlySaving"]) == (2, 2, 0.7, 0.7)
    assert cost["requestsHourlyPrice"] == pytest.approx(6 * 0.032 / (16 * 0.032 + 64 * 0.0043), abs=1e-6)
    [replacement], [blocker] = cost["replacements"], cost["blockers"]
    assert (replacement["nodes"], replacement["reason"]) == (["large-0"], "ReplacementDisabled")
    assert replacement["newNodes"] == [{"nodeGroup": f"MachineDeployment/{ns.name}/small", "count": 1}]
    assert blocker["message"].startswith(f"PodDisruptionBudget {ns.name}/guarded keeps 0.70 an hour on 1 node: ")
    assert bellows.metric('bellows_nodes_blocked_hourly_saving{reason="NotEnoughPdb"}') == pytest.approx(0.7)
    assert bellows.metric("bellows_nodes_hourly_saving") == pytest.approx(0.7)

    (tmp_path / "kubeconfig").write_text(sandbox.plane.kubectl("config", "view", "--raw"))
    plan = ["plan", f"--kubeconfig={tmp_path / 'kubeconfig'}", "--release=none"]
    why = ["why", "cost", f"--admin-url={bellows.admin.address}"]
    page.open(url_of(bellows, view="cost"))
    for command in (plan, why):
        assert json.loads(bellows_says(*command, "-o", "json"))["cost"] | {"time": ""} == cost | {"time": ""}
        text = bellows_says(*command)
        for part in (cost, replacement, blocker):
            assert part["message"] in text
            page.wait_for_text("#cost", part["message"])
    assert replacement["message"] in bellows_says("why", "node/large-0", why[-1])


def test_why_says_what_a_report_needs(install):
    bellows = install(replicaCount=0).start()
    wait_for("a leader", bellows.leading)
    answer = subprocess.run([bellows_binary(), "why", "cost", f"--admin-url={bellows.admin.address}"],
                            capture_output=True, text=True, check=False)
    assert (answer.returncode, answer.stdout) == (1, "") and "needs the nodes controller" in answer.stderr


def test_a_cluster_without_node_groups_gets_a_report_too(tmp_path):
    def node(name, **labels):
        room = {"cpu": "4", "memory": "10Gi", "pods": "110"}
        return {"apiVersion": "v1", "kind": "Node", "metadata": {"name": name, "labels": labels}, "status": {
            "capacity": room, "allocatable": room, "conditions": [{"type": "Ready", "status": "True"}]}}

    objects = [node("a"), node("b"), node("control", **{"node-role.kubernetes.io/control-plane": ""}),
               *({"apiVersion": "v1", "kind": "Pod", "metadata": {"name": name}, "spec": pod_spec("1", nodeName=name)}
                 for name in "ab")]
    (tmp_path / "dump.json").write_text(json.dumps({"apiVersion": "v1", "kind": "List", "items": objects}))
    plan = json.loads(bellows_says("plan", "-f", tmp_path / "dump.json", "-o", "json", "--price-per-core=0.1",
                                   "--price-per-gib=0.01"))
    cost = plan["cost"]
    assert plan["decisions"] == []
    assert (cost["hourlyCost"], cost["requestsHourlyPrice"], cost["estimatedNodes"]) == (1.5, 0.21, 3)
    assert [each["reason"] for each in cost["blockers"]] == ["NotAutoscaled"] and cost["blockedHourlySaving"] >= 0.5
