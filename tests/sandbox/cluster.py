"""The whole sandbox: a control plane that runs workloads, and metrics for them."""
from collections.abc import Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass

from .api import Client
from .control_plane import ControlPlane
from .kubelets import Kubelets
from .metrics import Metrics
from .metrics_api import MetricsApi
from .processes import open_workspace


@dataclass(frozen=True)
class Sandbox:
    plane: ControlPlane
    api: Client
    kubelets: Kubelets
    metrics: Metrics
    metrics_api: MetricsApi


@contextmanager
def open_sandbox(nodes: int = 3) -> Iterator[Sandbox]:
    """The built-in HPA controller is off until `plane.start_hpa_controller` is called."""
    with open_workspace() as workspace:
        plane = ControlPlane(workspace)
        kubelets = Kubelets(plane.api)
        metrics = Metrics(kubelets.pods.objects)
        with closing(kubelets.pods), closing(MetricsApi(plane, metrics)) as metrics_api:
            plane.start_workload_controllers()
            plane.start_scheduler()
            for index in range(nodes):
                kubelets.add_node(f"node-{index}", {"cpu": "96", "memory": "384Gi", "pods": "250"})
            yield Sandbox(plane, plane.api, kubelets, metrics, metrics_api)
