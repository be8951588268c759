import json

import pytest

from sandbox.api import CRD, DEPLOYMENT, NAMESPACE, POD_AUTOSCALER
from sandbox.control_plane import ControlPlane
from sandbox.errors import SandboxError
from sandbox.processes import open_workspace
from sandbox.release import CHART, Release
from sandbox.replica import ROOT
from sandbox.waiting import wait_until_equal

AUTOSCALERS_CRD = CRD.path(name="podautoscalers.bellows.dev")


def test_the_chart_installs_upgrades_only_over_current_crds_and_leaves_users_objects_behind():
    with open_workspace() as workspace:
        plane = ControlPlane(workspace)  # One of its own, which has never seen the CRDs.
        release = Release(plane, "bellows")
        assert "/decisions" in release.install({})
        assert plane.api.get(DEPLOYMENT.path("bellows", "bellows"))["spec"]["replicas"] == 2

        def refused_until_the_crds_are_applied(cause, values):
            with pytest.raises(SandboxError, match=f"(?s){cause}.*kubectl apply --server-side --force-conflicts"):
                release.install(values)
            plane.kubectl("apply", "--server-side", "--force-conflicts", "-f-", stdin=plane.helm("show", "crds", CHART))
            release.install(values)

        plane.kubectl("delete", "-f", CHART / "crds")
        refused_until_the_crds_are_applied("podautoscalers.bellows.dev is not installed", {})
        plane.api.patch(AUTOSCALERS_CRD, {"metadata": {"annotations": {"bellows.dev/crd-revision": "0"}}})
        refused_until_the_crds_are_applied("is at revision 0", {"nativeHpa": "manage"})
        assert "--native-hpa=manage" in release.pod_spec()["containers"][0]["args"]

        plane.kubectl("apply", "-f", ROOT / "examples/podautoscaler.yaml")
        release.uninstall()
        assert plane.kubectl("get", "deployments,serviceaccounts,roles,rolebindings,clusterroles,clusterrolebindings",
                             "--all-namespaces", "--selector=app.kubernetes.io/name=bellows", "--output=name") == ""
        assert plane.api.get(POD_AUTOSCALER.path("default", "web"))["spec"]["maxReplicas"] == 20


def test_the_pods_are_admitted_under_the_restricted_standard(sandbox, ns, release):
    sandbox.api.patch(NAMESPACE.path(name=ns.name),
                      {"metadata": {"labels": {"pod-security.kubernetes.io/enforce": "restricted"}}})
    release.install({"watchNamespaces": [ns.name]})
    wait_until_equal(lambda: ns.ready_replicas("bellows"), 2)


def rendered_writes(sandbox, *settings):
    """What the chart lets Bellows write, as (kind of role, namespace, resource)."""
    manifests = sandbox.plane.helm("template", "bellows", CHART, "--namespace=ops", "--show-only=templates/rbac.yaml",
                                   *(f"--set={setting}" for setting in settings))
    lines = sandbox.plane.kubectl("create", "--dry-run=client", "--validate=false", "-f-",
                                  '--output=jsonpath={@}{"\\n"}', stdin=manifests).splitlines()
    return {(role["kind"], role["metadata"].get("namespace"), resource)
            for role in map(json.loads, lines) for rule in role.get("rules", []) for resource in rule["resources"]
            if not set(rule["verbs"]) <= {"get", "list", "watch"}}


WRITTEN = ["*/scale", "podautoscalers/status", "statefulsets/scale", "replicapools/status",
           "virtualreplicasets/status", "events"]
DEFAULT = {("Role", "ops", "leases"), *(("ClusterRole", None, resource) for resource in WRITTEN)}
NODES = {("Role", "ops", "leases"), ("Role", "ops", "configmaps"),
         *(("ClusterRole", None, resource) for resource in ("nodes", "pods/eviction", "events"))}
MACHINES = {("ClusterRole", None, resource)
            for resource in ("machinedeployments/scale", "machinesets/scale", "machinepools/scale", "machines")}
REQUESTS = {("ClusterRole", None, resource) for resource in ("provisioningrequests", "provisioningrequests/status")}


