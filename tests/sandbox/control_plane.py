"""Real etcd, kube-apiserver, kube-controller-manager and kube-scheduler."""
import json
import secrets
from pathlib import Path

from . import audit
from .api import NAMESPACE, Client, Json
from .binaries import binary
from .processes import LOOPBACK, Process, Workspace, free_port, run

FEATURE_GATES = "--feature-gates=HPAConfigurableTolerance=true"

# Not node-lifecycle-controller: the stand-in nodes send no heartbeats.
WORKLOAD_CONTROLLERS = ["deployment-controller", "replicaset-controller", "statefulset-controller",
                        "daemonset-controller", "disruption-controller", "garbage-collector-controller",
                        "namespace-controller", "clusterrole-aggregation-controller", "resourceclaim-controller"]


class ControlPlane:
    """Starts etcd and the API server at once, and the other components when asked."""

    def __init__(self, workspace: Workspace, *api_server_flags: str) -> None:
        self.workspace = workspace
        self.certificate, self.key = workspace.folder / "tls.crt", workspace.folder / "tls.key"
        self.audit = audit.AuditLog(workspace.write("audit.log", ""))
        self.port = free_port()
        run(["openssl", "req", "-x509", "-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:P-256", "-nodes", "-days", "30",
             "-subj", "/CN=sandbox", "-addext", f"subjectAltName=IP:{LOOPBACK},DNS:localhost",
             "-out", self.certificate, "-keyout", self.key])
        token = secrets.token_urlsafe()
        self.api = Client(self.port, self.certificate, token)
        self.admin_kubeconfig = self.kubeconfig(token)
        self._api_server_flags = [*self._flags(self._start_etcd(), token), *api_server_flags]
        self.start_api_server()

    def start_api_server(self) -> None:
        self.api_server = self.workspace.start([binary("kube-apiserver"), *self._api_server_flags])
        self.api_server.wait_for("kube-apiserver to be ready", lambda: self.api.text("GET", "/readyz") and all(
            self.api.get(NAMESPACE.path(name=name)) for name in ("default", "kube-system")))

    def start_workload_controllers(self) -> Process:
        return self._start_controllers(WORKLOAD_CONTROLLERS)

    def start_hpa_controller(self, *flags: str) -> Process:
        """The built-in HPA controller, in a kube-controller-manager of its own so that it can be stopped again."""
        return self._start_controllers(["horizontal-pod-autoscaler-controller"], *flags)

    def start_scheduler(self, settings: Json | None = None, metrics_port: int = 0) -> Process:
        """`settings` are more fields of its KubeSchedulerConfiguration. It serves /metrics only if given a port."""
        config = self.workspace.write("scheduler.json", json.dumps({
            "apiVersion": "kubescheduler.config.k8s.io/v1", "kind": "KubeSchedulerConfiguration",
            "leaderElection": {"leaderElect": False},
            "clientConnection": {"kubeconfig": str(self.admin_kubeconfig), "qps": 500, "burst": 1000},
            **(settings or {})}))
        return self.workspace.start([
            binary("kube-scheduler"), f"--config={config}", f"--bind-address={LOOPBACK}",
            f"--secure-port={metrics_port}", f"--tls-cert-file={self.certificate}",
            f"--tls-private-key-file={self.key}", "--authorization-always-allow-paths=/metrics"])

    def kubeconfig(self, token: str, port: int | None = None) -> Path:
        server = f"https://{LOOPBACK}:{port or self.port}"
        return self.workspace.write("kubeconfig", json.dumps({
            "apiVersion": "v1", "kind": "Config", "current-context": "sandbox",
            "contexts": [{"name": "sandbox", "context": {"cluster": "sandbox", "user": "sandbox"}}],
            "clusters": [{"name": "sandbox",
                          "cluster": {"server": server, "certificate-authority": str(self.certificate)}}],
            "users": [{"name": "sandbox", "user": {"token": token}}]}))

    def kubectl(self, *arguments: str | Path, stdin: str = "") -> str:
        return run([binary("kubectl"), *arguments], self._admin_env(), stdin)

    def helm(self, *arguments: str | Path, stdin: str = "") -> str:
        return run([binary("helm"), *arguments], self._admin_env(), stdin)

    def _admin_env(self) -> dict[str, str]:
        return {**self.workspace.env, "KUBECONFIG": str(self.admin_kubeconfig)}

    def _start_controllers(self, controllers: list[str], *flags: str) -> Process:
        return self.workspace.start([
            binary("kube-controller-manager"), f"--kubeconfig={self.admin_kubeconfig}", FEATURE_GATES,
            f"--controllers={','.join(controllers)}", "--leader-elect=false", "--secure-port=0",
            "--kube-api-qps=500", "--kube-api-burst=1000", *flags])

    def _start_etcd(self) -> str:
        url = f"http://{LOOPBACK}:{free_port()}"
        self.workspace.start([
            binary("etcd"), f"--data-dir={self.workspace.folder / 'etcd'}", "--unsafe-no-fsync",
            f"--listen-client-urls={url}", f"--advertise-client-urls={url}",
            f"--listen-peer-urls=http://{LOOPBACK}:{free_port()}"])
        return url

    def _flags(self, etcd_url: str, admin_token: str) -> list[str]:
        tokens = self.workspace.write("tokens.csv", f"{admin_token},admin,admin,system:masters\n")
        policy = self.workspace.write("audit-policy.json", json.dumps(audit.POLICY))
        return [
            f"--etcd-servers={etcd_url}", f"--bind-address={LOOPBACK}", f"--secure-port={self.port}", FEATURE_GATES,
            # Endpoints may not hold a loopback address, so the `kubernetes` Service gets none.
            f"--advertise-address={LOOPBACK}", "--endpoint-reconciler-type=none",
            "--service-cluster-ip-range=10.0.0.0/24",
            f"--tls-cert-file={self.certificate}", f"--tls-private-key-file={self.key}",
            f"--token-auth-file={tokens}", "--authorization-mode=RBAC", "--service-account-issuer=sandbox",
            f"--service-account-key-file={self.certificate}", f"--service-account-signing-key-file={self.key}",
            # Each waits for a controller that does not run here.
            "--disable-admission-plugins=ServiceAccount,TaintNodesByCondition",
            f"--audit-policy-file={policy}", f"--audit-log-path={self.audit.path}", "--audit-log-maxsize=10000"]
