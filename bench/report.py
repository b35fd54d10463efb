"""Prints runs of several contenders side by side."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from statistics import median

from rich import box
from rich.console import Console
from rich.table import Table

from bench.usage import Usage


@dataclass(frozen=True)
class Run:
    seconds: float
    usage: Mapping[str, Usage]


def print_comparison(title: str, runs: Mapping[str, Sequence[Run]], *, baseline: str) -> None:
    times = table("", "Median", "Fastest", "Slowest", f"Ratio to {baseline}")
    costs = table("", "Process", "CPU, median", "Peak RSS")
    baseline_seconds = median(run.seconds for run in runs[baseline])
    for contender, its_runs in runs.items():
        seconds = [run.seconds for run in its_runs]
        spread = (f"{each:.3f} s" for each in (median(seconds), min(seconds), max(seconds)))
        times.add_row(contender, *spread, f"{median(seconds) / baseline_seconds:.2f}")
        for process in its_runs[0].usage:
            cpu = median(run.usage[process].cpu_seconds for run in its_runs)
            memory = max(run.usage[process].peak_megabytes for run in its_runs)
            costs.add_row(contender, process, f"{cpu:.2f} s", f"{memory:.0f} MB")
    Console(highlight=False).print(f"\n[bold]{title}[/]", times, costs)


def table(label: str, *columns: str) -> Table:
    table = Table(label, box=box.SIMPLE_HEAD)
    for column in columns:
        table.add_column(column, justify="right")
    return table
