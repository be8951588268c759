"""Whether a soak passed, from its samples alone."""
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from statistics import median

WARM_UP_SHARE = 0.25
MAILBOX_LIMIT = 500
FEWEST_SAMPLES = 8

# How far the median of the last quarter of the run may lie above that of the first quarter after the warm-up.
ALLOWED_GROWTH = {
    # The journal is full by then, but the tenants' longer decisions are still displacing those that filled it, and
    # the tables of 4,096 Event keys are still filling. Together that is about 1 MiB.
    "anonymous MiB": 2.0,
    "descriptors": 4,
    "threads": 0,
    # A reason gets its series when it is first given. Series that outlived their objects would number hundreds.
    "metric series": 60,
}


@dataclass(frozen=True)
class Sample:
    seconds: float
    levels: Mapping[str, float]  # By the names of ALLOWED_GROWTH.
    mailboxes: Mapping[str, int]  # The greatest depth so far, by actor.
    restarts: Mapping[str, int]
    work: Mapping[str, float]  # Running totals of what the churn is meant to cause.


def growth(samples: Sequence[Sample], level: str) -> float:
    settled = [sample.levels[level] for sample in samples if sample.seconds > WARM_UP_SHARE * samples[-1].seconds]
    third = len(settled) // 3
    return median(settled[-third:]) - median(settled[:third])


def failures(samples: Sequence[Sample]) -> list[str]:
    if len(samples) < FEWEST_SAMPLES:
        return [f"{len(samples)} samples are too few to judge"]
    middle, last = samples[len(samples) // 2], samples[-1]
    return [
        *(f"{level} grew by {grown:g}, and may by {allowed:g}" for level, allowed in ALLOWED_GROWTH.items()
          if (grown := growth(samples, level)) > allowed),
        *(f"the mailbox of {actor} held {depth} messages, and may hold {MAILBOX_LIMIT}"
          for actor, depth in _highest([sample.mailboxes for sample in samples]).items() if depth > MAILBOX_LIMIT),
        *(f"{actor} restarted" for actor, count in _highest([sample.restarts for sample in samples]).items() if count),
        # A process that has stopped working is flat too.
        *(f"no {work} in the second half" for work, total in last.work.items() if total <= middle.work[work]),
    ]


def _highest(readings: Sequence[Mapping[str, int]]) -> dict[str, int]:
    """An actor may be gone by the end."""
    return {actor: max(each.get(actor, 0) for each in readings) for actor in sorted(set().union(*readings))}
