"""What processes cost."""

from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

import psutil

from tidegate.sandbox.process import Process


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


def _cpu_seconds(process: Process) -> float:
    times = psutil.Process(process.pid).cpu_times()
    return times.user + times.system


def peak_megabytes(process: Process) -> float:
    status = Path(f"/proc/{process.pid}/status").read_text()
    kibibytes = int(status.partition("VmHWM:")[2].split()[0])
    return kibibytes * 1024 / 1e6
