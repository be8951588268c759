"""Times `bellows plan` on a dump of a large cluster, beside the time that `jq empty` takes just to read it.

usage: PYTHONPATH=tests python3 tests/bench/plan_bench.py [--nodes N] [--pods N] [--runs N] [--yaml] [--keep FILE]

The dump is one List, as kubectl prints it, with something to decide for every controller. With --yaml it is YAML, and
jq is left out. The exit code is 1 if jq was faster.
"""
import argparse
import json
import os
import random
import statistics
import subprocess
import sys
import tempfile
import textwrap
import time
import uuid
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import TextIO

import yaml  # type: ignore[import]

from sandbox.api import Json
from sandbox.cluster_api import ClusterApi, Group
from sandbox.replica import bellows_binary

CONTROLLERS = ["hpa", "replicas", "nodes", "load-aware"]
NOW, SAMPLED, STARTED = "2026-03-02T09:00:00Z", "2026-03-02T08:59:50Z", "2026-03-01T17:20:11Z"
REPLICAS, GROUPS, NAMESPACES = 10, 10, 100
PENDING_EVERY = 100  # One workload in so many has pods that fit nowhere.
CLUSTER_API = ClusterApi()
RANDOM = random.Random(1)


def stored(api_version: str, kind: str, namespace: str, name: str, metadata: Json | None = None,
           **fields: object) -> Json:
    identity = {"name": name, **({"namespace": namespace} if namespace else {}), "creationTimestamp": STARTED,
                "uid": str(uuid.UUID(int=RANDOM.getrandbits(128))), "resourceVersion": str(RANDOM.getrandbits(28))}
    return {"apiVersion": api_version, "kind": kind, "metadata": {**identity, **(metadata or {})}, **fields}


def owned_by(owner: Json, labels: Json) -> Json:
    return {"labels": labels, "ownerReferences": [{
        "apiVersion": owner["apiVersion"], "kind": owner["kind"], "name": owner["metadata"]["name"],
        "uid": owner["metadata"]["uid"], "controller": True, "blockOwnerDeletion": True}]}


def conditions(**statuses: str) -> list[Json]:
    return [{"type": name, "status": status, "lastProbeTime": None, "lastTransitionTime": STARTED}
            for name, status in statuses.items()]


def sample(kind: str, metadata: Json, **fields: object) -> Json:
    return {"apiVersion": "metrics.k8s.io/v1beta1", "kind": kind, "timestamp": SAMPLED, "window": "15.02s",
            "metadata": {**metadata, "creationTimestamp": NOW}, **fields}


def node(name: str, labels: Json) -> Json:
    room = {"cpu": "16", "memory": "64Gi", "pods": "110", "ephemeral-storage": "100Gi", "hugepages-2Mi": "0"}
    images = [{"names": [f"example.com/image-{index}@sha256:{index:064x}", f"example.com/image-{index}:1.4.2"],
               "sizeBytes": 81234567} for index in range(20)]
    return stored("v1", "Node", "", name, {"labels": labels}, spec={"providerID": f"bench://{name}"}, status={
        "capacity": room, "allocatable": room, "images": images,
        "addresses": [{"type": "InternalIP", "address": "10.0.0.1"}, {"type": "Hostname", "address": name}],
        "conditions": conditions(MemoryPressure="False", DiskPressure="False", PIDPressure="False", Ready="True"),
        "nodeInfo": {"architecture": "amd64", "operatingSystem": "linux", "kubeletVersion": "v1.34.1"}})


def node_group(index: int, nodes: int) -> Iterator[Json]:
    members = range(index, nodes, GROUPS)
    group = Group(f"group-{index}", cpu="16", memory="64Gi", size=len(members), max=2 * len(members))
    version = CLUSTER_API.kind("Machine").api_version
    labels, spec = CLUSTER_API.labels(group), CLUSTER_API.spec(group)
    deployment = stored(version, "MachineDeployment", "machines", group.name,
                        {"labels": labels, "annotations": CLUSTER_API.annotations(group)},
                        spec=spec, status={"replicas": group.size})
    machines = stored(version, "MachineSet", "machines", group.name, owned_by(deployment, labels), spec=spec)
    yield from (deployment, machines)
    for member in members:
        name = f"node-{member}"
        placed = {"kubernetes.io/hostname": name, "kubernetes.io/os": "linux", "kubernetes.io/arch": "amd64",
                  "topology.kubernetes.io/zone": f"zone-{index % 3}"}
        yield node(name, placed)
        yield stored(version, "Machine", "machines", name, owned_by(machines, labels),
                     spec={"providerID": f"bench://{name}"}, status={"nodeRef": {"name": name}})
        yield sample("NodeMetrics", {"name": name, "labels": placed},
                     usage={"cpu": f"{RANDOM.randrange(2000, 12000)}m", "memory": "20Gi"})


