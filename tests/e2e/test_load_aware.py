"""The extender, called by a real kube-scheduler."""
import json
import signal
import ssl
from collections import Counter
from contextlib import ExitStack, closing
from http.client import HTTPSConnection
from urllib.parse import urlencode

import pytest

from sandbox.api import CRD, DEPLOYMENT, EVENT, NODE, NODE_METRIC, POD, SECRET, SERVICE
from sandbox.cluster_api import Group
from sandbox.crds import define_kind
from sandbox.extended_scheduler import SCHEDULER_NAME, start_extended_scheduler
from sandbox.kubelets import timestamp
from sandbox.metrics import Load
from sandbox.namespace import pod_spec
from sandbox.processes import run
from sandbox.waiting import wait_for, wait_until_equal

from .support import SHORT_LEASE, let_the_node_loop_run

# In CPUs, of a node's 16. The default threshold is 65%.
HOT, COOL = 15, 1
TOO_HOT = "node(s) cpu usage exceed threshold"
THRESHOLDS = "scheduling.koordinator.sh/usage-thresholds"
WITH_NODES = ["load-aware", "nodes"]


@pytest.fixture
def sandbox(nodeless_sandbox):
    return nodeless_sandbox


@pytest.fixture
def metrics_server(sandbox):
    """Reports a node's usage through metrics.k8s.io."""
    yield lambda node, cpus: sandbox.metrics.nodes.update({node: Load(millicores=cpus * 1000, mebibytes=1024)})
    sandbox.metrics.nodes.clear()


@pytest.fixture
def koordinator(sandbox):
    """Reports a node's usage in its NodeMetric. Without a usage, the object is as empty as a new node's."""
    created = set()

    def report(node, cpus=None):
        if node not in created:
            created.add(node)
            sandbox.api.create(NODE_METRIC, "", node)
        if cpus is not None:
            sandbox.api.patch(NODE_METRIC.path(name=node), {"status": {
                "updateTime": timestamp(),
                "nodeMetric": {"nodeUsage": {"resources": {"cpu": str(cpus), "memory": "1Gi"}}}}})

    define_kind(sandbox.api, NODE_METRIC, namespaced=False)
    yield report
    sandbox.api.delete(CRD.path(name="nodemetrics.slo.koordinator.sh"))
    wait_for("the CRD to go", lambda: not sandbox.api.get(
        f"{CRD.path()}?fieldSelector=metadata.name=nodemetrics.slo.koordinator.sh")["items"])


@pytest.fixture
def install(release):
    """Installs the chart with more flags, and values under `loadAware`. Its rights must prove enough."""
    def run_helm(*flags, controllers=("load-aware",), **values):
        release.install({"controllers": controllers, "replicaCount": 0,
                         "extraArgs": ["--metrics-poll-interval=500ms", "--scan-interval=250ms", *flags],
                         "loadAware": {"insecure": "tlsSecret" not in values, **values}})
        return release

    yield run_helm
    assert [request for replica in release.replicas for request in replica.forbidden()] == []


@pytest.fixture
def schedule_through(sandbox):
    with ExitStack() as schedulers:
        yield lambda bellows, **extender: schedulers.callback(
            start_extended_scheduler(sandbox.plane, bellows, **extender).stop)


def pool(size, name="pool", **fields):
    return Group(name, **{"cpu": "16", "memory": "64Gi", "size": size, **fields})


def add_pod(ns, name):
    """It is estimated at 850m."""
    ns.create(POD, name, **pod_spec("1", schedulerName=SCHEDULER_NAME))


def refusal(pod):
    return next((each["message"] for each in pod["status"].get("conditions", [])
                 if each.get("reason") == "Unschedulable"), "")


def wait_for_refusal(ns, name, reason):
    wait_for(f"{name} to be refused with {reason}", lambda: reason in refusal(ns.get(POD, name)))


def node_of(ns, name):
    """Gives up long before the scheduler would try a refused pod again by itself, which is after five minutes."""
    return wait_for(f"{name} to be bound", lambda: ns.get(POD, name)["spec"].get("nodeName"), seconds=30)


