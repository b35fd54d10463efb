"""What processes cost."""

import time
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path

import psutil

from tidegate.sandbox.errors import WaitTimeout
from tidegate.sandbox.process import Process

# Heartbeats and the resync stay under this share of a core.
QUIET_SHARE = 0.1
QUIET_SECONDS = 0.3


@dataclass(frozen=True)
class Usage:
    cpu_seconds: float
    peak_megabytes: float


class Meter:
    """Counts CPU from its creation. Peak resident memory is over each process's whole life."""

    def __init__(self, processes: Iterable[Process]) -> None:
        self._cpu_before = {process: _cpu_seconds(process) for process in processes}

    def read(self) -> dict[str, Usage]:
        return {
            process.name: Usage(_cpu_seconds(process) - before, peak_megabytes(process))
            for process, before in self._cpu_before.items()
        }

    def cpu_seconds(self) -> float:
        return sum(_cpu_seconds(process) - before for process, before in self._cpu_before.items())


def wait_until_quiet(processes: Sequence[Process], timeout: float = 600) -> None:
    """It asks them nothing, so it suits every contender and adds to nobody's CPU."""
    deadline = time.monotonic() + timeout
    while time.monotonic() < deadline:
        for process in processes:
            process.check()
        meter = Meter(processes)
        time.sleep(QUIET_SECONDS)
        # On a crowded machine a busy process gets little CPU, but is seen waiting for it.
        runnable = any(psutil.Process(process.pid).status() == psutil.STATUS_RUNNING for process in processes)
        if meter.cpu_seconds() < QUIET_SHARE * QUIET_SECONDS and not runnable:
            return
    raise WaitTimeout(f"{', '.join(process.name for process in processes)}: still busy after {timeout:g} s")


def _cpu_seconds(process: Process) -> float:
    times = psutil.Process(process.pid).cpu_times()
    return times.user + times.system


def peak_megabytes(process: Process) -> float:
    status = Path(f"/proc/{process.pid}/status").read_text()
    kibibytes = int(status.partition("VmHWM:")[2].split()[0])
    return kibibytes * 1024 / 1e6
