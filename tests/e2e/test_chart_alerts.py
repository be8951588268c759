from .chart import JOB, alert_rules, rendered, run_promtool_tests

LEADING = {'leader_election_master_status{JOB, pod="a"}': "1x60", 'leader_election_master_status{JOB, pod="b"}': "0x60"}
WAIT = 'bellows_mailbox_oldest_wait_seconds{JOB, name="hpa"}'
IN_HANDLER = 'workqueue_longest_running_processor_seconds{JOB, name="hpa"}'
AGE = 'bellows_oldest_evaluation_age_seconds{JOB, controller="hpa"}'
RESTARTS = 'bellows_actor_restarts_total{JOB, name="hpa"}'


def leader(a, b):
    return dict(zip(LEADING, (a, b)))


def cache(**states):
    return {f'bellows_cache_state{{JOB, resource="pods", state="{state}"}}': values for state, values in states.items()}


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
    ("two crashes", {RESTARTS: "0x30 1 2x9"}, "18m", ""),
    ("three crashes", {RESTARTS: "0x30 1 2 3x9"}, "18m", "BellowsActorCrashing"),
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
