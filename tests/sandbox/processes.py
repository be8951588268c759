"""Child processes and a scratch folder that do not outlive the sandbox."""
import itertools
import os
import random
import shutil
import signal
import socket
import subprocess
import tempfile
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path

from .errors import SandboxError
from .waiting import PATIENCE_SECONDS, wait_for

LOOPBACK = "127.0.0.1"
STOP_SIGNALS = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP)

# Below the kernel's ephemeral range, so that no outgoing connection takes a port before its server binds it.
_PORTS = itertools.cycle(random.sample(range(20000, 32000), 12000))


def free_port() -> int:
    while True:
        port = next(_PORTS)
        with socket.socket() as probe:
            try:
                probe.bind((LOOPBACK, port))
            except OSError:
                continue
        return port


def run(command: Sequence[str | Path], env: Mapping[str, str] | None = None, stdin: str = "") -> str:
    """Runs a command to its end and returns what it printed."""
    result = subprocess.run(command, env=env, input=stdin, capture_output=True, text=True)
    if result.returncode != 0:
        raise SandboxError(f"{Path(command[0]).name} failed: {result.stderr.strip() or result.stdout.strip()}")
    return result.stdout


@contextmanager
def stop_signals(handler: Callable[..., None] | signal.Handlers) -> Iterator[None]:
    previous = {number: signal.signal(number, handler) for number in STOP_SIGNALS}
    try:
        yield
    finally:
        for number, restored in previous.items():
            signal.signal(number, restored)


class Process:
    """A server whose output goes to a file."""

    def __init__(self, command: Sequence[str | Path], env: Mapping[str, str], log_file: Path) -> None:
        self._log_file = log_file
        # In its own session it is spared the terminal's Ctrl-C, and setpriv ends it even if we are killed outright.
        with log_file.open("wb") as output:
            self._child = subprocess.Popen(["setpriv", "--pdeathsig=KILL", *command], env=env, start_new_session=True,
                                           stdin=subprocess.DEVNULL, stdout=output, stderr=output)
        self.pid = self._child.pid

    def running(self) -> bool:
        return self._child.poll() is None

    def log(self) -> list[str]:
        return self._log_file.read_text(errors="replace").splitlines()

    def send(self, number: signal.Signals) -> None:
        self._child.send_signal(number)

    def exit_status(self) -> int:
        return self._child.wait(PATIENCE_SECONDS)

    def stop(self, number: signal.Signals = signal.SIGKILL) -> int:
        self.send(number)
        return self.exit_status()

    def wait_for(self, what: str, probe: Callable[[], object]) -> None:
        """Waits for a condition, but gives up at once, with the end of the log, if the process exits."""
        try:
            wait_for(what, lambda: not self.running() or probe(), 2 * PATIENCE_SECONDS)
            if not self.running():
                raise SandboxError(f"waited for {what}, but it exited with status {self.exit_status()}")
        except SandboxError as error:
            raise SandboxError("\n".join([str(error), *self.log()[-20:]])) from None


class Workspace:
    """A scratch folder, and the processes that work in it."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        # The user's own kubeconfig, proxies and caches stay out of the sandbox, and the sandbox out of them.
        self.env = {"PATH": os.environ["PATH"], "HOME": str(folder), "TMPDIR": str(folder)}
        self._processes: list[Process] = []
        self._serials = itertools.count()

    def write(self, name: str, text: str) -> Path:
        path = self._new_path(name)
        path.write_text(text)
        return path

    def start(self, command: Sequence[str | Path], env: Mapping[str, str] | None = None) -> Process:
        process = Process(command, {**self.env, **(env or {})}, self._new_path(f"{Path(command[0]).name}.log"))
        self._processes.append(process)
        return process

    def close(self) -> None:
        # A second Ctrl-C must not cut the cleaning short.
        with stop_signals(signal.SIG_IGN):
            for process in reversed(self._processes):
                process.stop()
            shutil.rmtree(self.folder)

    def _new_path(self, name: str) -> Path:
        return self.folder / f"{next(self._serials)}-{name}"


@contextmanager
def open_workspace() -> Iterator[Workspace]:
    """Inside, SIGTERM and SIGHUP unwind the stack as Ctrl-C does, so every way out cleans up."""
    with stop_signals(signal.default_int_handler):
        workspace = Workspace(Path(tempfile.mkdtemp(prefix="bellows-sandbox-")))
        try:
            yield workspace
        finally:
            workspace.close()
