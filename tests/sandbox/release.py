"""Installs the chart, and runs Bellows as the chart's pods would."""
import base64
import json
from pathlib import Path

from .api import DEPLOYMENT, SECRET, SERVICE_ACCOUNT, Json
from .control_plane import ControlPlane
from .processes import free_port
from .replica import ROOT, Endpoint, Replica, bellows_binary

CHART = ROOT / "charts" / "bellows"


def _token_id(token: str) -> str:
    return str(json.loads(base64.urlsafe_b64decode(token.split(".")[1] + "=="))["jti"])


def _environment(container: Json, namespace: str) -> dict[str, str]:
    fields = {"metadata.namespace": namespace}
    return {each["name"]: each["value"] if "value" in each else fields[each["valueFrom"]["fieldRef"]["fieldPath"]]
            for each in container["env"]}


def _expand(argument: str, env: dict[str, str]) -> str:
    for name, value in env.items():
        argument = argument.replace(f"$({name})", value)
    return argument


class Release:
    NAME = "bellows"

    def __init__(self, plane: ControlPlane, namespace: str) -> None:
        self._plane = plane
        self.namespace = namespace
        self.replicas: list[Replica] = []

    def install(self, values: Json, chart: Path = CHART) -> str:
        """Installs or upgrades, and returns what Helm printed."""
        return self._plane.helm("upgrade", "--install", self.NAME, chart, "--namespace", self.namespace,
                                "--create-namespace", "--values=-", stdin=json.dumps(values))

    def uninstall(self) -> None:
        self.stop()
        self._plane.helm("uninstall", self.NAME, "--namespace", self.namespace)

    def pod_spec(self) -> Json:
        return dict(self._plane.api.get(DEPLOYMENT.path(self.namespace, self.NAME))["spec"]["template"]["spec"])

    def launch(self, binary: Path | None = None) -> Replica:
        """Starts one replica with the Deployment's arguments, environment and ServiceAccount.

        Only what a pod gets from its kubelet differs: the token is in a kubeconfig, mounted files are in the
        workspace, and the ports are on loopback.
        """
        pod = self.pod_spec()
        container = pod["containers"][0]
        env = _environment(container, self.namespace)
        token = self._token(pod["serviceAccountName"])
        admin, probes = Endpoint(free_port()), Endpoint(free_port())
        arguments = [f"--probe-address={probes.address}" if argument.startswith("--probe-address=")
                     else _expand(argument, env) for argument in container["args"]]
        for mounted, file in self._secret_files(pod).items():
            arguments = [argument.replace(mounted, str(file)) for argument in arguments]
        process = self._plane.workspace.start([binary or bellows_binary(), *arguments,
                                               f"--admin-address={admin.address}",
                                               f"--kubeconfig={self._plane.kubeconfig(token)}"], env)
        self.replicas.append(Replica(process, admin, probes, self._plane.audit, _token_id(token)))
        return self.replicas[-1]

    def start(self, binary: Path | None = None) -> Replica:
        replica = self.launch(binary)
        replica.wait_until_ready()
        return replica

    def stop(self) -> None:
        for replica in self.replicas:
            replica.process.stop()

    def _secret_files(self, pod: Json) -> dict[str, Path]:
        """By the path at which the container would find each."""
        sources = {volume["name"]: volume["secret"] for volume in pod.get("volumes", [])}
        files = {}
        for mount in pod["containers"][0].get("volumeMounts", []):
            source = sources[mount["name"]]
            data = self._plane.api.get(SECRET.path(self.namespace, source["secretName"]))["data"]
            for item in source["items"]:
                text = base64.b64decode(data[item["key"]]).decode()
                files[f"{mount['mountPath']}/{item['path']}"] = self._plane.workspace.write(item["path"], text)
        return files

    def _token(self, account: str) -> str:
        a_month = 30 * 24 * 3600  # A demo may be kept running.
        request = self._plane.api.request("POST", f"{SERVICE_ACCOUNT.path(self.namespace, account)}/token",
                                          {"spec": {"expirationSeconds": a_month}})
        return str(request["status"]["token"])
