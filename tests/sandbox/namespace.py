"""One namespace of the sandbox, and the workloads and autoscalers in it."""
from .api import DEPLOYMENT, EVENT, NAMESPACE, VIRTUAL_REPLICA_SET, Json, Kind
from .cluster import Sandbox
from .metrics import Load, Series
from .waiting import wait_until_equal

REQUESTS = {"cpu": "500m", "memory": "512Mi"}


def pod_spec(cpu: str = REQUESTS["cpu"], **fields: object) -> Json:
    requests = {**REQUESTS, "cpu": cpu}
    return {"containers": [{"name": "app", "image": "app", "resources": {"requests": requests}}], **fields}


def cpu_metric(percent: int = 50) -> Json:
    """At 50%, a workload needs one pod for each 250 millicores of load."""
    return {"type": "Resource",
            "resource": {"name": "cpu", "target": {"type": "Utilization", "averageUtilization": percent}}}


def external_metric(name: str, per_pod: int = 10) -> Json:
    return {"type": "External",
            "external": {"metric": {"name": name}, "target": {"type": "AverageValue", "averageValue": str(per_pod)}}}


class Namespace:
    """A workload, its `app` label and its autoscaler all have one name."""

    def __init__(self, sandbox: Sandbox, name: str) -> None:
        self.name = name
        self._api = sandbox.api
        self._metrics = sandbox.metrics
        self._api.create(NAMESPACE, "", name)

    def get(self, kind: Kind, name: str) -> Json:
        return self._api.get(kind.path(self.name, name))

    def items(self, kind: Kind) -> list[Json]:
        return list(self._api.get(kind.path(self.name))["items"])

    def create(self, kind: Kind, name: str, **spec: object) -> None:
        self._api.create(kind, self.name, name, spec=spec)

    def edit(self, kind: Kind, name: str, **spec: object) -> None:
        self._api.patch(kind.path(self.name, name), {"spec": spec})

    def delete(self, kind: Kind, name: str = "") -> None:
        """With no name, deletes all of the kind."""
        self._api.delete(kind.path(self.name, name))

    def deploy(self, name: str, replicas: int, kind: Kind = DEPLOYMENT, pod: Json | None = None) -> None:
        """Returns when the pods are ready."""
        labels = {"app": name}
        self._api.create(kind, self.name, name, spec={
            "replicas": replicas, "selector": {"matchLabels": labels},
            "template": {"metadata": {"labels": labels}, "spec": pod or pod_spec()}})
        wait_until_equal(lambda: self.ready_replicas(name, kind), replicas)

    def autoscale(self, kind: Kind, name: str, *metrics: Json, target: Kind = DEPLOYMENT, **spec: object) -> None:
        self._api.create(kind, self.name, name, spec={
            "scaleTargetRef": target.reference(name), "maxReplicas": 20, "metrics": metrics, **spec})

    def set_load(self, name: str, load: Load) -> None:
        self._metrics.set_load(self.name, f"app={name}", load)

    def set_external(self, metric: str, value: float) -> None:
        self._metrics.set_external(self.name, metric, Series(value))

    def replicas(self, name: str, kind: Kind = DEPLOYMENT) -> int:
        return int(self.get(kind, name)["spec"]["replicas"])

    def ready_replicas(self, name: str, kind: Kind = DEPLOYMENT) -> int:
        return int(self.get(kind, name)["status"].get("readyReplicas", 0))

    def wait_for_replicas(self, name: str, count: int, kind: Kind = DEPLOYMENT) -> None:
        wait_until_equal(lambda: self.replicas(name, kind), count)

    def placements(self, name: str) -> dict[str, int]:
        """A VirtualReplicaSet's virtual replicas, by pod."""
        entries = self.get(VIRTUAL_REPLICA_SET, name).get("status", {}).get("placements", [])
        return {entry["podName"]: entry["vreplicas"] for entry in entries}

    def condition(self, kind: Kind, name: str, condition_type: str) -> tuple[str, str] | None:
        """Its status and reason."""
        conditions = self.get(kind, name).get("status", {}).get("conditions") or []
        return next(((each["status"], each["reason"]) for each in conditions if each["type"] == condition_type), None)

    def event_reasons(self, kind: Kind, name: str) -> set[str]:
        return set(self.events(kind, name))

    def events(self, kind: Kind, name: str) -> dict[str, str]:
        """The last message for each reason."""
        return {event["reason"]: event["message"] for event in self.items(EVENT)
                if (event["involvedObject"]["kind"], event["involvedObject"]["name"]) == (kind.name, name)}
