"""One writer at a time. The exact bounds are tested on the test clock, in tests/actors/election."""
import signal
from datetime import datetime, timedelta, timezone

import pytest

from sandbox.api import LEASE, POD_AUTOSCALER
from sandbox.namespace import external_metric
from sandbox.proxy import request
from sandbox.release import Release
from sandbox.waiting import wait_for

from ..support import SHORT_LEASE
from .support import GADGET, SCALE_WRITE, about_lease, is_write, statuses, wait_for_log

LEASE_SECONDS = 4
READ = request("GET", f"/leases/{Release.NAME}")
CLAIM = request("PUT", f"/leases/{Release.NAME}")
CREATE = request("POST", "/leases")
STATUS_WRITE = request("PATCH", "/status")


@pytest.fixture
def lease(account):
    return LEASE.path(account.namespace, Release.NAME)


@pytest.fixture
def other_proxy(new_proxy):
    return new_proxy()


@pytest.fixture
def climbing(gadget):
    """Whoever leads has a scale to write every second."""
    gadget("web", wanted=500, maxReplicas=500,
           behavior={"scaleUp": {"policies": [{"type": "Pods", "value": 1, "periodSeconds": 1}]}})


@pytest.fixture
def backlog(ns):
    """Each of these autoscalers has a status to write. Gives the flags under which that takes a minute."""
    for index in range(30):
        ns.autoscale(POD_AUTOSCALER, f"no-target-{index}", external_metric("queue"))
    return ["--kube-api-qps=1", "--kube-api-burst=10"]


def identity(bellows):
    return bellows.admin.get("/leader")["identity"]


def assert_wrote_in_turn(proxy, other_proxy):
    first_of_successor = other_proxy.wait_for(SCALE_WRITE, 2)[0]
    assert proxy.seen(is_write)[-1].arrived < first_of_successor.arrived


def test_of_two_that_race_for_the_lease_one_wins(proxy, other_proxy, launch, climbing):
    with proxy.holding(CREATE), other_proxy.holding(CREATE):
        rivals = {each: launch(each) for each in (proxy, other_proxy)}
        claims = {each: each.wait_for(CREATE)[0] for each in rivals}
    assert sorted(statuses(claims.values())) == [201, 409]

    winner, loser = sorted(rivals, key=lambda each: claims[each].status)
    winner.wait_for(SCALE_WRITE)
    loser.wait_for(READ, 2)
    assert (rivals[winner].leading(), rivals[loser].leading(), loser.seen(is_write)) == (True, False, [])


@pytest.mark.parametrize("hours_off, seconds", [(-1, LEASE_SECONDS + 1), (1, 1)], ids=["behind", "ahead"])
def test_a_holder_gets_its_own_duration_whatever_its_clock_says(sandbox, account, proxy, launch, hours_off, seconds):
    renewed = datetime.now(timezone.utc) + timedelta(hours=hours_off)
    sandbox.api.create(LEASE, account.namespace, Release.NAME, spec={
        "holderIdentity": "other", "leaseDurationSeconds": seconds, "renewTime": f"{renewed:%Y-%m-%dT%H:%M:%S.%fZ}"})
    wait_for("a takeover", launch(proxy, *SHORT_LEASE).leading)
    assert proxy.seen(CLAIM)[0].arrived - proxy.seen(READ)[0].arrived >= seconds


@pytest.mark.parametrize("replies", [False, True], ids=["cut-off", "answered-late"])
def test_a_leader_that_cannot_renew_stops_writing_before_its_successor_starts(
        proxy, other_proxy, launch, climbing, replies):
    leader = launch(proxy, *SHORT_LEASE)
    proxy.wait_for(SCALE_WRITE)
    with proxy.holding(about_lease, replies=replies):
        wait_for("a takeover", launch(other_proxy).leading)
        assert not leader.leading()
    assert_wrote_in_turn(proxy, other_proxy)


def test_a_paused_leader_wakes_to_send_none_of_its_queue_and_leaves_the_lease_alone(
        sandbox, lease, proxy, other_proxy, launch, backlog):
    leader = launch(proxy, *SHORT_LEASE, *backlog)
    proxy.wait_for(STATUS_WRITE)
    leader.process.send(signal.SIGSTOP)
    successor = launch(other_proxy)
    wait_for("a takeover", successor.leading)
    sent, reads = proxy.seen(is_write), len(proxy.seen(READ))
    assert len(sent) < 30

    leader.process.send(signal.SIGCONT)
    proxy.wait_for(READ, reads + 3)  # By now the rate limit would have let another write go.
    assert leader.process.stop(signal.SIGTERM) == 0
    assert proxy.seen(is_write) == sent
    assert sandbox.api.get(lease)["spec"]["holderIdentity"] == identity(successor)


def test_a_killed_leader_is_waited_out_and_its_delayed_write_is_refused(ns, proxy, other_proxy, launch, gadget):
    gadget("web", wanted=4)
    with proxy.holding(SCALE_WRITE):
        leader = launch(proxy, *SHORT_LEASE)
        late = proxy.wait_for(SCALE_WRITE)[0]
        leader.process.stop(signal.SIGKILL)
        ns.set_external("web", 30)
        launch(other_proxy)
        ns.wait_for_replicas("web", 3, GADGET)

    assert statuses([late]) == [409]
    assert ns.replicas("web", GADGET) == 3
    last_renewal = proxy.seen(lambda each: CLAIM(each) or CREATE(each))[-1]
    assert other_proxy.seen(CLAIM)[0].arrived - last_renewal.arrived >= LEASE_SECONDS


def test_a_leader_whose_lease_is_deleted_makes_it_anew(sandbox, lease, proxy, other_proxy, launch, climbing):
    leader = launch(proxy)
    wait_for("a leader", leader.leading)
    wait_for_log(launch(other_proxy), "standing by")

    with proxy.holding(about_lease) as held:
        wait_for("a renewal", lambda: held)
        sandbox.api.delete(lease)
        other_proxy.wait_for(lambda each: READ(each) and each.status == 404, 2)
    assert wait_for("the Lease", lambda: sandbox.api.get(lease))["spec"]["holderIdentity"] == identity(leader)
    assert other_proxy.seen(lambda each: each.method != "GET") == []


def test_a_lease_deleted_behind_its_leaders_back_is_waited_out(sandbox, lease, proxy, other_proxy, launch, climbing):
    launch(proxy, *SHORT_LEASE)
    proxy.wait_for(SCALE_WRITE)
    wait_for_log(launch(other_proxy, *SHORT_LEASE), "standing by")

    with proxy.holding(about_lease) as held:
        wait_for("a renewal", lambda: held)
        sandbox.api.delete(lease)
        assert_wrote_in_turn(proxy, other_proxy)
    missed = other_proxy.seen(lambda each: READ(each) and each.status == 404)[0]
    assert other_proxy.seen(CREATE)[0].arrived - missed.arrived >= LEASE_SECONDS


def test_a_full_queue_and_a_busy_controller_do_not_cost_the_lease(proxy, launch, backlog):
    bellows = launch(proxy, *SHORT_LEASE, *backlog, "--horizontal-pod-autoscaler-sync-period=10ms")
    proxy.wait_for(CLAIM, 8)  # These take longer than the renew deadline.
    assert 0 < len(proxy.seen(STATUS_WRITE)) < 30
    assert bellows.leading() and bellows.admin.get("/leader")["term"] == 1
