import json
import re

import pytest

from sandbox.api import LEASE, POD_AUTOSCALER
from sandbox.metrics import Load
from sandbox.namespace import cpu_metric

METRIC_NAMES = {
    "horizontal_pod_autoscaler_controller_reconciliations_total",
    "horizontal_pod_autoscaler_controller_reconciliation_duration_seconds",
    "horizontal_pod_autoscaler_controller_metric_computation_total",
    "horizontal_pod_autoscaler_controller_metric_computation_duration_seconds",
    "workqueue_depth", "workqueue_adds_total", "rest_client_requests_total", "leader_election_master_status",
    "bellows_oldest_evaluation_age_seconds", "bellows_hpa_shadow_differences"}


@pytest.fixture
def bellows(ns, install):
    """A leader that has scaled `web` from 2 to 4."""
    ns.deploy("web", 2)
    ns.set_load("web", Load(millicores=1000))
    ns.autoscale(POD_AUTOSCALER, "web", cpu_metric())
    replica = install(logFormat="json").start()
    replica.wait_for_decision(lambda decision: decision["current"] == 4)
    return replica


def test_the_json_routes_and_the_log_tell_what_happened(ns, bellows):
    leader = bellows.admin.get("/leader")
    assert leader.keys() >= {"identity", "holder", "leading", "term"}
    assert leader["leading"]
    assert leader["identity"] == leader["holder"] == ns.get(LEASE, "bellows")["spec"]["holderIdentity"]

    actors = bellows.admin.get("/actors")["actors"]
    for actor in actors:
        assert actor.keys() >= {"name", "state", "restarts", "mailbox", "processed", "busySeconds", "needs"}
        assert actor["mailbox"].keys() >= {"depth", "highWater", "oldestWaitSeconds"}
        assert actor["restarts"] == 0
        assert set(actor["needs"]) <= {other["name"] for other in actors}
    assert any(actor["processed"] > 0 for actor in actors)

    decisions = bellows.decisions(kind="PodAutoscaler", namespace=ns.name, name="web")
    times = [decision["time"] for decision in decisions]
    assert times == sorted(times, reverse=True)
    [scale] = [decision for decision in decisions if decision["applied"]]
    assert (scale["controller"], scale["current"], scale["desired"]) == ("hpa", 2, 4)
    assert scale["reason"] and scale["message"] and scale["steps"]
    assert bellows.admin.get("/decisions")["holder"] == leader["identity"]
    for unmatched in ("kind", "namespace", "name"):
        assert bellows.decisions(**{unmatched: "other"}) == []

    [listed] = bellows.admin.get("/autoscalers")["autoscalers"]
    assert (listed["name"], listed["target"], listed["shadow"]) == ("web", {"kind": "Deployment", "name": "web"}, None)
    history = bellows.admin.get(f"/history?kind=PodAutoscaler&namespace={ns.name}&name=web")
    assert (history["metric"], history["tolerance"]) == ("cpu", {"down": 0.1, "up": 0.1})
    assert (2, 2, 4) in [(point["ratio"], point["current"], point["desired"]) for point in history["points"]]

    assert any(scale["reason"] in str(record) for record in [json.loads(line) for line in bellows.process.log()])


def test_metrics_have_the_names_that_dashboards_know(bellows):
    text = bellows.probes.text("/metrics")
    assert set(re.findall(r"^# TYPE (\S+)", text, re.MULTILINE)) >= METRIC_NAMES
    assert re.search(r'^leader_election_master_status\{name="bellows"\} 1$', text, re.MULTILINE)
    assert re.search(r'_reconciliations_total\{action="scale_up",error="none"\} 1$', text, re.MULTILINE)


def test_the_port_that_the_chart_opens_serves_only_probes_and_metrics(release, bellows):
    container = release.pod_spec()["containers"][0]
    for route in (container["livenessProbe"]["httpGet"]["path"], container["readinessProbe"]["httpGet"]["path"],
                  "/metrics"):
        assert (bellows.probes.status(route), bellows.admin.status(route)) == (200, 200), route
    for route in ("/", "/routes", "/leader", "/actors", "/decisions", "/autoscalers"):
        assert (bellows.probes.status(route), bellows.admin.status(route)) == (404, 200), route
    assert bellows.admin.status("/decisions", method="POST") == 405
    assert 400 <= bellows.admin.status("/decisions", headers={"Host": "example.com"}) < 500
