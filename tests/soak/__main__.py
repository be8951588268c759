"""Runs Bellows with every controller under churn, and fails if anything grows, restarts or stops working."""
import argparse
import sys
import time
from collections.abc import Iterator
from contextlib import closing, contextmanager

from sandbox.api import SECRET
from sandbox.cluster_api import Group
from sandbox.errors import SandboxError
from sandbox.extended_scheduler import start_extended_scheduler
from sandbox.fleet import EVERY_CONTROLLER, open_fleet
from sandbox.prometheus import Prometheus
from sandbox.relay import Relay
from sandbox.release import Release
from sandbox.replica import Replica
from sandbox.tables import markdown

from .churn import Churn
from .sampling import take_sample
from .verdict import ALLOWED_GROWTH, Sample, failures, growth

SAMPLE_EVERY = 5  # Seconds.
GROUPS = [Group("small", cpu="2", size=1, min=1, max=20, boot_seconds=2), Group("large", cpu="4", boot_seconds=2)]
# Short enough for each swing of the load to buy nodes and remove them again.
FLAGS = ["--horizontal-pod-autoscaler-sync-period=3s", "--horizontal-pod-autoscaler-downscale-stabilization=5s",
         "--status-interval=20s", "--scan-interval=2s", "--scale-down-unneeded-time=4s",
         "--scale-down-delay-after-add=4s", "--scale-down-delay-after-failure=4s", "--node-delete-delay-after-taint=1s",
         "--unremovable-node-recheck-timeout=4s", "--emit-per-nodegroup-metrics"]


@contextmanager
def open_churn() -> Iterator[tuple[Replica, Churn]]:
    with (open_fleet(GROUPS) as fleet, closing(Prometheus(plane := fleet.sandbox.plane)) as prometheus,
          closing(Relay(plane.port)) as relay):
        plane.api.create(SECRET, fleet.home.name, "reader", stringData=prometheus.credentials)
        release = Release(plane, fleet.home.name, relay.port)
        release.install({**EVERY_CONTROLLER, "extraArgs": FLAGS, "prometheus": {
            "url": prometheus.url, "namespaces": ["*"],
            "secret": {"name": "reader", "keys": list(prometheus.credentials)}}})
        bellows = release.start()
        start_extended_scheduler(plane, bellows)
        try:
            yield bellows, Churn(fleet, bellows, relay)
        except OSError:
            print("The end of Bellows' log:", *bellows.process.log()[-20:], sep="\n", file=sys.stderr)
            raise


def columns(sample: Sample) -> dict[str, float]:
    return {"minute": sample.seconds / 60, **sample.levels, "deepest mailbox": max(sample.mailboxes.values()),
            "restarts": sum(sample.restarts.values()), **sample.work}


def soak(minutes: int) -> list[Sample]:
    """Prints a row of a table each minute."""
    with open_churn() as (bellows, churn):
        churn.fill_journal()
        print(markdown(list(columns(take_sample(bellows, 0))), []))
        samples = []
        start = time.monotonic()
        for second in range(60 * minutes + 1):
            time.sleep(max(0.0, start + second - time.monotonic()))
            if second % SAMPLE_EVERY == 0:
                samples.append(take_sample(bellows, second))
            if second % 60 == 0:
                print("|", " | ".join(f"{round(value, 1):g}" for value in columns(samples[-1]).values()), "|")
            churn.step(second)
        return samples


def main() -> int:
    parser = argparse.ArgumentParser(prog="scripts/soak", description=__doc__)
    parser.add_argument("minutes", type=int, nargs="?", default=20, help="at least 2; the default is 20")
    minutes = parser.parse_args().minutes
    if minutes < 2:
        parser.error("a soak takes at least 2 minutes")
    try:
        samples = soak(minutes)
    except SandboxError as error:
        sys.exit(f"scripts/soak: {error}")
    print("", markdown(["", "Growth after the warm-up", "Allowed"], [
        (level, f"{growth(samples, level):+.2f}", allowed) for level, allowed in ALLOWED_GROWTH.items()]), "", sep="\n")
    failed = failures(samples)
    print("\n".join(f"Failed: {failure}" for failure in failed) or "Passed")
    return 1 if failed else 0


if __name__ == "__main__":
    sys.exit(main())
