"""Dynamic resource allocation, with the real scheduler and resourceclaim controller."""
import json
import os
from contextlib import closing

import pytest

from sandbox.api import DEPLOYMENT, NAMESPACE, NODE, POD, Kind
from sandbox.cluster_api import ClusterApi, Group
from sandbox.control_plane import ControlPlane
from sandbox.dra import GPU_DRIVER, RESOURCE_CLAIM_TEMPLATE, GpuDriver, gpu_claim
from sandbox.kubelets import Kubelets
from sandbox.machines import Machines
from sandbox.namespace import pod_spec
from sandbox.processes import open_workspace, run
from sandbox.release import Release
from sandbox.replica import bellows_binary
from sandbox.waiting import wait_for, wait_until_equal

from .support import add_pending, has_step, let_the_node_loop_run, node_of

CLUSTER_ROLE = Kind("rbac.authorization.k8s.io/v1", "ClusterRole", "clusterroles")
TWO_GPUS = {"capacity.cluster-autoscaler.kubernetes.io/dra-driver": GPU_DRIVER,
            "capacity.cluster-autoscaler.kubernetes.io/gpu-count": "2"}
ONE_GPU = [{"name": "gpu", "resourceClaimTemplateName": "gpu"}]
NO_GPU_HOLD = "--bypassed-scheduler-names=none"  # With any, new GPU pods do not wait for 30 s.
HASTY = ["--scale-down-unneeded-time=1s", "--scale-down-delay-after-add=0s", "--node-delete-delay-after-taint=0s"]


@pytest.fixture
def sandbox(nodeless_sandbox):
    return nodeless_sandbox


@pytest.fixture
def driver(sandbox, ns):
    ns.create(RESOURCE_CLAIM_TEMPLATE, "gpu", spec=gpu_claim())
    with closing(GpuDriver(sandbox.api)) as installed:
        yield installed


def wait_until_schedulable(api, node):
    wait_for(f"{node} to have started", lambda: not api.get(NODE.path(name=node))["spec"].get("taints"))


def assert_does_without_dra(bellows, pod):
    decision = bellows.wait_for_decision(lambda each: has_step(each, "FitUnknown"), name=pod)
    assert "resource.k8s.io/v1 is not served, is forbidden" in decision["message"]
    assert bellows.probes.status("/readyz") == 200
    lines = [line for line in bellows.process.log() if ".resource.k8s.io" in line]
    assert len(lines) == 4 and not any("error" in line.lower() for line in lines), lines


def test_a_group_grows_from_zero_once_although_the_slices_come_late(sandbox, ns, driver, fleet, install_nodes):
    machines = fleet(Group("general"), Group("gpu", annotations=TWO_GPUS))
    add_pending(ns, "train-0", "train-1", cpu="1", resourceClaims=ONE_GPU)
    bellows = install_nodes(NO_GPU_HOLD).start()
    wait_until_schedulable(sandbox.api, "gpu-0")
    let_the_node_loop_run(bellows, 8)
    assert machines.sizes == {"general": [0], "gpu": [0, 1]}
    assert [pod["spec"].get("nodeName") for pod in ns.items(POD) if "resourceClaims" in pod["spec"]] == [None, None]

    driver.start_on("gpu-0", gpus=2)
    assert {node_of(ns, "train-0"), node_of(ns, "train-1")} == {"gpu-0"}
    add_pending(ns, "train-2", cpu="1", resourceClaims=ONE_GPU)
    wait_until_schedulable(sandbox.api, "gpu-1")
    driver.start_on("gpu-1", gpus=2)
    assert node_of(ns, "train-2") == "gpu-1"
    let_the_node_loop_run(bellows)
    assert machines.sizes == {"general": [0], "gpu": [0, 1, 2]}
    assert bellows.forbidden() == []


