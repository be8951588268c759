"""What a scene plays on, and how it tells its story."""
import shutil
import textwrap
import time
from collections.abc import Callable
from contextlib import ExitStack

from ..api import CONFIG_MAP, NODE, POD, Json
from ..cluster import Sandbox
from ..replica import Replica
from ..waiting import wait_for


def _wrapped(text: str, first: str, later: str) -> str:
    width = shutil.get_terminal_size((120, 24)).columns
    return textwrap.fill(text, width, initial_indent=first, subsequent_indent=later)


class Stage:
    def __init__(self, sandbox: Sandbox, bellows: Replica, props: ExitStack) -> None:
        self.sandbox = sandbox
        self.props = props  # What a scene leaves running until the demo ends.
        self._bellows = bellows
        self._began = time.monotonic()
        self._seen: set[str] = set()
        self._last_outcomes: dict[str, tuple[object, ...]] = {}

    def say(self, text: str) -> None:
        print("\n" + _wrapped(text, "", ""))

    def play_until(self, what: str, test: Callable[[Json], object]) -> None:
        """Prints decisions as they are made, until one passes the test."""
        wait_for(what, lambda: any([test(decision) for decision in self._show_news()]))

    def play_while(self, what: str, waiting: Callable[[], bool]) -> None:
        """Prints decisions as they are made, until the cluster has got somewhere."""
        def arrived() -> bool:
            self._show_news()
            return not waiting()

        wait_for(what, arrived)
        self._show_news()

    def _show_news(self) -> list[Json]:
        # Not by time: a decision that waits for its write is listed after others that were made later.
        news = [decision for decision in reversed(self._bellows.decisions()) if repr(decision) not in self._seen]
        for decision in news:
            self._seen.add(repr(decision))
            self._show(decision)
        return news

    def _show(self, decision: Json) -> None:
        if decision["reason"] == "NotAutoscaled" or decision["kind"] == CONFIG_MAP.name:
            return  # The sandbox's own nodes play no part, and the status ConfigMap only echoes other decisions.
        kind, current, desired = decision["kind"], decision["current"], decision["desired"]
        subject = f"{kind}/{decision['name']}"
        # One pod speaks for all that are told the same.
        topic = decision["message"] if kind == POD.name else subject
        outcome = (current, desired, decision["reason"])
        if self._last_outcomes.get(topic) == outcome:
            return  # The same decision again is no news.
        self._last_outcomes[topic] = outcome
        if kind not in (POD.name, NODE.name):
            subject += f" stays at {current}" if desired == current else f" {current} -> {desired}"
        print(f"{time.monotonic() - self._began:5.0f}s  {subject}: {decision['reason']}")
        print(_wrapped(decision["message"], " " * 10, " " * 10))
