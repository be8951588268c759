"""Measures what Bellows costs with every controller on, default timers, steady readings and nothing to scale.

The exit code is 1 if it used 0.5% of a core or more, or wrote anything but its Lease.
"""
import argparse
import sys
import time
from collections import Counter

from sandbox.api import HPA, POD_AUTOSCALER, REPLICA_POOL, STATEFUL_SET, VIRTUAL_REPLICA_SET
from sandbox.cluster_api import Group
from sandbox.errors import SandboxError
from sandbox.fleet import EVERY_CONTROLLER, Fleet, open_fleet
from sandbox.footprint import footprint
from sandbox.metrics import Load
from sandbox.namespace import Namespace, cpu_metric
from sandbox.release import Release
from sandbox.replica import Replica
from sandbox.tables import markdown

GROUPS, SETS = 3, 10
PODS_A_NODE = 10  # They request five eighths of it, so no node is a candidate for removal.
TARGET_PERCENT = 0.5


def populate(fleet: Fleet, workloads: int) -> None:
    fleet.report_node_usage(Load(millicores=2500, mebibytes=4096))
    ns = Namespace(fleet.sandbox, "apps")
    for index in range(workloads):
        name = f"app-{index}"
        ns.deploy(name, PODS_A_NODE)
        ns.set_load(name, Load(millicores=250 * PODS_A_NODE))
        ns.autoscale((HPA, POD_AUTOSCALER)[index % 2], name, cpu_metric())
    ns.deploy("dispatcher", 0, STATEFUL_SET)
    ns.create(REPLICA_POOL, "pool", statefulSetName="dispatcher", podCapacity=20)
    for index in range(SETS):
        ns.create(VIRTUAL_REPLICA_SET, f"set-{index}", pool="pool", replicas=6)


def check_at_work(bellows: Replica) -> None:
    """A standby, or a controller that cannot read, would be idle too."""
    decisions = bellows.decisions()
    if not bellows.leading() or bellows.forbidden():
        raise SandboxError("Bellows does not lead, or was refused a request")
    if silent := {"hpa", "replicas", "nodes"} - {decision["controller"] for decision in decisions}:
        raise SandboxError(f"no decision came from {', '.join(sorted(silent))}")


def measure(bellows: Replica, seconds: int) -> bool:
    earlier_requests, earlier_writes = len(bellows.requests()), len(bellows.writes())
    before = footprint(bellows.process.pid)
    time.sleep(seconds)
    after = footprint(bellows.process.pid)
    percent = 100 * (after.cpu_seconds - before.cpu_seconds) / seconds
    requests = bellows.requests()[earlier_requests:]
    writes = Counter(f"{write.verb} {write.resource}" for write in bellows.writes()[earlier_writes:])
    check_at_work(bellows)
    print(markdown(["", "Bellows"], [
        ("CPU, as a share of a core", f"{percent:.2f}%"), ("Resident memory", f"{after.resident_mib:.0f} MiB"),
        ("API requests", len(requests)),
        ("Those for the Lease", sum(request.resource == "leases" for request in requests)),
        ("Other writes", ", ".join(f"{count} × {write}" for write, count in writes.items()) or 0)]))
    return percent < TARGET_PERCENT and not writes


def main() -> int:
    parser = argparse.ArgumentParser(prog="scripts/bench idle", description=__doc__,
                                     formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--nodes", type=int, default=30,
                        help=f"each brings an autoscaler and {PODS_A_NODE} pods (default %(default)s)")
    parser.add_argument("--warm-up", type=int, default=45, metavar="SECONDS", help="(default %(default)s)")
    parser.add_argument("--window", type=int, default=120, metavar="SECONDS", help="(default %(default)s)")
    options = parser.parse_args()
    if options.nodes < GROUPS or options.window < 1:
        parser.error(f"it takes at least {GROUPS} nodes and a window of 1 s")
    groups = [Group(f"group-{index}", cpu="8", size=len(range(index, options.nodes, GROUPS)), max=options.nodes)
              for index in range(GROUPS)]
    with open_fleet(groups) as fleet:
        release = Release(fleet.sandbox.plane, fleet.home.name)
        release.install(EVERY_CONTROLLER)
        populate(fleet, options.nodes)
        with fleet.machines.paused():  # Its polling would be the busiest thing on the machine.
            bellows = release.start()
            time.sleep(options.warm_up)
            print(f"Idle for {options.window} s: {options.nodes} nodes in {GROUPS} groups, {options.nodes} autoscalers "
                  f"with {PODS_A_NODE} pods each, and a pool with {SETS} sets.\n")
            return 0 if measure(bellows, options.window) else 1


if __name__ == "__main__":
    sys.exit(main())
