"""A cluster whose nodes come from Cluster API, for Bellows with every controller on."""
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager
from dataclasses import dataclass

from .cluster import Sandbox, open_sandbox
from .cluster_api import ClusterApi, Group
from .machines import Machines
from .metrics import Load
from .namespace import Namespace

# The Deployment's own pods would be pending, and be bought nodes.
EVERY_CONTROLLER = {"controllers": ["hpa", "replicas", "nodes", "load-aware"], "nativeHpa": "manage",
                    "replicaCount": 0, "loadAware": {"insecure": True}}


@dataclass(frozen=True)
class Fleet:
    sandbox: Sandbox
    home: Namespace  # Of the Machines, and of the release.
    machines: Machines

    def report_node_usage(self, usage: Load, **others: Load) -> None:
        """Gives every Machine's node that usage, and nodes outside the groups their own."""
        self.sandbox.metrics.nodes = {**dict.fromkeys(self.machines.names(), usage), **others}


@contextmanager
def open_fleet(groups: Sequence[Group]) -> Iterator[Fleet]:
    with open_sandbox(nodes=0) as sandbox:
        ClusterApi().define(sandbox.api)
        home = Namespace(sandbox, "bellows")
        with closing(Machines(sandbox.api, sandbox.kubelets, home.name, groups)) as machines:
            yield Fleet(sandbox, home, machines)
