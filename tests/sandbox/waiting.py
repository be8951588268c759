"""Waiting on conditions, so that nothing depends on how fast the machine is."""
import time
from collections.abc import Callable
from http.client import HTTPException
from typing import TypeVar

from .errors import SandboxError

T = TypeVar("T")

PATIENCE_SECONDS = 60.0
POLL_SECONDS = 0.1


def wait_for(what: str, probe: Callable[[], T | None], seconds: float = PATIENCE_SECONDS) -> T:
    """Returns the probe's first true value. A request that fails counts as "not yet"."""
    deadline = time.monotonic() + seconds
    while True:
        try:
            if value := probe():
                return value
            last = repr(value)
        except (OSError, HTTPException) as error:
            last = str(error)
        if time.monotonic() > deadline:
            raise SandboxError(f"waited {seconds:g} s for {what}; last saw {last}")
        time.sleep(POLL_SECONDS)


def wait_until_equal(probe: Callable[[], T], wanted: T) -> None:
    seen: list[T] = []

    def matches() -> bool:
        value = probe()
        if seen[-1:] != [value]:
            seen.append(value)
        return value == wanted

    try:
        wait_for(repr(wanted), matches)
    except SandboxError as error:
        raise SandboxError(f"{error}; the values were {seen[-10:]}") from None
