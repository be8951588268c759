"""What is done to the cluster and to Bellows, second by second."""
import itertools
import math
from collections import deque
from urllib.parse import urlencode

from sandbox.api import HPA
from sandbox.fleet import Fleet
from sandbox.metrics import Load
from sandbox.namespace import pod_spec
from sandbox.relay import Relay
from sandbox.replica import Replica

from .tenant import Tenant

TENANTS = 4
TENANT_EVERY, SWING_EVERY, CUT_EVERY, SCRAPE_EVERY = 15, 60, 47, 5  # Seconds.
REFUSALS_A_SECOND = 20
JOURNAL_SUBJECTS = 20_000  # DecisionLog::Limits.
USAGE = {"hot": Load(millicores=15_000, mebibytes=1024), "cool": Load(millicores=1000, mebibytes=1024)}


class Churn:
    def __init__(self, fleet: Fleet, bellows: Replica, relay: Relay) -> None:
        self._fleet = fleet
        self._bellows = bellows
        self._relay = relay
        self._tenants: deque[Tenant] = deque()
        self._pod_serials = itertools.count()
        # These take no real pod, so the extender's answers about them are known.
        for name in USAGE:
            fleet.sandbox.kubelets.add_node(name, {"cpu": "16", "memory": "64Gi", "pods": "110"},
                                            taints=[{"key": "soak", "effect": "NoSchedule"}])
        self._report_node_usage()

    def fill_journal(self) -> None:
        """A refused pod is one subject. A journal that filled during the run could not be told from a leak."""
        self._bellows.process.wait_for("the hot node to be refused", lambda: not self._ask("filter", ["hot"]))
        # Refusals are kept for a minute, by UID. With one each, they would leave free heap for a leak to hide in.
        for _ in range(JOURNAL_SUBJECTS):
            self._ask("filter", ["hot"], uid="filler")

    def step(self, second: int) -> None:
        if second % TENANT_EVERY == 0:
            self._tenants.append(Tenant(self._fleet.sandbox, second // TENANT_EVERY))
            if len(self._tenants) > TENANTS:
                self._tenants.popleft().leave()
        for tenant in self._tenants:
            tenant.set_demand(max(0.0, math.sin(2 * math.pi * second / SWING_EVERY)))
        self._report_node_usage()
        for _ in range(REFUSALS_A_SECOND):
            self._ask("filter", ["hot"])
        for verb in ("filter", "prioritize"):
            self._ask(verb, list(USAGE))
        if second % SCRAPE_EVERY == 0:
            self._scrape(self._tenants[0])
        if second % CUT_EVERY == CUT_EVERY - 1:
            self._relay.cut()

    def _report_node_usage(self) -> None:
        self._fleet.report_node_usage(Load(millicores=200, mebibytes=512), **USAGE)

    def _ask(self, verb: str, nodes: list[str], uid: str = "") -> bool:
        """Calls the extender about a new pod. True if the answer admits it to a node."""
        name = f"visitor-{next(self._pod_serials):07}"
        pod = {"metadata": {"namespace": "visitors", "name": name, "uid": uid or name}, "spec": pod_spec()}
        answer = self._bellows.extender.post(f"/{verb}", {"Pod": pod, "NodeNames": nodes})
        return verb == "filter" and bool(answer["NodeNames"])

    def _scrape(self, tenant: Tenant) -> None:
        subject = urlencode({"kind": HPA.name, "namespace": tenant.name, "name": tenant.web})
        for route in ("/", "/routes", "/healthz", "/readyz", "/leader", "/caches", "/autoscalers",
                      "/decisions?limit=200", f"/decisions?{subject}", f"/history?{subject}", "/no-such-route"):
            self._bellows.admin.status(route)
