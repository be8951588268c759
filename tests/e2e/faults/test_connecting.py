"""Finding the server, trusting it, and proving who is asking."""
import json
import shutil

import pytest

from sandbox.api import POD_AUTOSCALER
from sandbox.processes import LOOPBACK
from sandbox.proxy import anything, request
from sandbox.proxy_faults import hang_up, refuse
from sandbox.release import Release
from sandbox.waiting import wait_for

from .support import GADGET, about_lease, kubeconfig, wait_for_cache, wait_for_log


def bearing(token):
    return lambda exchange: exchange.headers.get("Authorization") == f"Bearer {token}"


def test_a_list_of_kubeconfigs_gives_the_first_user_whole_and_finds_the_authority_beside_its_file(
        sandbox, ns, proxy, token, launch, gadget, tmp_path):
    first, second = tmp_path / "a", tmp_path / "elsewhere" / "b"
    second.parent.mkdir()
    shutil.copy(sandbox.plane.certificate, second.parent / "ca.crt")
    first.write_text(json.dumps({**kubeconfig({}, {"token": token}), "clusters": []}))
    second.write_text(json.dumps(kubeconfig({"server": proxy.url, "certificate-authority": "ca.crt"},
                                            {"token": "of-b", "as": "somebody"})))
    gadget("web", wanted=4)
    launch(proxy, env={"KUBECONFIG": f"{first}::{tmp_path / 'missing'}:{second}"})

    ns.wait_for_replicas("web", 4, GADGET)
    assert all(bearing(token)(each) and "Impersonate-User" not in each.headers for each in proxy.seen())


# The certificate names neither address, so only tls-server-name can make it fit.
@pytest.mark.parametrize("loopback", ["127.0.0.2", "::1"])
def test_everything_works_under_a_path_prefix_and_another_server_name(ns, new_proxy, launch, gadget, loopback):
    def strip_prefix(exchange, forward):
        exchange.path = exchange.path.removeprefix("/clusters/one")
        return forward()

    try:
        proxy = new_proxy(loopback)
    except OSError:
        pytest.skip(f"this machine has no {loopback}")
    proxy.inject(lambda exchange: exchange.path.startswith("/clusters/one/api"), strip_prefix)
    strays = proxy.inject(anything, hang_up)
    gadget("web")
    bellows = launch(proxy, cluster={"server": f"{proxy.url}/clusters/one/", "tls-server-name": "localhost"})
    wait_for_cache(bellows, "live")

    ns.edit(POD_AUTOSCALER, "web", minReplicas=5)
    ns.wait_for_replicas("web", 5, GADGET)
    assert proxy.seen(request("GET", f"/apis/{GADGET.api_version}")) and strays == []
    assert {f"https://{each.headers['Host']}" for each in proxy.seen()} == {proxy.url}


@pytest.mark.parametrize("loopback, cluster", [("127.0.0.2", {}), (LOOPBACK, {"tls-server-name": "other.test"})],
                         ids=["address", "name"])
def test_a_trusted_certificate_for_another_name_is_sent_no_request(new_proxy, launch, loopback, cluster):
    proxy = new_proxy(loopback)
    bellows = launch(proxy, cluster=cluster)
    wait_for_log(bellows, "cannot reach", "mismatch")
    assert proxy.seen() == []
    assert bellows.admin.status("/readyz") == 503


def test_a_token_file_may_be_empty_for_a_while_and_its_new_token_follows_the_first_401(
        ns, account, proxy, token, launch, gadget, tmp_path):
    def mount(name, text):
        (tmp_path / name).write_text(text)
        (tmp_path / "next").symlink_to(name)
        (tmp_path / "next").replace(tmp_path / "token")

    mount("first", token)
    gadget("web")
    bellows = launch(proxy, user={"tokenFile": str(tmp_path / "token")})
    wait_for_cache(bellows, "live")

    mount("empty", "")
    proxy.inject(about_lease, refuse(401, "Unauthorized"), times=1)  # This has the file read again.
    wait_for_log(bellows, "is empty", "keeping the last good credential")
    ns.set_external("web", 30)
    ns.wait_for_replicas("web", 3, GADGET)
    assert proxy.seen(lambda each: not bearing(token)(each)) == []

    renewed = account.token(Release.NAME)
    mount("second", renewed + "\n")
    refused = proxy.inject(bearing(token), refuse(401, "Unauthorized"))
    ns.set_external("web", 40)
    ns.wait_for_replicas("web", 4, GADGET)
    assert proxy.seen(bearing(renewed))
    assert len({each.path for each in refused}) == len(refused)


def plugin(folder, script):
    path = folder / "get-token"
    path.write_text(f"#!/bin/sh\n{script}\n")
    path.chmod(0o755)
    return {"exec": {"apiVersion": "client.authentication.k8s.io/v1", "command": str(path), "interactiveMode": "Never"}}


def test_requests_that_are_refused_together_share_one_run_of_the_plugin(
        ns, account, proxy, token, launch, gadget, tmp_path):
    def issue(text):
        (tmp_path / "credential").write_text(json.dumps({
            "apiVersion": "client.authentication.k8s.io/v1", "kind": "ExecCredential", "status": {"token": text}}))

    names = [f"web-{index}" for index in range(8)]
    for name in names:
        gadget(name)
    issue(token)
    bellows = launch(proxy, user=plugin(tmp_path, f"cd '{tmp_path}' && echo run >>runs && cat credential"))
    wait_for("every autoscaler", lambda: {each["name"] for each in bellows.decisions()} == set(names))

    with proxy.holding(bearing(token), then=refuse(401, "Unauthorized")) as held:
        wait_for("requests to pile up", lambda: len(held) >= 8)
        issue(account.token(Release.NAME))
        proxy.inject(bearing(token), refuse(401, "Unauthorized"))
    ns.set_external(names[-1], 40)
    ns.wait_for_replicas(names[-1], 4, GADGET)
    assert (tmp_path / "runs").read_text().split() == ["run", "run"]


def test_a_plugin_that_prints_junk_is_named_and_not_quoted(proxy, launch, tmp_path):
    bellows = launch(proxy, user=plugin(tmp_path, "echo perhaps-a-secret"))
    wait_for_log(bellows, "exec plugin", "get-token")
    assert "perhaps-a-secret" not in str(bellows.process.log())
    assert proxy.seen() == []
