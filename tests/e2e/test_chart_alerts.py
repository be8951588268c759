import pytest

from .chart import JOB, alert_rules, rendered, run_promtool_tests

LEADING = {'leader_election_master_status{JOB, pod="a"}': "1x60", 'leader_election_master_status{JOB, pod="b"}': "0x60"}
WAIT = 'bellows_mailbox_oldest_wait_seconds{JOB, name="hpa"}'
IN_HANDLER = 'workqueue_longest_running_processor_seconds{JOB, name="hpa"}'
AGE = 'bellows_oldest_evaluation_age_seconds{JOB, controller="hpa"}'
RESTARTS = 'bellows_actor_restarts_total{JOB, name="hpa"}'


def leader(a, b):
    return dict(zip(LEADING, (a, b)))


def cache(resource="pods", **states):
    return {f'bellows_cache_state{{JOB, resource="{resource}", state="{state}"}}': values
            for state, values in states.items()}


def autoscaler(kind="PodAutoscaler", pod="a", **values):
    """The series of shop/web, which may have 2 to 10 replicas."""
    values = {"current_replicas": "5x60", "min_replicas": "2x60", "max_replicas": "10x60", "unschedulable_pods": "0x60",
              **values}
    return {f'bellows_autoscaler_{family}{{JOB, pod="{pod}", kind="{kind}", namespace="shop", name="web"}}': each
            for family, each in values.items()}


def unmet(condition, reason, values="1x60", kind="PodAutoscaler", name="web"):
    return {f'bellows_autoscaler_condition{{JOB, pod="a", kind="{kind}", namespace="shop", name="{name}", '
            f'condition="{condition}", status="false", reason="{reason}"}}': values}


AT_MAX = autoscaler(current_replicas="10x60")
NO_METRIC = unmet("ScalingActive", "FailedGetExternalMetric")
MAXED_OUT, UNABLE, WAITING = "BellowsAutoscalerMaxedOut", "BellowsAutoscalerUnableToScale", "BellowsPodsWaitingForNodes"

# The case, its series beside a healthy leader's, when to look, and the one alert that then fires.
CASES = [
    ("all is well", {WAIT: "30x60", IN_HANDLER: "30x60", AGE: "120x60", **cache(live="1x60", stale="0x60")}, "20m", ""),
    ("a failover", leader("1 1 stale", "0 0 0 0 1x60"), "1m30s", ""),
    ("only standbys", leader("1 0x60", "0x60"), "2m30s", "BellowsNoLeader"),
    ("no replica left", leader("1 stale", "0 stale"), "2m30s", "BellowsNoLeader"),
    ("only another release leads", {**leader("0x60", "0x60"), 'leader_election_master_status{job="other"}': "1x60"},
     "3m", "BellowsNoLeader"),
    ("a message waits", {WAIT: "0 31"}, "30s", "BellowsMailboxStuck"),
    ("stuck with an empty mailbox, then restarted", {WAIT: "0x60", IN_HANDLER: "0 30 60 0x60"}, "4m",
     "BellowsMailboxStuck"),
    ("stuck long ago", {WAIT: "0 31 0x60"}, "6m", ""),
    ("late for a moment", {AGE: "121x60"}, "4m30s", ""),
    ("late for five minutes", {AGE: "121x60"}, "5m", "BellowsEvaluationsLate"),
    ("a watch lost for a moment", cache(stale="1x60"), "9m30s", ""),
    ("a watch lost, then forbidden", cache(stale="1x9 0x60", forbidden="0x9 1x60"), "10m", "BellowsCacheNotLive"),
    ("a kind that the cluster does not have", cache(absent="1x60"), "20m", ""),
    ("no right to the kinds of DRA", cache("resourceslices.resource.k8s.io", forbidden="1x60"), "20m", ""),
    ("a lost watch of DRA", cache("resourceslices.resource.k8s.io", stale="1x60"), "10m", "BellowsCacheNotLive"),
    ("two crashes", {RESTARTS: "0x30 1 2x9"}, "18m", ""),
    ("three crashes", {RESTARTS: "0x30 1 2 3x9"}, "18m", "BellowsActorCrashing"),
    ("one short of the maximum", {**autoscaler(current_replicas="9x60"), **unmet("ScalingLimited", "Any")}, "20m", ""),
    ("at the maximum for a while", AT_MAX, "14m30s", ""),
    ("at the maximum for long", AT_MAX, "15m", MAXED_OUT),
    ("a pool at its maximum", {**autoscaler("ReplicaPool", current_replicas="10x60"),
                               **unmet("Ready", "MaxReplicasReached", kind="ReplicaPool")}, "15m", MAXED_OUT),
    ("a fixed size", autoscaler(current_replicas="10x60", min_replicas="10x60"), "20m", ""),
    *((f"{reason}, at the maximum and with no metric", {**AT_MAX, **NO_METRIC, **unmet("AbleToScale", reason)}, "20m",
       "") for reason in ("Paused", "DryRun")),
    ("set to 0", {**autoscaler(current_replicas="0x60"), **unmet("ScalingActive", "ScalingDisabled")}, "20m", ""),
    ("no metric for a while", NO_METRIC, "9m30s", ""),
    ("no metric for long", NO_METRIC, "10m", UNABLE),
    ("no metric, beside a paused one", {**NO_METRIC, **unmet("AbleToScale", "Paused", name="other")}, "10m", UNABLE),
    ("no metric, then no target", {**unmet("ScalingActive", "FailedGetResourceMetric", "1x9 stale"),
                                   **unmet("AbleToScale", "FailedGetScale", "_x10 1x60")}, "10m", UNABLE),
    ("scales are refused", unmet("AbleToScale", "FailedUpdateScale"), "10m", UNABLE),
    ("a pool without a StatefulSet", unmet("Ready", "StatefulSetNotFound", kind="ReplicaPool"), "10m", UNABLE),
    ("a pool whose pods start", unmet("Ready", "PodsStarting", kind="ReplicaPool"), "20m", ""),
    ("pods wait for a node that comes", autoscaler(unschedulable_pods="3x29 0x30"), "15m", ""),
    ("pods wait through a change of leader", {**autoscaler(unschedulable_pods="3x15 stale"),
                                              **autoscaler(pod="b", unschedulable_pods="_x15 1x45")}, "15m", WAITING),
]


