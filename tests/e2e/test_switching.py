"""The steps of docs/switching.md, with the real built-in controller on the other side."""
import itertools
import signal
from contextlib import ExitStack

import pytest

from sandbox.api import DEPLOYMENT, HPA, POD_AUTOSCALER
from sandbox.namespace import external_metric
from sandbox.processes import run
from sandbox.replica import bellows_binary
from sandbox.waiting import wait_for

from .support import FAST_HPA, wait_for_condition

QUEUE = external_metric("queue", per_pod=1000)
EVERY_READING = "--status-interval=1s"


def window(seconds):
    return {"scaleDown": {"stabilizationWindowSeconds": seconds}}


@pytest.fixture
def start_built_in(sandbox):
    with ExitStack() as controllers:
        def start():
            process = sandbox.plane.start_hpa_controller(*FAST_HPA)
            controllers.callback(process.stop)
            return process

        yield start


def test_no_step_of_switching_over_upgrading_or_handing_back_shrinks_a_workload(sandbox, ns, install, start_built_in):
    """A spike is just over, so only the scale-down window keeps the replicas, and each new owner must start one."""
    def create_converted(kind):
        live = sandbox.plane.kubectl("get", kind.plural, "web", f"--namespace={ns.name}", "--output=yaml")
        sandbox.plane.kubectl("apply", "-f-", stdin=run([bellows_binary(), "convert", "-f", "-"], stdin=live))

    def upgrade(bellows, **values):
        release = install(EVERY_READING, **values)
        assert bellows.process.stop(signal.SIGTERM) == 0
        return release.start()

    def assert_held_through(kind):
        """Whoever scales it shows a new reading in its status only after deciding on it."""
        def shown():
            metrics = ns.get(kind, "web").get("status", {}).get("currentMetrics") or [{}]
            return metrics[0].get("external", {}).get("current", {}).get("averageValue")

        per_pod = next(readings)
        ns.set_external("queue", 4 * per_pod)
        wait_for(f"the reading {per_pod}", lambda: shown() == str(per_pod) or ns.replicas("web") != 4)
        assert ns.get(DEPLOYMENT, "web")["metadata"]["generation"] == generation
        assert ns.condition(kind, "web", "AbleToScale") == ("True", "ScaleDownStabilized")

    readings = itertools.count(1)
    built_in = start_built_in()
    ns.deploy("web", 1)
    ns.set_external("queue", 1000)
    ns.autoscale(HPA, "web", QUEUE, behavior=window(3600))
    bellows = install(EVERY_READING).start()

    # The PodAutoscaler first sees 1 replica, which must not be what its window remembers.
    create_converted(HPA)
    wait_for_condition(ns, POD_AUTOSCALER, "web", "ScalingActive", "False", "AmbiguousSelector")
    ns.set_external("queue", 4000)
    ns.wait_for_replicas("web", 4)
    wait_for("the pods", lambda: ns.ready_replicas("web") == 4)
    generation = ns.get(DEPLOYMENT, "web")["metadata"]["generation"]
    assert_held_through(HPA)
    ns.delete(HPA, "web")
    assert_held_through(POD_AUTOSCALER)

    bellows = upgrade(bellows, logFormat="json")
    assert_held_through(POD_AUTOSCALER)

    create_converted(POD_AUTOSCALER)
    assert_held_through(HPA)
    ns.delete(POD_AUTOSCALER, "web")

    built_in.stop()
    bellows = upgrade(bellows, nativeHpa="manage")
    assert_held_through(HPA)

    upgrade(bellows, nativeHpa="shadow")
    start_built_in()
    assert_held_through(HPA)

    ns.edit(HPA, "web", behavior=window(0))
    ns.wait_for_replicas("web", 1)


def test_a_workload_handed_back_at_zero_sleeps_until_it_is_set_to_one(sandbox, ns, install, start_built_in):
    start_built_in()
    ns.deploy("web", 1)
    ns.set_external("queue", 0)
    ns.autoscale(POD_AUTOSCALER, "web", QUEUE, minReplicas=0, behavior=window(0))
    install().start()
    ns.wait_for_replicas("web", 0)

    ns.autoscale(HPA, "web", QUEUE)
    wait_for_condition(ns, POD_AUTOSCALER, "web", "ScalingActive", "False", "AmbiguousSelector")
    ns.set_external("queue", 3000)
    wait_for_condition(ns, HPA, "web", "ScalingActive", "False", "ScalingDisabled")
    sandbox.plane.kubectl("scale", "deployment/web", "--current-replicas=0", "--replicas=1", f"--namespace={ns.name}")
    ns.wait_for_replicas("web", 3)