def test_a_pod_moves_to_a_free_gpu_and_the_full_node_stays(sandbox, ns, driver, fleet, install_nodes):
    machines = fleet(Group("gpu", size=2, annotations=TWO_GPUS))
    for node in ("gpu-0", "gpu-1"):
        driver.start_on(node, gpus=2)
        ns.deploy(node, 1, pod=pod_spec(resourceClaims=ONE_GPU))
        sandbox.kubelets.cordon(node)
    for node in ("gpu-0", "gpu-1"):
        sandbox.api.patch(NODE.path(name=node), {"spec": {"unschedulable": False}})
    bellows = install_nodes(*HASTY).start()
    wait_for("a node to go", lambda: machines.deleted)
    wait_until_equal(lambda: [ns.ready_replicas(node, DEPLOYMENT) for node in ("gpu-0", "gpu-1")], [1, 1])
    (kept,) = machines.names()
    bellows.wait_for_decision(lambda each: "100% of its GPUs" in each["message"], kind="Node", name=kept)
    assert machines.sizes["gpu"] == [2, 1]


def test_plan_reads_the_four_kinds_from_a_cluster_and_from_its_dump(sandbox, ns, driver, fleet, tmp_path):
    fleet(Group("gpu", size=1, annotations=TWO_GPUS))
    driver.start_on("gpu-0", gpus=2)
    add_pending(ns, *(f"train-{index}" for index in range(5)), cpu="100m", resourceClaims=ONE_GPU)
    wait_until_equal(lambda: sum("nodeName" in pod["spec"] for pod in ns.items(POD)), 2)
    dump = tmp_path / "dump.yaml"
    dump.write_text(sandbox.plane.kubectl(
        "get", "nodes,pods,machinedeployments,machinesets,machines,deviceclasses,resourceslices,resourceclaims,"
        "resourceclaimtemplates", "--all-namespaces", "-o", "yaml"))
    for source in (["-f", dump], [f"--kubeconfig={sandbox.plane.admin_kubeconfig}", "--release=none"]):
        command = [bellows_binary(), "plan", "-o", "json", "--controllers=nodes", NO_GPU_HOLD, *source]
        plan = json.loads(run(command, dict(os.environ)))
        assert [(each["current"], each["desired"]) for each in plan["decisions"] if each["name"] == "gpu"] == [(1, 3)]


def test_a_release_without_the_rights_scales_as_before(sandbox, ns, driver, fleet, install_nodes):
    machines = fleet(Group("gpu", annotations=TWO_GPUS))
    release = install_nodes(*HASTY)
    for role in sandbox.api.get(CLUSTER_ROLE.path())["items"]:
        if role["metadata"].get("annotations", {}).get("meta.helm.sh/release-namespace") == ns.name:
            sandbox.api.patch(CLUSTER_ROLE.path(name=role["metadata"]["name"]), {
                "rules": [rule for rule in role["rules"] or [] if rule["apiGroups"] != ["resource.k8s.io"]]})
    add_pending(ns, "train", cpu="1", resourceClaims=ONE_GPU)
    add_pending(ns, "web")
    bellows = release.start()
    assert node_of(ns, "web") == "gpu-0"
    ns.delete(POD, "web")
    wait_until_equal(lambda: machines.sizes["gpu"], [0, 1, 0])
    assert_does_without_dra(bellows, "train")
    assert {request.resource for request in bellows.forbidden()} == {
        "deviceclasses", "resourceslices", "resourceclaims", "resourceclaimtemplates"}


def test_a_cluster_without_the_api_scales_as_before():
    with open_workspace() as workspace:
        plane = ControlPlane(workspace, "--runtime-config=resource.k8s.io/v1=false")
        api, kubelets, release = plane.api, Kubelets(plane.api), Release(plane, "bellows")
        ClusterApi().define(api)
        api.create(NAMESPACE, "", "bellows")
        api.create(POD, "bellows", "train", spec=pod_spec(resourceClaims=ONE_GPU))
        api.patch(POD.path("bellows", "train") + "/status", {"status": {"conditions": [
            {"type": "PodScheduled", "status": "False", "reason": "Unschedulable"}]}})
        group = Group("gpu", size=1, annotations=TWO_GPUS)
        with closing(kubelets.pods), closing(Machines(api, kubelets, "bellows", [group])) as machines:
            release.install({"controllers": ["nodes"], "extraArgs": ["--scan-interval=250ms", *HASTY]})
            bellows = release.start()
            wait_until_equal(lambda: machines.sizes["gpu"], [1, 0])
            assert_does_without_dra(bellows, "train")
