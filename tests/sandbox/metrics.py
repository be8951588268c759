"""The readings that the stand-in metrics APIs report."""
import functools
from collections import defaultdict
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field

from .api import Json
from .labels import Selector


@dataclass(frozen=True)
class Load:
    """Work that running pods share evenly, so that scaling up lowers what each one reports."""

    millicores: float = 0
    mebibytes: float = 0
    custom: Mapping[str, float] = field(default_factory=dict)

    def shared_by(self, count: int) -> "Load":
        return Load(self.millicores / count, self.mebibytes / count,
                    {metric: value / count for metric, value in self.custom.items()})


@dataclass(frozen=True)
class Series:
    value: float
    labels: Mapping[str, str] = field(default_factory=dict)


def labels_of(pod: Json) -> dict[str, str]:
    return dict(pod["metadata"].get("labels", {}))


class Metrics:
    def __init__(self, pods: Callable[[], list[Json]]) -> None:
        self._pods = pods
        self._loads: dict[str, dict[str, tuple[Selector, Load]]] = defaultdict(dict)
        self.nodes: dict[str, Load] = {}  # A node that is not here has no sample.
        self._objects: dict[tuple[str, str, str, str], float] = {}
        self._external: dict[tuple[str, str], tuple[Series, ...]] = {}

    def set_load(self, namespace: str, selector: str, load: Load) -> None:
        """A pod that no load selects has no sample."""
        self._loads[namespace][selector] = (Selector(selector), load)

    def set_object(self, namespace: str, resource: str, name: str, metric: str, value: float) -> None:
        self._objects[namespace, resource, name, metric] = value

    def set_external(self, namespace: str, metric: str, *series: Series) -> None:
        self._external[namespace, metric] = series

    def of_pods(self, namespace: str, selector: Selector) -> list[tuple[Json, Load]]:
        """An empty namespace stands for all."""
        running = [pod for pod in self._pods() if namespace in ("", pod["metadata"]["namespace"])
                   and pod["status"]["phase"] == "Running" and "deletionTimestamp" not in pod["metadata"]]

        @functools.cache
        def sharers(space: str, among: Selector) -> int:
            return sum(pod["metadata"]["namespace"] == space and among.matches(labels_of(pod)) for pod in running)

        samples = []
        for pod in running:
            space, labels = pod["metadata"]["namespace"], labels_of(pod)
            if selector.matches(labels):
                samples += [(pod, load.shared_by(sharers(space, among)))
                            for among, load in list(self._loads[space].values()) if among.matches(labels)][:1]
        return samples

    def of_object(self, namespace: str, resource: str, name: str, metric: str) -> float | None:
        return self._objects.get((namespace, resource, name, metric))

    def of_external(self, namespace: str, metric: str, selector: Selector) -> list[Series]:
        return [series for series in self._external.get((namespace, metric), ()) if selector.matches(series.labels)]
