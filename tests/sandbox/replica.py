"""One running `bellows run`, seen from outside."""
import json
import os
from collections.abc import Callable
from contextlib import closing
from http.client import HTTPConnection
from pathlib import Path
from urllib.parse import urlencode

from .api import ApiError, Json
from .audit import AuditLog, Request
from .errors import SandboxError
from .processes import LOOPBACK, Process
from .waiting import PATIENCE_SECONDS, wait_for

ROOT = Path(__file__).resolve().parents[2]


def _built(variable: str, default: str, script: str) -> Path:
    path = Path(os.environ.get(variable) or ROOT / default).absolute()
    if not path.is_file():
        raise SandboxError(f"{path} does not exist; {script} makes it")
    return path


def bellows_binary() -> Path:
    return _built("BELLOWS_BINARY", "build/bellows", "scripts/build")


def example_binary() -> Path:
    """Bellows with the policy of examples/custom-policy."""
    return _built("BELLOWS_EXAMPLE_BINARY", "build/example/bellows-custom", "scripts/build-example")


class Endpoint:
    def __init__(self, port: int) -> None:
        self.address = f"{LOOPBACK}:{port}"

    def text(self, route: str, method: str = "GET", headers: dict[str, str] | None = None,
             body: str | None = None) -> str:
        with closing(HTTPConnection(self.address, timeout=PATIENCE_SECONDS)) as connection:
            connection.request(method, route, body, headers or {})
            response = connection.getresponse()
            answer = response.read().decode()
        if response.status != 200:
            raise ApiError(response.status, answer)
        return answer

    def status(self, route: str, method: str = "GET", headers: dict[str, str] | None = None) -> int:
        try:
            self.text(route, method, headers)
        except ApiError as error:
            return error.code
        return 200

    def post(self, route: str, body: Json) -> Json:
        answer: Json = json.loads(self.text(route, "POST", body=json.dumps(body)))
        return answer

    def get(self, route: str) -> Json:
        answer: Json = json.loads(self.text(route))
        return answer


class Replica:
    def __init__(self, process: Process, admin: Endpoint, probes: Endpoint, extender: Endpoint, pod: str,
                 audit: AuditLog, token_id: str) -> None:
        self.process = process
        self.admin = admin
        self.probes = probes
        self.extender = extender  # Only the load-aware controller listens there.
        self.pod = pod
        self._audit = audit
        self._token_id = token_id

    def wait_until_ready(self) -> None:
        self.process.wait_for("Bellows to be ready", lambda: self.probes.status("/readyz") == 200)

    def leading(self) -> bool:
        return bool(self.admin.get("/leader")["leading"])

    def decisions(self, **filters: str) -> list[Json]:
        """Newest first. The filters are kind, namespace and name."""
        return list(self.admin.get(f"/decisions?{urlencode(filters)}")["decisions"])

    def wait_for_decision(self, test: Callable[[Json], object], **filters: str) -> Json:
        return wait_for(f"a certain decision on {filters}", lambda: list(filter(test, self.decisions(**filters))))[0]

    def next_decisions(self, count: int, **filters: str) -> list[Json]:
        """Waits for decisions still to come, oldest first. This is how a test lets Bellows have its chance to act."""
        earlier = {decision["time"] for decision in self.decisions(**filters)}
        later: dict[str, Json] = {}

        def enough() -> bool:
            later.update({new["time"]: new for new in self.decisions(**filters) if new["time"] not in earlier})
            return len(later) >= count

        wait_for(f"{count} more decisions on {filters}", enough)
        return [later[time] for time in sorted(later)]

    def metric(self, series: str) -> float:
        """The series is written as /metrics writes it, with its labels. One that is not there is 0."""
        values = dict(line.rsplit(" ", 1) for line in self.probes.text("/metrics").splitlines() if " " in line)
        return float(values.get(series, 0))

    def requests(self) -> list[Request]:
        return self._audit.requests(self._token_id)

    def forbidden(self) -> list[Request]:
        return [request for request in self.requests() if request.code == 403]

    def writes(self) -> list[Request]:
        """Every write that it has tried, aside from those to its Lease."""
        return [request for request in self.requests() if request.is_write and request.resource != "leases"]
