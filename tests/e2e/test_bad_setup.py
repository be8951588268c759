"""A mistake in setting Bellows up gives one line that names the cause."""
import signal

import pytest

from sandbox.api import POD_AUTOSCALER, ROLE
from sandbox.namespace import external_metric
from sandbox.processes import LOOPBACK, free_port
from sandbox.replica import Endpoint, bellows_binary
from sandbox.waiting import wait_for


@pytest.fixture
def launch(sandbox):
    started = []

    def run(kubeconfig, *flags):
        admin = Endpoint(free_port())
        started.append(sandbox.plane.workspace.start([
            bellows_binary(), "run", "--controllers=hpa", f"--kubeconfig={kubeconfig}",
            f"--admin-address={admin.address}", *flags]))
        return started[-1], admin

    yield run
    for process in started:
        process.stop()
        print(*process.log()[-40:], sep="\n")


def lines_with(process, *words):
    return [line for line in process.log() if all(word in line.lower() for word in words)]


def failed_requests(admin, code):
    return sum(float(line.split()[-1]) for line in admin.text("/metrics").splitlines()
               if line.startswith("rest_client_requests_total{") and f'code="{code}"' in line)


def test_an_unknown_flag_is_named_and_exits_2(sandbox, launch):
    process, _ = launch(sandbox.plane.admin_kubeconfig, "--no-such-flag=1")
    assert process.exit_status() == 2
    [line] = process.log()
    assert "--no-such-flag" in line


@pytest.mark.parametrize("text, cause", [
    pytest.param("clusters: [unclosed\n", "line", id="not-yaml"),
    pytest.param("apiVersion: v1\nkind: Config\ncurrent-context: gone\n", "gone", id="no-such-context")])
def test_a_broken_kubeconfig_is_named_and_exits_2(sandbox, launch, text, cause):
    process, _ = launch(sandbox.plane.workspace.write("kubeconfig", text))
    assert process.exit_status() == 2
    [line] = process.log()
    assert "kubeconfig" in line and cause in line


def test_an_unreachable_server_is_reported_once_and_tried_again(sandbox, launch):
    closed_port = free_port()
    process, admin = launch(sandbox.plane.kubeconfig("unused", closed_port))
    wait_for("a complaint", lambda: lines_with(process, "refused"))
    tried = wait_for("failed requests to be counted", lambda: failed_requests(admin, "<error>"))
    wait_for("more tries", lambda: failed_requests(admin, "<error>") >= tried + 5)

    [line] = lines_with(process, "refused")
    assert f"{LOOPBACK}:{closed_port}" in line
    assert (admin.status("/healthz"), admin.status("/readyz")) == (200, 503)
    assert process.stop(signal.SIGTERM) == 0


def test_a_missing_right_is_reported_once_and_work_starts_when_it_is_granted(sandbox, ns, install):
    ns.deploy("web", 2)
    ns.set_external("queue", 40)
    ns.autoscale(POD_AUTOSCALER, "web", external_metric("queue"))
    release = install()
    role = ROLE.path(ns.name, f"{release.NAME}.{ns.name}")
    granted = sandbox.api.get(role)["rules"]
    sandbox.api.patch(role, {"rules": [{**rule, "verbs": ["watch"]} if rule["resources"] == ["pods"]
                                       and rule["apiGroups"] == [""] else rule for rule in granted]})
    bellows = release.launch()
    wait_for("Bellows to be refused again and again", lambda: len(bellows.forbidden()) >= 3)

    assert {(request.verb, request.resource) for request in bellows.forbidden()} == {("list", "pods")}
    [line] = lines_with(bellows.process, "forbidden")
    assert "list" in line and "pods" in line
    assert bellows.probes.status("/readyz") == 503

    sandbox.api.patch(role, {"rules": granted})
    ns.wait_for_replicas("web", 4)
