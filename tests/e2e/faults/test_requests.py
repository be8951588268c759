"""Requests that are refused, lost, overtaken or never answered."""
import json

import pytest

from sandbox.api import EVENT, POD_AUTOSCALER
from sandbox.metrics import Load
from sandbox.namespace import cpu_metric, external_metric
from sandbox.proxy import request
from sandbox.proxy_faults import answer, lose_reply, refuse
from sandbox.waiting import wait_for

from ..support import wait_for_condition
from .support import GADGET, LIST, SCALE_WRITE, WATCH, statuses, wait_for_cache


def about_events(exchange):
    return "/events" in exchange.path


def message_of(ns, name, condition):
    [found] = [each for each in ns.get(POD_AUTOSCALER, name)["status"]["conditions"] if each["type"] == condition]
    return found["message"]


def test_nothing_is_sent_again_before_its_retry_after(ns, proxy, launch, gadget):
    kinds = {"list": LIST, "watch": WATCH, "write": SCALE_WRITE}
    for match in kinds.values():
        proxy.inject(match, refuse(429, "TooManyRequests", retry_after=2), times=1)
    gadget("web", wanted=4)
    wait_for_cache(launch(proxy), "live")

    ns.wait_for_replicas("web", 4, GADGET)
    for kind, match in kinds.items():
        refused, again = proxy.seen(match)[:2]
        assert again.arrived - refused.arrived >= 2, kind


def test_a_gateways_html_page_becomes_an_error_with_its_code(ns, proxy, launch, gadget):
    proxy.inject(SCALE_WRITE, answer(502, f"<html><h1>Bad Gateway</h1>{'<br>' * 10_000}</html>"), times=1)
    gadget("web", wanted=4)
    bellows = launch(proxy)

    failed = bellows.wait_for_decision(lambda each: each["reason"] == "FailedUpdateScale")
    assert "HTTP 502: <html><h1>Bad Gateway" in failed["message"] and len(failed["message"]) < 3000
    assert not failed["applied"]
    ns.wait_for_replicas("web", 4, GADGET)


def test_a_scale_whose_reply_is_lost_is_read_back_and_counts_once(ns, proxy, launch, gadget):
    proxy.inject(SCALE_WRITE, lose_reply, times=1)
    gadget("web", wanted=10, behavior={"scaleUp": {"policies": [{"type": "Pods", "value": 1, "periodSeconds": 1800}]}})
    bellows = launch(proxy)

    bellows.wait_for_decision(lambda each: each["applied"])
    bellows.next_decisions(2)
    assert statuses(proxy.seen(SCALE_WRITE)) == [200]
    assert ns.replicas("web", GADGET) == 3
    assert [(each["current"], each["desired"]) for each in bellows.decisions() if each["applied"]] == [(2, 3)]


def test_a_scale_that_conflicts_is_decided_again_and_the_other_writers_value_stands(ns, proxy, launch, gadget):
    gadget("web", wanted=4)
    with proxy.holding(SCALE_WRITE):
        bellows = launch(proxy)
        proxy.wait_for(SCALE_WRITE)
        ns.edit(GADGET, "web", replicas=0)

    bellows.wait_for_decision(lambda each: each["current"] == 0)
    assert statuses(proxy.seen(SCALE_WRITE)) == [409]
    assert ns.replicas("web", GADGET) == 0


def test_a_scale_that_omits_its_replicas_is_at_zero(ns, proxy, launch, gadget):
    gadget("web", replicas=0, wanted=4)
    bellows = launch(proxy)

    wait_for_condition(ns, POD_AUTOSCALER, "web", "ScalingActive", "False", "ScalingDisabled")
    assert json.loads(proxy.seen(request("GET", "/scale"))[0].answer[0])["spec"] == {}
    assert bellows.wait_for_decision(bool)["current"] == 0


@pytest.mark.parametrize("broken", ["/apis/example.com", "/apis/example.com/v1"], ids=["group", "version"])
def test_broken_discovery_stops_only_the_autoscalers_that_need_it_and_they_say_why(ns, proxy, launch, gadget, broken):
    proxy.inject(request("GET", broken), refuse(503, "ServiceUnavailable"))
    gadget("stuck", wanted=4)
    ns.deploy("web", 2)
    ns.set_load("web", Load(millicores=1000))
    ns.autoscale(POD_AUTOSCALER, "web", cpu_metric())
    launch(proxy)

    ns.wait_for_replicas("web", 4)
    wait_for_condition(ns, POD_AUTOSCALER, "stuck", "AbleToScale", "False", "FailedGetScale")
    assert f"{broken.removeprefix('/apis/')} is unavailable" in message_of(ns, "stuck", "AbleToScale")


def test_hundreds_of_equal_events_are_one_object_and_at_most_25_writes(ns, proxy, launch):
    ns.autoscale(POD_AUTOSCALER, "no-target", external_metric("queue"))
    bellows = launch(proxy, "--horizontal-pod-autoscaler-sync-period=10ms")

    failures = 'bellows_decisions_total{applied="false",controller="hpa",reason="FailedGetScale"}'
    wait_for("200 failures", lambda: bellows.metric(failures) >= 200)
    assert statuses(proxy.wait_for(about_events, 25)) == [201] + [200] * 24
    assert [(each["reason"], each["count"]) for each in ns.items(EVENT)] == [("FailedGetScale", 25)]


def test_events_that_hang_delay_no_scale(ns, proxy, launch, gadget):
    gadget("web", wanted=3)
    with proxy.holding(about_events) as held:
        launch(proxy)
        proxy.wait_for(about_events)
        ns.set_external("web", 50)
        ns.wait_for_replicas("web", 5, GADGET)
        assert len(held) == 1  # So Bellows has not yet given up on it.
    # A slow machine takes two steps to get to 5, and so has a third Event.
    wait_for("the held Event and the next", lambda: len(ns.items(EVENT)) >= 2)
