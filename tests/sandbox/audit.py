"""The API server's own record of who asked for what, and how it answered."""
import json
from dataclasses import dataclass
from pathlib import Path

from .api import Json

POLICY = {"apiVersion": "audit.k8s.io/v1", "kind": "Policy", "omitStages": ["RequestReceived"],
          "rules": [{"level": "Metadata", "userGroups": ["system:serviceaccounts"]}]}


@dataclass(frozen=True)
class Request:
    token_id: str  # Tells apart the replicas that share a ServiceAccount.
    verb: str
    group: str
    resource: str  # With its subresource, as in deployments/scale. Empty for discovery.
    namespace: str
    name: str
    code: int

    @property
    def is_write(self) -> bool:
        return self.verb not in ("get", "list", "watch")

    @staticmethod
    def parse(record: Json) -> "Request":
        target = record.get("objectRef", {})
        credential = record["user"]["extra"]["authentication.kubernetes.io/credential-id"][0]
        return Request(token_id=credential.removeprefix("JTI="), verb=record["verb"], group=target.get("apiGroup", ""),
                       resource="/".join(target[key] for key in ("resource", "subresource") if key in target),
                       namespace=target.get("namespace", ""), name=target.get("name", ""),
                       code=record.get("responseStatus", {}).get("code", 0))


class AuditLog:
    """Requests by ServiceAccounts. One appears when it has been answered or abandoned; a watch, also when it starts."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self._offset = 0
        self._requests: list[Request] = []

    def requests(self, token_id: str) -> list[Request]:
        with self.path.open("rb") as log:
            log.seek(self._offset)
            for line in log:
                if not line.endswith(b"\n"):
                    break
                self._offset += len(line)
                self._requests.append(Request.parse(json.loads(line)))
        return [request for request in self._requests if request.token_id == token_id]