def test_a_burst_fills_exactly_the_room_that_the_load_leaves(ns, fleet, metrics_server, install, schedule_through):
    fleet(pool(2, cpu="64"))  # By requests, all 100 fit.
    for node in ("pool-0", "pool-1"):
        metrics_server(node, 20.2)  # 25 pods make that 64.8%, and 26 make it 66.1%.
    for index in range(100):
        add_pod(ns, f"web-{index}")
    bellows = install().start()
    schedule_through(bellows)

    def settled():
        pods = [pod for pod in ns.items(POD) if pod["metadata"]["name"].startswith("web-")]
        placed = Counter(pod["spec"]["nodeName"] for pod in pods if "nodeName" in pod["spec"])
        refused = sum(TOO_HOT in refusal(pod) for pod in pods)
        return placed.total() >= 50 and placed.total() + refused == 100 and placed

    wait_for("a verdict on every pod", settled)
    wait_until_equal(lambda: bellows.metric("bellows_load_aware_in_flight_pods"), 0)
    assert wait_for("a verdict on every pod", settled) == {"pool-0": 25, "pool-1": 25}


@pytest.mark.parametrize("source, by_name", [("metrics_server", True), ("koordinator", False)])
def test_a_refused_pod_is_woken_when_a_node_cools(request, ns, fleet, install, schedule_through, source, by_name):
    report = request.getfixturevalue(source)
    fleet(pool(2))
    for node in ("pool-0", "pool-1"):
        report(node, HOT)
    bellows = install().start()
    schedule_through(bellows, nodeCacheCapable=by_name)
    add_pod(ns, "web")
    wait_for_refusal(ns, "web", f"2 {TOO_HOT}")
    wait_for("the scheduler's own second try", lambda: bellows.metric("bellows_load_aware_refused_pods_total") >= 2)
    decision = bellows.wait_for_decision(lambda each: each["reason"] == "RefusedForLoad", name="web")
    assert [(step["reason"], "99%" in step["message"]) for step in decision["steps"]] == [
        ("ThresholdExceeded", True)] * 2

    report("pool-1", COOL)
    assert node_of(ns, "web") == "pool-1"
    assert "pool-1" in bellows.wait_for_decision(lambda each: each["reason"] == "Woken", name="web")["message"]


def test_over_tls_only_a_caller_with_a_trusted_certificate_is_answered(sandbox, ns, fleet, metrics_server, install,
                                                                       schedule_through):
    plane = sandbox.plane
    certificate, key = (plane.workspace.write(name, "") for name in ("client.crt", "client.key"))
    run(["openssl", "req", "-x509", "-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:P-256", "-nodes",
         "-subj", "/CN=scheduler", "-out", certificate, "-keyout", key])
    sandbox.api.create(SECRET, ns.name, "extender", stringData={
        "tls.crt": plane.certificate.read_text(), "tls.key": plane.key.read_text(), "ca.crt": certificate.read_text()})
    fleet(pool(2))
    metrics_server("pool-0", HOT)
    metrics_server("pool-1", COOL)
    bellows = install(tlsSecret="extender").start()

    def admitted(*identity):
        tls = ssl.create_default_context(cafile=plane.certificate)
        if identity:
            tls.load_cert_chain(*identity)
        with closing(HTTPSConnection(bellows.extender.address, context=tls, timeout=30)) as connection:
            connection.request("POST", "/filter", json.dumps({
                "Pod": ns.get(POD, "web"), "NodeNames": ["pool-0", "pool-1"]}).encode())
            return json.load(connection.getresponse())["NodeNames"]

    add_pod(ns, "web")
    for stranger in [(), (plane.certificate, plane.key)]:
        with pytest.raises((ssl.SSLError, ConnectionError)):
            admitted(*stranger)
    assert admitted(certificate, key) == ["pool-1"]
    schedule_through(bellows, enableHTTPS=True, tlsConfig={
        "caFile": str(plane.certificate), "certFile": str(certificate), "keyFile": str(key)})
    assert node_of(ns, "web") == "pool-1"


def test_a_pod_refused_everywhere_buys_one_node_however_late_that_reports(ns, fleet, koordinator, install,
                                                                          schedule_through):
    machines = fleet(pool(1))
    ns.create(POD, "busy", **pod_spec("1", nodeName="pool-0"))
    koordinator("pool-0", HOT)
    koordinator("pool-1")
    bellows = install(controllers=WITH_NODES).start()
    schedule_through(bellows)
    add_pod(ns, "web")
    # If the scheduler sees the new node before Bellows does, the pod is admitted there at once.
    wait_for("web to wait for the new node's report, or to be bound", lambda: (
        any(each["reason"] == "WaitingForLoadMetrics" for each in bellows.decisions(name="web"))
        or ns.get(POD, "web")["spec"].get("nodeName")))
    let_the_node_loop_run(bellows)

    koordinator("pool-1", COOL)
    assert node_of(ns, "web") == "pool-1"
    let_the_node_loop_run(bellows)
    assert machines.sizes["pool"] == [1, 2]


