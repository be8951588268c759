"""A copy of one collection that follows the API server."""
import threading
from collections.abc import Callable
from http.client import HTTPException

from .api import Client, Json
from .waiting import POLL_SECONDS, wait_for


class Mirror:
    """Lists and watches on a thread of its own, and lists again after any failure, its callback's included."""

    def __init__(self, api: Client, path: str, on_change: Callable[[Json], None]) -> None:
        self._api = api
        self._path = path
        self._on_change = on_change
        self._objects: dict[str, Json] = {}
        self._listed = threading.Event()
        self._closed = threading.Event()
        threading.Thread(target=self._run, daemon=True).start()
        wait_for(f"a list of {path}", self._listed.is_set)

    def objects(self) -> list[Json]:
        return list(self._objects.values())

    def close(self) -> None:
        self._closed.set()

    def _run(self) -> None:
        while not self._closed.is_set():
            try:
                self._follow()
            except (OSError, HTTPException, ValueError):
                pass  # The API server is restarting, or cut an event short as it stopped.
            self._closed.wait(POLL_SECONDS)

    def _follow(self) -> None:
        listing = self._api.get(self._path)
        self._objects = {item["metadata"]["uid"]: item for item in listing["items"]}
        self._listed.set()
        for item in listing["items"]:
            self._on_change(item)
        for event in self._api.watch(self._path, listing["metadata"]["resourceVersion"]):
            if event["type"] == "ERROR" or self._closed.is_set():
                return
            item = event["object"]
            if event["type"] == "DELETED":
                del self._objects[item["metadata"]["uid"]]
            else:
                self._objects[item["metadata"]["uid"]] = item
                self._on_change(item)
