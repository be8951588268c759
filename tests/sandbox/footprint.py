"""What a process has taken from the machine, as the kernel counts it."""
import os
from dataclasses import dataclass
from pathlib import Path


@dataclass(frozen=True)
class Footprint:
    cpu_seconds: float
    resident_mib: float
    anonymous_mib: float  # Of that, what is not code, which the kernel can take back at any time.
    peak_mib: float
    threads: int
    descriptors: int


def footprint(pid: int) -> Footprint:
    folder = Path("/proc", str(pid))
    user, system = (folder / "stat").read_text().rpartition(")")[2].split()[11:13]
    status = dict(line.split(":", 1) for line in (folder / "status").read_text().splitlines())
    resident, anonymous, peak = (int(status[field].removesuffix("kB")) / 1024
                                 for field in ("VmRSS", "RssAnon", "VmHWM"))
    return Footprint(cpu_seconds=(int(user) + int(system)) / os.sysconf("SC_CLK_TCK"), resident_mib=resident,
                     anonymous_mib=anonymous, peak_mib=peak, threads=int(status["Threads"]),
                     descriptors=len(os.listdir(folder / "fd")))