def test_a_metrics_outage_buys_no_node(sandbox, ns, fleet, metrics_server, install, schedule_through):
    machines = fleet(pool(1))
    metrics_server("pool-0", COOL)
    bellows = install(controllers=WITH_NODES, args={"nodeMetricExpirationSeconds": 3}).start()
    schedule_through(bellows)
    with sandbox.metrics_api.outage():
        wait_for("the last sample to expire", lambda: bellows.metric(
            'bellows_cache_last_contact_seconds{resource="nodes.metrics.k8s.io"}') > 3)
        add_pod(ns, "web")
        wait_for_refusal(ns, "web", "1 node(s) nodeMetric expired")
        bellows.wait_for_decision(lambda each: each["reason"] == "LoadMetricsUnavailable", name="web")
        let_the_node_loop_run(bellows)
    assert node_of(ns, "web") == "pool-0"
    assert machines.sizes["pool"] == [1]


def test_a_node_stays_while_its_pods_would_overheat_the_others(ns, fleet, metrics_server, install):
    machines = fleet(pool(1, "busy", min=1), pool(1, "spare", labels={"spare": "true"}))
    ns.deploy("web", 1, pod=pod_spec("2", affinity={"nodeAffinity": {
        "preferredDuringSchedulingIgnoredDuringExecution": [
            {"weight": 100, "preference": {"matchExpressions": [{"key": "spare", "operator": "Exists"}]}}]}}))
    ns.set_load("web", Load(millicores=4000))
    metrics_server("spare-0", 4)
    metrics_server("busy-0", 8)  # With the pod's estimate that is 61%, but with what it really uses 75%.
    bellows = install("--scale-down-unneeded-time=0s", "--scale-down-delay-after-add=0s",
                      "--node-delete-delay-after-taint=0s", "--unremovable-node-recheck-timeout=1s",
                      controllers=WITH_NODES).start()
    bellows.wait_for_decision(lambda each: each["reason"] == "NoPlaceToMovePods" and TOO_HOT in each["message"],
                              name="spare-0")
    let_the_node_loop_run(bellows, 8)
    assert machines.sizes["spare"] == [1]

    metrics_server("busy-0", COOL)
    wait_until_equal(lambda: machines.deleted, ["spare-0"])


def test_the_service_selects_the_leader_alone_before_and_after_a_failover(sandbox, ns, install):
    release = install(*SHORT_LEASE)
    selector = ",".join(map("=".join, ns.get(SERVICE, release.NAME)["spec"]["selector"].items()))

    def selected():
        pods = sandbox.api.get(f"{POD.path(ns.name)}?{urlencode({'labelSelector': selector})}")["items"]
        return [pod["metadata"]["name"] for pod in pods]

    leader = release.start()
    wait_for("a leader", leader.leading)
    standby = release.start()
    wait_until_equal(selected, [leader.pod])
    assert standby.writes() == []
    leader.process.stop(signal.SIGKILL)
    wait_until_equal(selected, [standby.pod])


def test_new_arguments_roll_the_pods_and_bad_ones_are_named_at_start_up(ns, install):
    checksums = set()
    for args, field in [({"usageThreshold": {"cpu": 50}}, "usageThreshold: unknown field"),
                        ({"usageThresholds": {"cpu": 101}}, "usageThresholds.cpu")]:
        process = install(args=args).launch().process
        assert process.exit_status() == 2
        [line] = process.log()
        assert "args.yaml" in line and field in line
        checksums.add(ns.get(DEPLOYMENT, "bellows")["spec"]["template"]["metadata"]["annotations"]
                      ["checksum/load-aware"])
    assert len(checksums) == 2


def test_a_broken_annotation_raises_an_event_and_leaves_the_defaults_in_force(sandbox, ns, fleet, metrics_server,
                                                                              install, schedule_through):
    def annotate(text):
        sandbox.api.patch(NODE.path(name="pool-0"), {"metadata": {"annotations": {THRESHOLDS: text}}})

    lenient = '{"usageThresholds": {"cpu": 100}}'
    fleet(pool(1))
    metrics_server("pool-0", HOT)
    annotate(lenient[:-1])
    schedule_through(install().start())
    add_pod(ns, "web")
    wait_for_refusal(ns, "web", TOO_HOT)
    [event] = wait_for("an Event", lambda: sandbox.api.get(
        f"{EVENT.path()}?fieldSelector=reason=InvalidLoadAnnotation")["items"])
    assert (event["type"], event["involvedObject"]["name"]) == ("Warning", "pool-0")
    assert THRESHOLDS in event["message"]

    annotate(lenient)
    assert node_of(ns, "web") == "pool-0"
