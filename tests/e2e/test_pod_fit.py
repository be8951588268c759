"""The scheduling simulation against the real kube-scheduler, on random clusters.

The scheduler shows an extender the nodes that have passed its filters. This one notes them and refuses them all, so no
pod is ever bound and every pod is judged against the same cluster.
"""
import json
import os
import threading
from collections import Counter
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

from sandbox.api import NODE, POD
from sandbox.control_plane import ControlPlane
from sandbox.dra import DRA_KINDS, RESOURCE_CLAIM, RESOURCE_SLICE
from sandbox.processes import LOOPBACK, open_workspace, run
from sandbox.replica import bellows_binary

from .random_cluster import GPU, KINDS, NAMESPACES, RandomCluster, create_fixtures
from .random_devices import DEVICES_NAMESPACE, RandomDevices, create_device_fixtures

SEED = int(os.environ.get("BELLOWS_SEED", "1"))
CLUSTERS, PODS_A_CLUSTER = 8, 80
DRA_CLUSTERS, PODS_A_DRA_CLUSTER = 6, 60

RULES = [
    "scheduling gates", "not found", "unbound immediate", "were unschedulable", "untolerated taint",
    "Pod's node affinity", "free ports", "Too many pods", "Insufficient cpu", "Insufficient memory",
    "Insufficient ephemeral-storage", f"Insufficient {GPU}", "ReadWriteOncePod", "max volume count",
    "PersistentVolume's node affinity", "persistent volumes to bind", "enough free storage", "volume zone",
    "missing required label", "match pod topology spread constraints", "pod affinity rules",
    "match pod anti-affinity rules", "existing pods anti-affinity", "no available disk"]


class Recorder(BaseHTTPRequestHandler):
    def handle(self):
        with suppress(ConnectionError, json.JSONDecodeError):  # The scheduler is killed while it retries.
            super().handle()

    def do_POST(self):
        asked = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        self.server.feasible[asked["Pod"]["metadata"]["name"]] = set(asked["NodeNames"])
        body = json.dumps({"NodeNames": [], "FailedAndUnresolvableNodes": dict.fromkeys(asked["NodeNames"], "noted")})
        self.send_response(200)
        self.end_headers()
        self.wfile.write(body.encode())

    def log_message(self, *_):
        pass


@pytest.fixture
def extender():
    with ThreadingHTTPServer((LOOPBACK, 0), Recorder) as server:
        server.feasible = {}
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield server
        server.shutdown()


@pytest.fixture
def plane():
    """Its own, because no controller may bind a claim and no other scheduler a pod."""
    with open_workspace() as workspace:
        yield ControlPlane(workspace)


def scheduler_message(pod):
    return next((each["message"] for each in pod["status"].get("conditions", []) if each["type"] == "PodScheduled"), "")


def let_the_scheduler_judge(plane, extender):
    """A new scheduler has seen every object before it tries a pod."""
    scheduler = plane.start_scheduler({"extenders": [{
        "urlPrefix": f"http://{LOOPBACK}:{extender.server_port}", "filterVerb": "filter", "nodeCacheCapable": True}]})
    unbound = POD.path() + "?fieldSelector=spec.nodeName%3D"
    scheduler.wait_for("a verdict on every pod", lambda: all(map(scheduler_message, plane.api.get(unbound)["items"])))
    scheduler.stop()
    return [pod for pod in plane.api.get(unbound)["items"] if "candidate" in pod["metadata"]["name"]]


def simulate(api, kinds=KINDS):
    objects = [{"kind": kind.name, **item} for kind in kinds for item in api.get(kind.path())["items"]]
    return json.loads(run([bellows_binary().parent / "tests" / "fit_probe"], stdin=json.dumps(objects) + "\n"))


def gives_other_reasons(pod):
    """The scheduler first narrows the nodes down to those a pod names, and reports only one of its faulty claims."""
    return "matchFields" in json.dumps(pod["spec"]) or len(pod["spec"].get("volumes", [])) > 1


