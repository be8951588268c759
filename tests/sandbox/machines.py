"""Stands in for Cluster API's controllers, and for a cloud."""
import itertools
import threading
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager

from .api import Client, Json
from .cluster_api import CLUSTER_NAME, ClusterApi, Group
from .kubelets import Kubelets
from .mirror import Mirror
from .waiting import POLL_SECONDS


def _owned_by(owner: Json) -> Json:
    reference = {"apiVersion": owner["apiVersion"], "kind": owner["kind"], "controller": True,
                 "name": owner["metadata"]["name"], "uid": owner["metadata"]["uid"]}
    return {"labels": owner["metadata"]["labels"], "ownerReferences": [reference]}


class Machines:
    """Keeps each group at its size. The Machines of `pool`, and their nodes, are `pool-0`, `pool-1` and so on.

    `api` is the management cluster's, which need not be the one that the kubelets serve.
    """

    def __init__(self, api: Client, kubelets: Kubelets, namespace: str, groups: Sequence[Group],
                 cluster_api: ClusterApi = ClusterApi()) -> None:
        self.sizes = {group.name: [group.size] for group in groups}  # Every size that each has had.
        self.deleted: list[str] = []
        self.deleted_unmarked: list[str] = []
        self._api = api
        self._kubelets = kubelets
        self._namespace = namespace
        self._groups = groups
        self._cluster_api = cluster_api
        self._serials = {group.name: itertools.count() for group in groups}
        self._boots_at: dict[str, float] = {}
        self._working = threading.Lock()
        self._closed = threading.Event()

        self._sets = {group.name: self._create_group(group) for group in groups}
        for group in groups:
            for _ in range(group.size):
                self._register(group, self._create_machine(group))
        self._deployments = Mirror(api, self._path("MachineDeployment"), self._note_size)
        self._thread = threading.Thread(target=self._run, daemon=True)
        self._thread.start()

    def names(self) -> list[str]:
        return sorted(machine["metadata"]["name"] for machine in self._machines())

    def marked(self) -> list[str]:
        return sorted(machine["metadata"]["name"] for machine in self._machines() if self._is_marked(machine))

    @contextmanager
    def paused(self) -> Iterator[None]:
        """Inside, no Machine is created, booted or deleted. Sizes are still noted."""
        with self._working:
            yield

    def close(self) -> None:
        self._closed.set()
        self._deployments.close()
        self._thread.join()

    def _path(self, kind: str, name: str = "") -> str:
        return self._cluster_api.kind(kind).path(self._namespace, name)

    def _create(self, kind: str, name: str, metadata: Json, spec: Json) -> Json:
        return self._api.create(self._cluster_api.kind(kind), self._namespace, name, metadata, spec=spec)

    def _machines(self) -> list[Json]:
        return list(self._api.get(self._path("Machine"))["items"])

    def _is_marked(self, machine: Json) -> bool:
        return self._cluster_api.key("delete-machine") in machine["metadata"].get("annotations", {})

    def _note_size(self, deployment: Json) -> None:
        sizes = self.sizes[deployment["metadata"]["name"]]
        if deployment["spec"]["replicas"] != sizes[-1]:
            sizes.append(deployment["spec"]["replicas"])

    def _create_group(self, group: Group) -> Json:
        """Returns its MachineSet."""
        self._api.create(self._cluster_api.template, self._namespace, group.name,
                         status={"capacity": group.capacity} if group.capacity_in_template else {})
        spec, annotations = self._cluster_api.spec(group), self._cluster_api.annotations(group)
        deployment = self._create("MachineDeployment", group.name,
                                  {"labels": self._cluster_api.labels(group), "annotations": annotations}, spec)
        return self._create("MachineSet", group.name, {**_owned_by(deployment), "annotations": annotations}, spec)

    def _run(self) -> None:
        while not self._closed.wait(POLL_SECONDS):
            with self._working:
                # Sizes are read first, so a Machine that was marked before its group shrank is seen marked.
                wanted = {name: sizes[-1] for name, sizes in self.sizes.items()}
                machines = self._machines()
                for group in self._groups:
                    labels = self._cluster_api.labels(group)
                    members = [machine for machine in machines if machine["metadata"]["labels"] == labels]
                    self._reconcile(group, wanted[group.name], members)

    def _reconcile(self, group: Group, wanted: int, members: list[Json]) -> None:
        if wanted != len(members):
            self._api.patch(self._path("MachineSet", group.name), {"spec": {"replicas": wanted}})
        for _ in range(wanted - len(members)):
            self._boots_at[self._create_machine(group)] = time.monotonic() + group.boot_seconds
        members.sort(key=self._is_marked, reverse=True)
        while len(members) > wanted:
            self._delete(members.pop(0))
        for name in (machine["metadata"]["name"] for machine in members):
            if name in self._boots_at and self._boots_at[name] <= time.monotonic():
                del self._boots_at[name]
                self._boot(group, name)

    def _create_machine(self, group: Group) -> str:
        name = f"{group.name}-{next(self._serials[group.name])}"
        self._create("Machine", name, _owned_by(self._sets[group.name]), {"clusterName": CLUSTER_NAME})
        return name

    def _boot(self, group: Group, name: str) -> None:
        if group.failure:
            self._api.patch(self._path("Machine", name), {"status": self._cluster_api.failed_status(group.failure)})
        else:
            self._register(group, name)

    def _register(self, group: Group, name: str) -> None:
        path, provider_id = self._path("Machine", name), f"sandbox://{name}"
        taints = [{"key": key, "value": value, "effect": "NoSchedule"} for key, value in group.taints.items()]
        self._api.patch(path, {"spec": {"providerID": provider_id}})
        self._kubelets.add_node(name, {**group.capacity, "pods": "110"}, group.labels,
                                providerID=provider_id, taints=taints)
        self._api.patch(path, {"status": {"nodeRef": {"name": name}}})

    def _delete(self, machine: Json) -> None:
        name = machine["metadata"]["name"]
        path = self._path("Machine", name)
        if not self._is_marked(machine):
            self.deleted_unmarked.append(name)
        # As in Cluster API, the Machine is seen to be going before its node does, and outlasts it.
        self._api.patch(path, {"metadata": {"finalizers": [self._cluster_api.key("machine")]}})
        self._api.delete(path)
        if "nodeRef" in machine.get("status", {}):
            self._kubelets.remove_node(name)
        self._api.patch(path, {"metadata": {"finalizers": None}})
        self.deleted.append(name)