@pytest.mark.parametrize("settings, writes", [
    ([], DEFAULT),
    (["nativeHpa=false"], DEFAULT),  # What YAML makes of a bare `off`.
    (["nativeHpa=manage"], DEFAULT | {("ClusterRole", None, "horizontalpodautoscalers/status")}),
    (["nativeHpa=manage", "sharesNamespaces={a}", "dryRun=true"], set()),
    (["sharesNamespaces={a,b}"], DEFAULT | {("Role", namespace, "configmaps") for namespace in "ab"}),
    (["sharesNamespaces={a}", "controllers={hpa}"],
     {("Role", "ops", "leases"), *(("ClusterRole", None, resource)
                                   for resource in ("*/scale", "podautoscalers/status", "events"))}),
    (["watchNamespaces={a,b}"],
     {("Role", "ops", "leases"), *(("Role", namespace, resource) for namespace in "ab" for resource in WRITTEN)}),
    (["controllers={nodes}"], NODES | MACHINES),
    (["controllers={nodes}", "nodes.provisioningRequests=true"], NODES | MACHINES | REQUESTS),
    (["controllers={nodes}", "nodes.clusterApi.kubeconfigSecret.name=management"], NODES),
    (["controllers={nodes}", "nodes.provisioningRequests=true", "dryRun=true"], set()),
    (["controllers={load-aware}", "loadAware.insecure=true"],
     {("Role", "ops", "leases"), ("ClusterRole", None, "pods"), ("ClusterRole", None, "events")}),
    (["controllers={load-aware}", "loadAware.insecure=true", "dryRun=true"], set()),
])
def test_the_right_to_write_follows_the_values(sandbox, settings, writes):
    assert rendered_writes(sandbox, *settings) == writes


def test_of_the_prometheus_secret_only_the_named_keys_are_mounted_and_used(release):
    release.install({"controllers": ["hpa", "nodes"], "replicaCount": 0,
                     "nodes": {"clusterApi": {"kubeconfigSecret": {"name": "fleet"}}},
                     "prometheus": {"url": "https://127.0.0.1:9090", "namespaces": ["a", "*"],
                                    "secret": {"name": "reader", "keys": ["token"]}}})
    pod = release.pod_spec()
    assert {argument for argument in pod["containers"][0]["args"] if argument.startswith("--prometheus")} == {
        "--prometheus-url=https://127.0.0.1:9090", "--prometheus-namespaces=*",
        "--prometheus-bearer-token-file=/etc/bellows/prometheus/token"}
    assert {volume["secret"]["secretName"]: [item["key"] for item in volume["secret"]["items"]]
            for volume in pod["volumes"]} == {"fleet": ["value"], "reader": ["token"]}


PROMETHEUS = "prometheus.url=https://127.0.0.1,prometheus.secret"


@pytest.mark.parametrize("setting, complaint", [
    ("prometheus.url=127.0.0.1", "url"), ("prometheus.namespaces={a}", "needs prometheus.url"),
    ("prometheus.url=http://127.0.0.1,prometheus.secret.name=a,prometheus.secret.keys={token}", "needs an https"),
    (f"{PROMETHEUS}.name=a", "name and keys"), (f"{PROMETHEUS}.keys={{token}}", "name and keys"),
    (f"{PROMETHEUS}.keys={{password}}", "must be one of"),
    (f"{PROMETHEUS}.name=a,prometheus.secret.keys={{tls.crt}}", "tls.crt and tls.key"),
    ("dryrun=true", "dryrun"), ("image.tags=1", "tags"), ("nativeHpa=on", "nativeHpa"),
    ("controllers={hpa,vpa}", "controllers"), ("serviceAccount.create=false", "serviceAccount.name"),
    ("controllers={load-aware}", "loadAware.tlsSecret"), ("loadAware.tls=a", "tls"),
    ("controllers={load-aware},loadAware.insecure=true,loadAware.tlsSecret=a", "exactly one"),
    ("controllers={load-aware},loadAware.insecure=true,loadAware.port=8081", "probePort"),
    ("controllers={load-aware},loadAware.insecure=true,watchNamespaces={a}", "watchNamespaces"),
    ("controllers={nodes},watchNamespaces={a}", "watchNamespaces"), ("nodes.autoDiscovery={asg:x}", "autoDiscovery")])
def test_a_mistake_in_the_values_fails_the_install_and_is_named(sandbox, setting, complaint):
    with pytest.raises(SandboxError, match=complaint):
        sandbox.plane.helm("template", CHART, f"--set={setting}")
