import signal

from sandbox.api import LEASE, POD_AUTOSCALER
from sandbox.cluster import open_sandbox
from sandbox.namespace import Namespace, external_metric
from sandbox.release import Release
from sandbox.waiting import wait_for

from .support import FAST_HPA, SHORT_LEASE

# Far longer than any test waits, so a takeover shows that the lease was released.
ENDLESS_LEASE = ["--leader-elect-lease-duration=1h", "--leader-elect-retry-period=500ms"]


def start_pair(ns, release):
    """A leader that has scaled `web` to 3 while the standby wrote nothing."""
    ns.deploy("web", 2)
    ns.set_external("queue", 20)
    ns.autoscale(POD_AUTOSCALER, "web", external_metric("queue"))
    leader = release.start()
    wait_for("a leader", leader.leading)
    standby = release.start()
    ns.set_external("queue", 30)
    ns.wait_for_replicas("web", 3)
    leader.next_decisions(1, name="web")
    assert not standby.leading()
    assert [request for request in standby.requests() if request.is_write] == []
    return leader, standby


def assert_takes_over(ns, standby):
    ns.set_external("queue", 50)
    ns.wait_for_replicas("web", 5)
    assert standby.leading()
    assert ns.get(LEASE, Release.NAME)["spec"]["holderIdentity"] == standby.admin.get("/leader")["identity"]
    assert standby.forbidden() == []


def test_the_standby_takes_over_from_a_killed_leader(ns, install):
    leader, standby = start_pair(ns, install(*SHORT_LEASE))
    leader.process.stop(signal.SIGKILL)
    assert_takes_over(ns, standby)


def test_sigterm_releases_the_lease_and_exits_0(ns, install):
    leader, standby = start_pair(ns, install(*ENDLESS_LEASE))
    assert leader.process.stop(signal.SIGTERM) == 0
    assert_takes_over(ns, standby)


def test_work_resumes_after_the_api_server_restarts():
    with open_sandbox() as sandbox:  # One of its own: the other components, too, take a while to recover.
        ns = Namespace(sandbox, "shop")
        release = Release(sandbox.plane, "bellows")
        release.install({"extraArgs": FAST_HPA + SHORT_LEASE})
        leader, standby = start_pair(ns, release)

        sandbox.plane.api_server.stop()
        wait_for("the cut-off leader to step down", lambda: not leader.leading())
        sandbox.plane.start_api_server()

        ns.edit(POD_AUTOSCALER, "web", minReplicas=7)  # Only a live watch can show this.
        ns.wait_for_replicas("web", 7)
        assert leader.process.running() and standby.process.running()
        wait_for("exactly one leader", lambda: leader.leading() != standby.leading())
