"""Measures how long the real kube-scheduler's algorithm takes for one pod, on a cluster like fit_bench's.

usage: PYTHONPATH=tests python3 tests/bench/scheduler_baseline.py [--nodes N] [--pods N] [--sample N]

It is the time of scheduler_scheduling_algorithm_duration_seconds, which leaves out queueing and binding. For a pod that
fits, that includes scoring, which a Simulation does not do. For one that does not, it is filtering alone.
"""
import argparse
import re
from concurrent.futures import ThreadPoolExecutor

from sandbox.api import NODE, POD, Client, Json
from sandbox.control_plane import ControlPlane
from sandbox.processes import free_port, open_workspace
from sandbox.waiting import wait_for

HOSTNAME, ZONE = "kubernetes.io/hostname", "topology.kubernetes.io/zone"
REPLICAS = 10
PATIENCE_SECONDS = 900
# Preemption would be timed with the pods that do not fit.
SETTINGS = {"profiles": [{"plugins": {"postFilter": {"disabled": [{"name": "*"}]}}}]}


def constraints(demand: str, app: str) -> Json:
    selector: Json = {"labelSelector": {"matchLabels": {"app": app}}}
    if demand == "anti-affinity":
        terms = [{**selector, "topologyKey": HOSTNAME}]
        return {"affinity": {"podAntiAffinity": {"requiredDuringSchedulingIgnoredDuringExecution": terms}}}
    if demand == "spread":
        return {"topologySpreadConstraints": [
            {**selector, "topologyKey": ZONE, "maxSkew": 2, "whenUnsatisfiable": "DoNotSchedule"}]}
    return {}


def add_node(api: Client, index: int) -> None:
    room = {"cpu": "16", "memory": "64Gi", "pods": "110"}
    labels = {HOSTNAME: f"node-{index}", ZONE: f"z{index % 3}"}
    api.create(NODE, "", f"node-{index}", {"labels": labels}, status={"capacity": room, "allocatable": room})


def add_pod(api: Client, family: str, index: int, cpu: str, demand: str = "plain", node: str = "") -> None:
    app = f"{family}-{index // REPLICAS}"
    container = {"name": "app", "image": "none", "resources": {"requests": {"cpu": cpu, "memory": "500Mi"}}}
    api.create(POD, "default", f"{app}-{index}", {"labels": {"app": app}},
               spec={"nodeName": node, "containers": [container], **constraints(demand, app)})


def algorithm_total(scheduler: Client, part: str) -> float:
    found = re.search(rf"^scheduler_scheduling_algorithm_duration_seconds_{part} (\S+)",
                      scheduler.text("GET", "/metrics"), re.MULTILINE)
    return float(found[1]) if found else 0.0


def measure(plane: ControlPlane, demand: str, cpu: str, sample: int) -> float:
    """The pods exist before the scheduler starts, so that making them does not compete with it for the CPU."""
    for index in range(sample):
        add_pod(plane.api, "pending", index, cpu, demand)
    port = free_port()
    process = plane.start_scheduler(SETTINGS, port)
    scheduler = Client(port, plane.certificate, "")
    wait_for(f"{sample} attempts", lambda: algorithm_total(scheduler, "count") >= sample, PATIENCE_SECONDS)
    seconds = algorithm_total(scheduler, "sum") / algorithm_total(scheduler, "count")
    process.stop()
    for index in range(sample):
        plane.api.delete(POD.path("default", f"pending-{index // REPLICAS}-{index}"), {"gracePeriodSeconds": 0})
    return seconds


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--nodes", type=int, default=1000)
    parser.add_argument("--pods", type=int, default=30000, help="that are running already")
    parser.add_argument("--sample", type=int, default=500, help="pods to time, of each kind")
    options = parser.parse_args()
    with open_workspace() as workspace:
        plane = ControlPlane(workspace)
        with ThreadPoolExecutor(4) as pool:
            list(pool.map(lambda index: add_node(plane.api, index), range(options.nodes)))
            list(pool.map(lambda index: add_pod(plane.api, "running", index, "350m",
                                                node=f"node-{index % options.nodes}"), range(options.pods)))
        print(f"{options.nodes} nodes, {options.pods} pods; mean of {options.sample} pods")
        for demand in ("plain", "anti-affinity", "spread"):
            for outcome, cpu in (("fits", "100m"), ("fits nowhere", "32")):
                seconds = measure(plane, demand, cpu, options.sample)
                print(f"{demand:14} {outcome:13} {seconds * 1e6:8.0f} us a pod", flush=True)


if __name__ == "__main__":
    main()