def pod_template(app: str, cpu: str) -> Json:
    return {"metadata": {"labels": {"app": app, "pod-template-hash": "7c9f8d6b5d"}}, "spec": {
        "containers": [{
            "name": "app", "image": f"example.com/{app}:1.4.2", "imagePullPolicy": "IfNotPresent",
            "env": [{"name": f"SETTING_{index}", "value": f"value-{index}"} for index in range(4)],
            "ports": [{"name": "http", "containerPort": 8080, "protocol": "TCP"}],
            "readinessProbe": {"httpGet": {"path": "/ready", "port": "http", "scheme": "HTTP"}, "periodSeconds": 10,
                               "failureThreshold": 3, "successThreshold": 1, "timeoutSeconds": 1},
            "resources": {"requests": {"cpu": cpu, "memory": "512Mi"}, "limits": {"memory": "1Gi"}},
            "terminationMessagePath": "/dev/termination-log", "terminationMessagePolicy": "File"}],
        "dnsPolicy": "ClusterFirst", "restartPolicy": "Always", "schedulerName": "default-scheduler",
        "securityContext": {}, "terminationGracePeriodSeconds": 30}}


def pod_status(container: Json) -> Json:
    return {"phase": "Running", "qosClass": "Burstable", "startTime": STARTED, "hostIP": "10.0.0.1",
            "hostIPs": [{"ip": "10.0.0.1"}], "podIP": "10.1.0.1", "podIPs": [{"ip": "10.1.0.1"}],
            "conditions": conditions(PodReadyToStartContainers="True", Initialized="True", Ready="True",
                                     ContainersReady="True", PodScheduled="True"),
            "containerStatuses": [{
                "name": "app", "image": container["image"], "ready": True, "started": True, "restartCount": 0,
                "imageID": f"example.com/app@sha256:{RANDOM.getrandbits(256):064x}", "lastState": {},
                "containerID": f"containerd://{RANDOM.getrandbits(256):064x}", "resources": container["resources"],
                "allocatedResources": container["resources"]["requests"], "volumeMounts": container["volumeMounts"],
                "state": {"running": {"startedAt": STARTED}}}]}


def pod(owner: Json, name: str, node_name: str) -> Json:
    template, token = owner["spec"]["template"], f"kube-api-access-{RANDOM.getrandbits(20):05x}"
    container = {**template["spec"]["containers"][0], "volumeMounts": [
        {"name": token, "mountPath": "/var/run/secrets/kubernetes.io/serviceaccount", "readOnly": True}]}
    spec: Json = {
        **template["spec"], "containers": [container], "enableServiceLinks": True, "priority": 0,
        "preemptionPolicy": "PreemptLowerPriority", "serviceAccount": "default", "serviceAccountName": "default",
        "tolerations": [{"key": f"node.kubernetes.io/{taint}", "operator": "Exists", "effect": "NoExecute",
                         "tolerationSeconds": 300} for taint in ("not-ready", "unreachable")],
        "volumes": [{"name": token, "projected": {"defaultMode": 420, "sources": [
            {"serviceAccountToken": {"expirationSeconds": 3607, "path": "token"}},
            {"configMap": {"name": "kube-root-ca.crt", "items": [{"key": "ca.crt", "path": "ca.crt"}]}},
            {"downwardAPI": {"items": [{"path": "namespace", "fieldRef": {
                "apiVersion": "v1", "fieldPath": "metadata.namespace"}}]}}]}}]}
    refusal = {**conditions(PodScheduled="False")[0], "reason": "Unschedulable"}
    pending = {"phase": "Pending", "conditions": [refusal]}
    return stored("v1", "Pod", owner["metadata"]["namespace"], name, owned_by(owner, template["metadata"]["labels"]),
                  spec={**spec, "nodeName": node_name} if node_name else spec,
                  status=pod_status(container) if node_name else pending)


def controller(kind: str, namespace: str, app: str, cpu: str, metadata: Json | None = None) -> Json:
    return stored("apps/v1", kind, namespace, app, metadata, status={"replicas": REPLICAS, "readyReplicas": REPLICAS},
                  spec={"replicas": REPLICAS, "selector": {"matchLabels": {"app": app}},
                        "template": pod_template(app, cpu)})


def workload(index: int, nodes: int) -> Iterator[Json]:
    app, namespace, pending = f"app-{index}", f"team-{index % NAMESPACES}", index % PENDING_EVERY == 1
    cpu = "15" if pending else "300m"
    deployment = controller("Deployment", namespace, app, cpu)
    replica_set = controller("ReplicaSet", namespace, app, cpu, owned_by(deployment, {"app": app}))
    yield from (deployment, replica_set)
    yield stored("autoscaling/v2", "HorizontalPodAutoscaler", namespace, app, spec={
        "scaleTargetRef": {"apiVersion": "apps/v1", "kind": "Deployment", "name": app},
        "minReplicas": 2, "maxReplicas": 40, "metrics": [{"type": "Resource", "resource": {
            "name": "cpu", "target": {"type": "Utilization", "averageUtilization": 60}}}]},
        status={"currentReplicas": REPLICAS, "desiredReplicas": REPLICAS})
    load, labels = RANDOM.randrange(100, 260), deployment["spec"]["template"]["metadata"]["labels"]
    for ordinal in range(REPLICAS):
        name = f"{app}-7c9f8d6b5d-{ordinal:05}"
        yield pod(replica_set, name, "" if pending else f"node-{RANDOM.randrange(nodes)}")
        if not pending:
            yield sample("PodMetrics", {"name": name, "namespace": namespace, "labels": labels},
                         containers=[{"name": "app", "usage": {
                             "cpu": f"{load * 10**6 + RANDOM.randrange(10**7)}n", "memory": "301244Ki"}}])


