"""What a scene plays on, and how it tells its story."""
import shutil
import textwrap
import time
from collections.abc import Callable

from ..api import Json
from ..cluster import Sandbox
from ..replica import Replica
from ..waiting import wait_for


def _wrapped(text: str, first: str, later: str) -> str:
    width = shutil.get_terminal_size((120, 24)).columns
    return textwrap.fill(text, width, initial_indent=first, subsequent_indent=later)


class Stage:
    def __init__(self, sandbox: Sandbox, bellows: Replica) -> None:
        self.sandbox = sandbox
        self._bellows = bellows
        self._began = time.monotonic()
        self._shown_until = ""
        self._last_outcomes: dict[str, tuple[object, ...]] = {}

    def say(self, text: str) -> None:
        print("\n" + _wrapped(text, "", ""))

    def play_until(self, what: str, test: Callable[[Json], object]) -> None:
        """Prints decisions as they are made, until one passes the test."""
        wait_for(what, lambda: any([test(decision) for decision in self._show_news()]))

    def _show_news(self) -> list[Json]:
        news = [decision for decision in reversed(self._bellows.decisions()) if decision["time"] > self._shown_until]
        for decision in news:
            self._shown_until = decision["time"]
            self._show(decision)
        return news

    def _show(self, decision: Json) -> None:
        subject = f"{decision['kind']}/{decision['name']}"
        current, desired = decision["current"], decision["desired"]
        outcome = (current, desired, decision["reason"])
        if self._last_outcomes.get(subject) == outcome:
            return  # The same decision again is no news.
        self._last_outcomes[subject] = outcome
        change = f"stays at {current}" if desired == current else f"{current} -> {desired}"
        print(f"{time.monotonic() - self._began:5.0f}s  {subject} {change}: {decision['reason']}")
        print(_wrapped(decision["message"], " " * 10, " " * 10))