def test_the_simulation_finds_the_nodes_that_kube_scheduler_finds_for_the_same_reasons(plane, extender):
    create_fixtures(plane.api)
    refusals, fitting = Counter(), 0
    for number in range(CLUSTERS):
        cluster = RandomCluster(plane.api, f"c{number}", f"{SEED}/{number}")
        for index in range(PODS_A_CLUSTER):
            cluster.add_candidate(f"c{number}-candidate-{index}")
        pods = let_the_scheduler_judge(plane, extender)
        verdicts = simulate(plane.api)
        assert len(pods) == PODS_A_CLUSTER
        for pod in pods:
            name, message = pod["metadata"]["name"], scheduler_message(pod)
            reasons = verdicts[f"{pod['metadata']['namespace']}/{name}"]
            story = f"seed {SEED}, {name}\nscheduler: {message}\nsimulation: {reasons}\n{json.dumps(pod['spec'])}"
            feasible = {node for node, reason in reasons.items() if not reason}
            assert feasible == extender.feasible.get(name, set()), story
            fitting += bool(feasible)
            for reason in filter(None, reasons.values()):
                refusals.update(rule for rule in RULES if rule in reason)
                if not gives_other_reasons(pod) and "schedulingGates" not in pod["spec"]:
                    # The scheduler does not name the taint.
                    assert all(part in message for part in reason.split(" {")[0].split(", ")), story
        for ns in NAMESPACES:
            plane.api.delete(POD.path(ns), {"gracePeriodSeconds": 0})
        plane.api.delete(NODE.path())
    print(f"{fitting} of {CLUSTERS * PODS_A_CLUSTER} pods fit some node; refusals: {dict(refusals)}")
    assert [rule for rule in RULES if not refusals[rule]] == []
    assert fitting > CLUSTERS * PODS_A_CLUSTER / 4


def test_the_simulation_finds_the_nodes_on_which_kube_scheduler_can_allocate_a_pods_claims(plane, extender):
    create_device_fixtures(plane.api)
    pods_by_outcome, verdicts_by_reason = Counter(), Counter()
    for number in range(DRA_CLUSTERS):
        cluster = RandomDevices(plane.api, f"d{number}", f"{SEED}/{number}", incomplete_pools=number == 0)
        for index in range(PODS_A_DRA_CLUSTER):
            cluster.add_candidate(f"d{number}-candidate-{index}")
        pods = let_the_scheduler_judge(plane, extender)
        verdicts = simulate(plane.api, (NODE, POD, *DRA_KINDS))
        assert len(pods) == PODS_A_DRA_CLUSTER
        for pod in pods:
            name, message = pod["metadata"]["name"], scheduler_message(pod)
            reasons = verdicts[f"{DEVICES_NAMESPACE}/{name}"]
            story = f"seed {SEED}, {name}\nscheduler: {message}\nsimulation: {reasons}\n{cluster.claims_of[name]}"
            feasible = {node for node, reason in reasons.items() if not reason}
            unknown = {node for node, reason in reasons.items() if reason.startswith("unknown: ")}
            refusals = [reason for node, reason in reasons.items() if node not in feasible | unknown]
            # An error on one node ends the scheduler's attempt, so that it gives no verdict on the others.
            if pod["status"]["conditions"][0]["reason"] == "SchedulerError":
                assert unknown or not feasible, story
                pods_by_outcome["scheduler error"] += 1
                continue
            assert feasible == extender.feasible.get(name, set()) - unknown, story
            # Of two claims that both keep the pod off a node, the scheduler may name the other.
            assert len(pod["spec"]["resourceClaims"]) > 1 or all(reason in message for reason in refusals), story
            verdicts_by_reason.update(["fits"] * len(feasible) + [reason.split(": ")[-1] for reason in refusals])
            pods_by_outcome["unknown" if unknown else "fits" if feasible else "fits nowhere"] += 1
        plane.api.delete(POD.path(DEVICES_NAMESPACE), {"gracePeriodSeconds": 0})
        for path in (RESOURCE_CLAIM.path(DEVICES_NAMESPACE), RESOURCE_SLICE.path(), NODE.path()):
            plane.api.delete(path)
    print(f"pods: {dict(pods_by_outcome)}; pairs of a pod and a node: {dict(verdicts_by_reason)}")
    assert min(pods_by_outcome["fits"], pods_by_outcome["fits nowhere"]) >= 100
    assert pods_by_outcome["fits"] + pods_by_outcome["fits nowhere"] >= 300
    assert 0 < pods_by_outcome["unknown"] <= 20
    assert len(verdicts_by_reason) == 4
