from dataclasses import replace

import pytest

from .verdict import Sample, failures

LEVELS = {"anonymous MiB": 40, "descriptors": 30, "threads": 12, "metric series": 900}


def run(change=lambda minute: {}, minutes=20):
    """A healthy soak, with the fields that `change` gives for each minute."""
    return [replace(Sample(60 * minute, LEVELS, {"hpa": 9}, {"hpa": 0}, {"scales": minute, "nodes bought": minute}),
                    **change(minute)) for minute in range(1, minutes + 1)]


def raised(level, by, during):
    return run(lambda minute: {"levels": {**LEVELS, level: LEVELS[level] + by * (minute in during)}})


@pytest.mark.parametrize("level, allowed", [("anonymous MiB", 2), ("descriptors", 4), ("threads", 0),
                                            ("metric series", 60)])
def test_a_level_may_grow_by_its_allowance_and_no_more(level, allowed):
    assert failures(raised(level, allowed, range(16, 21))) == []
    assert failures(raised(level, allowed + 1, range(16, 21))) == [
        f"{level} grew by {allowed + 1}, and may by {allowed}"]


@pytest.mark.parametrize("during", [range(6, 21), [20]], ids=["in the warm-up", "for one sample"])
def test_a_rise_that_does_not_go_on_is_no_leak(during):
    assert failures(raised("anonymous MiB", 50, during)) == []


@pytest.mark.parametrize("samples, expected", [
    (run(lambda minute: {"levels": {**LEVELS, "anonymous MiB": minute / 4}}),
     ["anonymous MiB grew by 2.5, and may by 2"]),
    (run(lambda minute: {"mailboxes": {"hpa": 500}}), []),
    (run(lambda minute: {"mailboxes": {"pool": 501}} if minute == 3 else {}),
     ["the mailbox of pool held 501 messages, and may hold 500"]),
    (run(lambda minute: {"restarts": {"pool": 1}} if minute == 3 else {}), ["pool restarted"]),
    (run(lambda minute: {"work": {"scales": minute, "nodes bought": min(minute, 9)}}),
     ["no nodes bought in the second half"]),
    (run(minutes=7), ["7 samples are too few to judge"]),
], ids=["slow leak", "full mailbox", "overfull mailbox", "restart", "stalled controller", "short run"])
def test_each_fault_fails_the_soak_by_name(samples, expected):
    assert failures(samples) == expected
