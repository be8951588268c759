import hashlib
import os
import signal
import subprocess
import sys
import tarfile
from pathlib import Path

import pytest

from sandbox import binaries, downloads
from sandbox.errors import SandboxError
from sandbox.labels import Selector
from sandbox.replica import ROOT


@pytest.mark.parametrize("selector, matches", [
    ("", True), ("app=web", True), ("app==web", True), ("app=db", False), ("app!=db", True), ("absent!=x", True),
    ("app", True), ("absent", False), ("!app", False), ("!absent", True), ("app in (db, web)", True),
    ("app notin (db,web)", False), ("absent notin (x)", True), ("app in (db,web),example.com/tier=front", True),
    ("app=web,example.com/tier=back", False)])
def test_selectors_match_as_in_kubernetes(selector, matches):
    assert Selector(selector).matches({"app": "web", "example.com/tier": "front"}) == matches


def test_a_malformed_selector_is_refused():
    with pytest.raises(ValueError, match="app in web"):
        Selector("app in web")


def test_a_program_of_another_version_is_passed_over(tmp_path, monkeypatch):
    for variable, version in (("KUBEBUILDER_ASSETS", "1.30.0"), ("PATH", f"{binaries.KUBERNETES}.1")):
        program = tmp_path / variable / "kube-apiserver"
        program.parent.mkdir()
        program.write_text(f"#!/bin/sh\necho Kubernetes v{version}\n")
        program.chmod(0o755)
        monkeypatch.setenv(variable, str(program.parent))
    assert binaries.find("kube-apiserver") == tmp_path / "PATH/kube-apiserver"


def test_a_download_is_unpacked_only_if_its_checksum_matches(tmp_path):
    archive, sums = tmp_path / "tool.tar.gz", tmp_path / "SHA256SUMS"
    with tarfile.open(archive, "w:gz") as packed:
        packed.add(__file__, "linux/tool")
    download = downloads.Download("tool", archive.as_uri(), sums.as_uri(), "linux/tool")

    sums.write_text(f"{'0' * 64}  tool.tar.gz\n")
    with pytest.raises(SandboxError, match="checksum"):
        downloads.fetch(download, tmp_path)
    assert not (tmp_path / "tool").exists()

    sums.write_text(f"{hashlib.sha256(archive.read_bytes()).hexdigest()}  tool.tar.gz\n")
    downloads.fetch(download, tmp_path)
    assert (tmp_path / "tool").read_bytes() == Path(__file__).read_bytes()


HOLD_A_WORKSPACE = """
import sys
from sandbox.processes import open_workspace
with open_workspace() as workspace:
    workspace.start(["sleep", "300"])
    print("started", flush=True)
    sys.stdin.read()
"""


@pytest.mark.parametrize("stop", [None, signal.SIGINT, signal.SIGTERM, signal.SIGHUP])
def test_nothing_outlives_a_workspace(tmp_path, stop):
    with subprocess.Popen([sys.executable, "-c", HOLD_A_WORKSPACE], stdin=subprocess.PIPE, stdout=subprocess.PIPE,
                          env={**os.environ, "TMPDIR": str(tmp_path), "PYTHONPATH": str(ROOT / "tests")}) as owner:
        assert owner.stdout.readline() == b"started\n"
        child = int(Path(f"/proc/{owner.pid}/task/{owner.pid}/children").read_text())
        assert list(tmp_path.iterdir())
        if stop:
            owner.send_signal(stop)
        else:
            owner.stdin.close()
        owner.wait(60)
    assert not Path(f"/proc/{child}").exists()
    assert not list(tmp_path.iterdir())