def replica_pool(nodes: int) -> Iterator[Json]:
    stateful_set = controller("StatefulSet", "events", "dispatcher", "300m")
    yield stateful_set
    yield from (pod(stateful_set, f"dispatcher-{ordinal}", f"node-{ordinal % nodes}") for ordinal in range(REPLICAS))
    yield stored("bellows.dev/v1alpha1", "ReplicaPool", "events", "pool",
                 spec={"statefulSetName": "dispatcher", "podCapacity": 100})
    yield from (stored("bellows.dev/v1alpha1", "VirtualReplicaSet", "events", f"set-{index}",
                       spec={"pool": "pool", "replicas": 12}) for index in range(100))


def cluster(nodes: int, pods: int) -> Iterator[Json]:
    for index in range(GROUPS):
        yield from node_group(index, nodes)
    yield from replica_pool(nodes)
    for index in range(pods // REPLICAS - 1):
        yield from workload(index, nodes)


def write_json(items: Iterable[Json], out: TextIO) -> None:
    out.write('{\n    "apiVersion": "v1",\n    "items": [')
    for index, item in enumerate(items):
        out.write((",\n" if index else "\n") + textwrap.indent(json.dumps(item, indent=4, sort_keys=True), " " * 8))
    out.write('\n    ],\n    "kind": "List",\n    "metadata": {\n        "resourceVersion": ""\n    }\n}\n')


def write_yaml(items: Iterable[Json], out: TextIO) -> None:
    out.write("apiVersion: v1\nitems:\n")
    for item in items:
        # Through JSON, or what an item holds twice would become an alias.
        yaml.dump([json.loads(json.dumps(item))], out, yaml.CSafeDumper)
    out.write('kind: List\nmetadata:\n  resourceVersion: ""\n')


@dataclass(frozen=True)
class Cost:
    seconds: float
    cpu_seconds: float
    mebibytes: float


def measure(command: list[str | Path], output: Path) -> Cost:
    with output.open("w") as out:
        start = time.perf_counter()
        _, status, usage = os.wait4(subprocess.Popen(command, stdout=out).pid, 0)
    if status != 0:
        sys.exit(f"{command[0]} failed")
    return Cost(time.perf_counter() - start, usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1024)


def report(name: str, costs: list[Cost]) -> float:
    seconds = statistics.median(cost.seconds for cost in costs)
    print(f"{name:5} {seconds:6.2f} s ({min(cost.seconds for cost in costs):.2f} to "
          f"{max(cost.seconds for cost in costs):.2f}), {statistics.median(cost.cpu_seconds for cost in costs):.2f} s "
          f"of CPU, {max(cost.mebibytes for cost in costs):.0f} MiB at most")
    return seconds


def compare(dump: Path, output: Path, runs: int, with_jq: bool) -> bool:
    commands: dict[str, list[str | Path]] = {"jq": ["jq", "empty", dump]} if with_jq else {}
    commands["plan"] = [bellows_binary(), "plan", "-f", dump, "-o", "json", "--now", NOW,
                        "--controllers", ",".join(CONTROLLERS)]
    # In turns, so that whatever else the machine is doing slows both.
    rounds = [{name: measure(command, output) for name, command in commands.items()} for _ in range(runs)]
    decided = Counter(decision["controller"] for decision in json.loads(output.read_text())["decisions"])
    print(f"{dump.stat().st_size / 2**20:.0f} MiB; decisions: {dict(decided)}; medians of {runs} runs")
    if set(decided) != set(CONTROLLERS):
        sys.exit("a controller decided nothing")
    seconds = {name: report(name, [each[name] for each in rounds]) for name in commands}
    return not with_jq or seconds["plan"] < seconds["jq"]


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--nodes", type=int, default=1000)
    parser.add_argument("--pods", type=int, default=30000)
    parser.add_argument("--runs", type=int, default=5)
    parser.add_argument("--yaml", action="store_true")
    parser.add_argument("--keep", type=Path, help="where to keep the dump; one that is there already is used")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        dump = options.keep or Path(scratch, "dump")
        if not dump.exists():
            with dump.open("w") as out:
                (write_yaml if options.yaml else write_json)(cluster(options.nodes, options.pods), out)
        return 0 if compare(dump, Path(scratch, "plan.json"), options.runs, with_jq=not options.yaml) else 1


if __name__ == "__main__":
    sys.exit(main())
