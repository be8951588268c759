import json
from contextlib import ExitStack, closing

import pytest

from sandbox.api import LEASE, POD_AUTOSCALER
from sandbox.namespace import external_metric
from sandbox.processes import LOOPBACK, free_port
from sandbox.proxy import Proxy
from sandbox.release import Release
from sandbox.replica import Endpoint, Replica, bellows_binary

from ..support import FAST_HPA, create_scalable, define_scalable_kind
from .support import GADGET, kubeconfig

# No stall of the machine ends a term, unless a test asks for a short lease.
LONG_LEASE = ["--leader-elect-lease-duration=1h", "--leader-elect-renew-deadline=30m",
              "--leader-elect-retry-period=500ms"]


@pytest.fixture(scope="package")
def account(sandbox):
    """One release lends all these tests its rights, since Helm takes longer than most of them."""
    define_scalable_kind(sandbox.api, GADGET.name)
    release = Release(sandbox.plane, "faults")
    release.install({"replicaCount": 0})
    yield release
    release.uninstall()


@pytest.fixture
def token(account):
    return account.token(Release.NAME)


@pytest.fixture
def new_proxy(sandbox):
    with ExitStack() as proxies:
        yield lambda loopback=LOOPBACK: proxies.enter_context(closing(Proxy(sandbox.plane, loopback)))


@pytest.fixture
def proxy(new_proxy):
    return new_proxy()


@pytest.fixture
def launch(sandbox, ns, account, token, new_proxy):
    """Runs Bellows for the test's namespace. `cluster` and `user` are fields of its kubeconfig; `env` replaces that."""
    started = []

    def run(proxy, *flags, cluster=None, user=None, env=None):
        admin = Endpoint(free_port())
        config = kubeconfig({"server": proxy.url, "certificate-authority": str(sandbox.plane.certificate),
                             **(cluster or {})}, user or {"token": token})
        named = {flag.split("=")[0]: flag for flag in (
            "--controllers=hpa", f"--watch-namespaces={ns.name}", f"--namespace={account.namespace}",
            f"--admin-address={admin.address}", *FAST_HPA, *LONG_LEASE, *flags)}
        process = sandbox.plane.workspace.start(
            [bellows_binary(), "run", *named.values()],
            env or {"KUBECONFIG": str(sandbox.plane.workspace.write("kubeconfig", json.dumps(config)))})
        started.append((process, proxy))
        process.wait_for("the admin endpoint", lambda: admin.get("/leader"))
        return Replica(process, admin, admin, admin, "", sandbox.plane.audit, "")

    yield run
    for process, proxy in started:  # pytest shows this if the test has failed.
        process.stop()
        print(*process.log()[-30:], sep="\n")
        print(*(f"{each.arrived:.2f} {each.verb} {each.path} {each.status}" for each in proxy.seen()[-60:]), sep="\n")
    sandbox.api.delete(LEASE.path(account.namespace))


@pytest.fixture
def gadget(sandbox, ns, account):
    """Makes a target and its autoscaler, which wants a replica for each 10 of the external metric of the same name.

    No controller writes to a Gadget, so every conflict is the test's own.
    """
    def make(name, replicas=2, wanted=None, **spec):
        create_scalable(sandbox.api, GADGET, ns, name, replicas)
        ns.set_external(name, 10 * (wanted or replicas))
        ns.autoscale(POD_AUTOSCALER, name, external_metric(name), target=GADGET, **spec)

    return make
