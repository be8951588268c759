"""Installs the control plane's programs from their makers' releases, for machines without micromamba."""
import hashlib
import io
import platform
import tarfile
import urllib.request
from dataclasses import dataclass
from pathlib import Path

from .errors import SandboxError

KUBERNETES, ETCD, HELM = "v1.34.3", "v3.6.4", "v3.19.0"


@dataclass(frozen=True)
class Download:
    name: str
    url: str
    checksums_url: str
    member: str | None = None  # The program's path, if the download is an archive.


def _downloads(arch: str) -> list[Download]:
    kubernetes = f"https://dl.k8s.io/release/{KUBERNETES}/bin/linux/{arch}"
    etcd, etcd_folder = f"https://github.com/etcd-io/etcd/releases/download/{ETCD}", f"etcd-{ETCD}-linux-{arch}"
    helm = f"https://get.helm.sh/helm-{HELM}-linux-{arch}.tar.gz"
    return [Download("etcd", f"{etcd}/{etcd_folder}.tar.gz", f"{etcd}/SHA256SUMS", f"{etcd_folder}/etcd"),
            Download("helm", helm, f"{helm}.sha256sum", f"linux-{arch}/helm"),
            *(Download(name, f"{kubernetes}/{name}", f"{kubernetes}/{name}.sha256")
              for name in ("kubectl", "kube-apiserver", "kube-controller-manager", "kube-scheduler"))]


def _read(url: str) -> bytes:
    try:
        with urllib.request.urlopen(url, timeout=60) as response:
            return bytes(response.read())
    except OSError as error:
        raise SandboxError(f"cannot download {url}: {error}; install micromamba, or set KUBEBUILDER_ASSETS") from None


def fetch(download: Download, folder: Path) -> None:
    content = _read(download.url)
    if hashlib.sha256(content).hexdigest() not in _read(download.checksums_url).decode().split():
        raise SandboxError(f"{download.url} does not match its published checksum")
    if download.member:
        with tarfile.open(fileobj=io.BytesIO(content)) as archive:
            program = archive.extractfile(download.member)
            assert program, f"{download.member} is not a file"
            content = program.read()
    (folder / download.name).write_bytes(content)
    (folder / download.name).chmod(0o755)


def install(folder: Path) -> None:
    machine = platform.machine()
    folder.mkdir(parents=True)
    for download in _downloads({"x86_64": "amd64", "aarch64": "arm64"}.get(machine, machine)):
        fetch(download, folder)
