import itertools

import pytest

from sandbox.api import HPA, POD_AUTOSCALER, REPLICA_POOL, VIRTUAL_REPLICA_SET
from sandbox.cluster import open_sandbox
from sandbox.namespace import Namespace
from sandbox.release import CHART, Release

from .support import FAST_HPA

SERIALS = itertools.count()


@pytest.fixture(scope="session")
def sandbox():
    with open_sandbox() as opened:
        opened.plane.kubectl("apply", "--server-side", "-f", CHART / "crds")
        opened.plane.kubectl("wait", "--for=condition=Established", "-f", CHART / "crds")
        yield opened


@pytest.fixture
def new_namespace(sandbox):
    made = []

    def make():
        made.append(Namespace(sandbox, f"test-{next(SERIALS)}"))
        return made[-1]

    yield make
    # Deleting a namespace takes seconds, and only what Bellows acts on could disturb a later test.
    for namespace in made:
        for kind in (HPA, POD_AUTOSCALER, REPLICA_POOL, VIRTUAL_REPLICA_SET):
            namespace.delete(kind)


@pytest.fixture
def ns(new_namespace):
    return new_namespace()


@pytest.fixture
def release(sandbox, ns):
    installed = Release(sandbox.plane, ns.name)
    yield installed
    installed.stop()
    for index, replica in enumerate(installed.replicas):  # pytest shows this if the test has failed.
        print(f"Log of replica {index}:", *replica.process.log()[-40:], sep="\n")


@pytest.fixture
def install(release, ns):
    """Installs the chart for the test's namespace alone, with short timers, more flags, and other values."""
    def run(*flags, **values):
        named = {flag.split("=")[0]: flag for flag in (*FAST_HPA, *flags)}
        release.install({"watchNamespaces": [ns.name], "extraArgs": list(named.values()), **values})
        return release

    return run


@pytest.fixture
def built_in_hpa(sandbox):
    """Starts kube-controller-manager's HPA controller, for this test only."""
    started = []
    yield lambda: started.append(sandbox.plane.start_hpa_controller(*FAST_HPA))
    for process in started:
        process.stop()