def test_each_alert_fires_for_its_own_fault_and_for_no_passing_one(tmp_path):
    rules = alert_rules()
    assert {rule["alert"] for rule in rules["groups"][0]["rules"]} == {case[-1] for case in CASES} - {""}
    run_promtool_tests(tmp_path, rules, [{
        "name": name,
        "input_series": [{"series": each.replace("JOB", f'job="{JOB}"'), "values": values}
                         for each, values in {**LEADING, **series}.items()],
        "promql_expr_test": [{
            "expr": 'count by (alertname, job) (ALERTS{alertstate="firing"})', "eval_time": time,
            "exp_samples": [{"labels": f'{{alertname="{alert}", job="{JOB}"}}', "value": 1}] if alert else []}],
    } for name, series, time, alert in CASES])


def test_the_alerts_select_the_job_that_the_service_monitor_sets():
    monitor, = rendered({"monitoring": {"serviceMonitor": {"enabled": True}}}, "ServiceMonitor")
    assert monitor["spec"]["endpoints"][0]["relabelings"] == [
        {"action": "replace", "targetLabel": "job", "replacement": JOB}]


def test_a_dry_run_is_not_expected_to_hold_a_lease():
    alerts = {rule["alert"] for rule in alert_rules(dryRun=True)["groups"][0]["rules"]}
    assert "BellowsNoLeader" not in alerts and "BellowsMailboxStuck" in alerts


def test_the_values_say_how_long_the_alerts_about_autoscalers_wait():
    alerts = {"enabled": True, "maxedOutSeconds": 1209600, "unableToScaleSeconds": 1, "waitingForNodesSeconds": 300}
    rules = alert_rules(monitoring={"alerts": alerts})["groups"][0]["rules"]
    waits = {rule["alert"]: rule["for"] for rule in rules if "bellows_autoscaler_" in rule["expr"]}
    assert waits == {MAXED_OUT: "1209600s", UNABLE: "1s", WAITING: "300s"}


@pytest.mark.parametrize("values", [
    {"dryRun": True}, {"monitoring": {"perObjectMetrics": False, "alerts": {"enabled": True}}}])
def test_no_alert_is_about_autoscalers_in_a_dry_run_or_without_their_series(values):
    alerts = {rule["alert"] for rule in alert_rules(**values)["groups"][0]["rules"]}
    assert "BellowsMailboxStuck" in alerts and not alerts & {MAXED_OUT, UNABLE, WAITING}
