"""One short-lived namespace, with work for every controller. No name in it is ever used again."""
from sandbox.api import (DEPLOYMENT, HPA, NAMESPACE, POD_AUTOSCALER, REPLICA_POOL, STATEFUL_SET, VIRTUAL_REPLICA_SET,
                         Json)
from sandbox.cluster import Sandbox
from sandbox.extended_scheduler import SCHEDULER_NAME
from sandbox.metrics import Load
from sandbox.namespace import Namespace, cpu_metric, external_metric, pod_spec

POLICIES = [
    {"name": "schedule", "params": {"windows": [
        {"start": "*/2 * * * *", "end": "1-59/2 * * * *", "timeZone": "Europe/Berlin", "minReplicas": 2}]}},
    {"name": "prometheus", "params": {"query": "vector(10)", "targetAverageValue": "10"}}]


class Tenant:
    def __init__(self, sandbox: Sandbox, serial: int) -> None:
        self._api = sandbox.api
        self._ns = ns = Namespace(sandbox, f"tenant-{serial}")
        self.name = ns.name
        self.web, self._worker, self._pool, self._stream, self._fixed, orphan = (
            f"{role}-{serial}" for role in ("web", "worker", "pool", "stream", "fixed", "orphan"))

        self._deploy(self.web, pod_spec(schedulerName=SCHEDULER_NAME))
        ns.autoscale(HPA, self.web, cpu_metric())
        self._deploy(self._worker, pod_spec())
        ns.autoscale(POD_AUTOSCALER, self._worker, external_metric(self._worker), policies=POLICIES)
        ns.autoscale(POD_AUTOSCALER, orphan, cpu_metric())  # Its target never exists.

        ns.deploy(self._pool, 0, STATEFUL_SET)
        ns.create(REPLICA_POOL, self._pool, statefulSetName=self._pool, podCapacity=10, scaleDownGraceSeconds=5,
                  strategy=("Pack", "Spread")[serial % 2])
        for name in (self._stream, self._fixed):
            ns.create(VIRTUAL_REPLICA_SET, name, pool=self._pool, replicas=3)
        ns.autoscale(POD_AUTOSCALER, self._stream, external_metric(self._stream), target=VIRTUAL_REPLICA_SET)

    def set_demand(self, demand: float) -> None:
        """From 0, where each workload needs one pod, to 1."""
        self._ns.set_load(self.web, Load(millicores=200 + 800 * demand))
        self._ns.set_external(self._worker, 5 + 25 * demand)
        self._ns.set_external(self._stream, 20 + 160 * demand)

    def leave(self) -> None:
        self._api.delete(NAMESPACE.path(name=self.name))

    def _deploy(self, name: str, pod: Json) -> None:
        """Does not wait for the pod, which may need a new node."""
        self._ns.deploy(name, 0, pod=pod)
        self._ns.edit(DEPLOYMENT, name, replicas=1)
