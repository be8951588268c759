"""Holds the reading and converting of manifests against a real API server, with no controller to change anything."""
import json
import subprocess
from pathlib import Path

import pytest
import yaml

from sandbox.api import POD
from sandbox.cluster_api import ClusterApi
from sandbox.control_plane import ControlPlane
from sandbox.processes import open_workspace
from sandbox.replica import bellows_binary

from .conftest import apply_crds

HAND_WRITTEN = Path(__file__).with_name("hand_written.yaml")
KINDS = "ns,sc,pvc,nodes,pods,deploy,sts,rc,hpa,machinedeployments,replicapools,virtualreplicasets"
# Far enough ahead that no object which the server has just made counts as new.
NOW = "2100-01-01T00:00:00Z"
SAMPLES = json.dumps({"apiVersion": "metrics.k8s.io/v1beta1", "kind": "PodMetricsList", "items": [
    {"metadata": metadata, "timestamp": NOW, "window": "15s", "containers": [{"name": "app", "usage": {"cpu": "900m"}}]}
    for metadata in ({"name": "a-web"}, {"name": "g-old", "namespace": "limited"})]})

EVERY_METRIC = """
apiVersion: autoscaling/v2
kind: HorizontalPodAutoscaler
metadata:
  name: "007"
  labels: {enabled: "yes", version: "1e3", since: "2024-01-02"}
spec:
  scaleTargetRef: {apiVersion: apps/v1, kind: Deployment, name: "007"}
  maxReplicas: 10
  metrics:
    - {type: Resource, resource: {name: memory, target: {type: AverageValue, averageValue: 1Gi}}}
    - type: ContainerResource
      containerResource: {name: cpu, container: app, target: {type: AverageValue, averageValue: 0.3}}
    - type: Pods
      pods: {metric: {name: a, selector: {matchLabels: {b: "on"}}}, target: {type: AverageValue, averageValue: 1k}}
    - type: Object
      object: {describedObject: {kind: Service, name: a}, metric: {name: b}, target: {type: Value, value: 5}}
    - type: Object
      object:
        describedObject: {kind: Service, name: a}
        metric: {name: c}
        target: {type: AverageValue, averageValue: 5}
    - type: External
      external: {metric: {name: d, selector: {matchLabels: {e: f}}}, target: {type: Value, value: 30}}
    - {type: Resource, resource: {name: cpu, target: {type: Utilization, averageUtilization: 60}}}
  behavior:
    scaleDown: {stabilizationWindowSeconds: 60, tolerance: 0.05, policies: [{type: Pods, value: 1, periodSeconds: 30}]}
"""


@pytest.fixture(scope="module")
def plane():
    with open_workspace() as workspace:
        started = ControlPlane(workspace)
        apply_crds(started)
        ClusterApi().define(started.api)
        yield started


def bellows(*arguments, stdin=""):
    result = subprocess.run([bellows_binary(), *arguments], input=stdin, capture_output=True, text=True)
    assert result.returncode == 0, result.stderr
    return result.stdout


def plan(manifests, samples):
    printed = bellows("plan", "-f", "-", "-f", samples, "-o", "json", "--now", NOW, stdin=manifests)
    return json.loads(printed)["decisions"]


def test_a_hand_written_file_has_the_plan_of_what_the_server_makes_of_it(plane, tmp_path):
    samples, written = tmp_path / "samples.json", HAND_WRITTEN.read_text()
    samples.write_text(SAMPLES)
    plane.kubectl("create", "--validate=false", "-f", HAND_WRITTEN)
    for document in yaml.safe_load_all(written):
        for pod in (item for item in document.get("items", []) if item["kind"] == "Pod"):
            path = POD.path(pod["metadata"].get("namespace", "default"), pod["metadata"]["name"])
            plane.api.patch(path + "/status", {"status": pod["status"]})

    decisions = plan(written, samples)
    sizes = {(each["kind"], each["name"]): (each["current"], each["desired"]) for each in decisions}
    assert sizes["HorizontalPodAutoscaler", "web"] == (1, 4)
    assert sizes["HorizontalPodAutoscaler", "old"] == (1, 2)
    assert sizes["MachineDeployment", "pool"] == (0, 2)
    for form in ("yaml", "json"):
        assert plan(plane.kubectl("get", KINDS, "--all-namespaces", "-o", form), samples) == decisions


def stored(plane, manifest):
    """The labels and spec that the server would keep."""
    made = json.loads(plane.kubectl("create", "--dry-run=server", "--validate=strict", "-o", "json", "-f", "-",
                                    stdin=manifest))
    return made["kind"], made["metadata"]["labels"], made["spec"]


@pytest.mark.parametrize("form", ["yaml", "json"])
def test_the_server_accepts_both_directions_and_the_round_trip_means_the_same(plane, form):
    there = bellows("convert", "-o", form, stdin=EVERY_METRIC)
    assert stored(plane, there)[:2] == ("PodAutoscaler", {"enabled": "yes", "version": "1e3", "since": "2024-01-02"})
    assert stored(plane, bellows("convert", "-o", form, stdin=there)) == stored(plane, EVERY_METRIC)


def test_the_servers_v1_view_of_an_hpa_converts_as_its_v2_view_does(plane):
    plane.kubectl("create", "-f", "-", stdin=EVERY_METRIC)
    dumps = [plane.kubectl("get", f"horizontalpodautoscalers.{version}.autoscaling", "007", "-o", "yaml",
                           "--show-managed-fields") for version in ("v1", "v2")]
    plane.kubectl("delete", "hpa", "007")
    assert "autoscaling.alpha.kubernetes.io/metrics" in dumps[0]
    from_v1, from_v2 = (bellows("convert", stdin=dump) for dump in dumps)
    assert yaml.safe_load(from_v1) == yaml.safe_load(from_v2)
    assert stored(plane, from_v1)[0] == "PodAutoscaler"
