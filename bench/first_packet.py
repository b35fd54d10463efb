"""From creating a rule to its first answered packet, with few and with many rules present.

The clock starts just before the request to the API server. From then on the client sends a datagram every millisecond,
each as a new flow, and the clock stops at the first answer. Each rule is removed before the next is timed. A cold start
runs from starting the node's process on an empty kernel until the first and the last rule both answer.
"""

import ipaddress
import select
import socket
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from dataclasses import dataclass
from statistics import median

import click
from rich.console import Console

from bench.forwarders import PORT, Forwarder, Tidegate, add_all
from bench.report import table
from bench.usage import peak_megabytes
from tidegate.sandbox.errors import WaitTimeout
from tidegate.sandbox.network.host import Host
from tidegate.sandbox.network.lab import Lab
from tidegate.sandbox.stack import open_sandbox

FORWARDERS: list[type[Forwarder]] = [Tidegate]
VIPS = ipaddress.ip_network("198.18.0.0/15")
SOCKETS_IN_FLIGHT = 200
# Between two timed rules, so that the end of one's removal is not counted against the next.
PAUSE_SECONDS = 0.3


@dataclass(frozen=True)
class Series:
    rules: int
    seconds: list[float]
    cold_start_seconds: float
    peak_megabytes: float


@click.command("first-packet")
@click.option("--few", type=click.IntRange(1, 50_000), default=100, show_default=True, help="Rules present at first.")
@click.option("--many", type=click.IntRange(1, 50_000), default=5000, show_default=True, help="Rules present later.")
@click.option("--runs", type=click.IntRange(1, 1000), default=21, show_default=True, help="Timed rules at each size.")
@click.option("--tiny", is_flag=True, help="Only check that the benchmark runs: 2 and 20 rules, twice.")
def first_packet(few: int, many: int, runs: int, tiny: bool) -> None:
    """Time a new rule's first answered packet."""
    if tiny:
        few, many, runs = 2, 20, 2
    if many <= few:
        raise click.UsageError("--many must be more than --few")
    times = table("", "Rules", "Median", "Fastest", "Slowest", f"Ratio to {few:,}")
    costs = table("", "Rules", "Cold start", "Peak RSS on the node")
    for kind in FORWARDERS:
        results = _measure(kind, (few, many), runs)
        for series in results:
            spread = (f"{pick(series.seconds) * 1000:.1f} ms" for pick in (median, min, max))
            ratio = median(series.seconds) / median(results[0].seconds)
            row = (kind.name, f"{series.rules:,}")
            times.add_row(*row, *spread, f"{ratio:.2f}")
            costs.add_row(*row, f"{series.cold_start_seconds:.2f} s", f"{series.peak_megabytes:.0f} MB")
    Console(highlight=False).print(f"\n[bold]From a new rule to its first answer (runs: {runs})[/]", times, costs)


def _measure(kind: type[Forwarder], sizes: tuple[int, ...], runs: int) -> list[Series]:
    unused = map(str, VIPS.hosts())
    present: list[str] = []
    results = []
    with open_sandbox(controller_manager=False) as sandbox, Lab(sandbox.directory / "lab") as lab:
        lab.route_through(lab.nodes[0], str(VIPS))
        # Early datagrams would otherwise circle between the node and the router, at the cost of what is measured.
        lab.nodes[0].ip(f"route add blackhole {VIPS}")
        forwarder = kind(sandbox, lab)
        process = forwarder.start()
        for size in sizes:
            click.echo(f"{kind.name} with {size:,} rules", err=True)
            added = [next(unused) for _ in range(size - len(present))]
            add_all(forwarder, added)
            present += added
            forwarder.settle()
            seconds = [_time_one(forwarder, lab.client, next(unused)) for _ in range(runs)]
            memory = peak_megabytes(process)

            process.kill()
            forwarder.clear_kernel()
            started = time.perf_counter()
            process.start()
            answered = max(_first_answer(lab.client, vip, interval=0.02) for vip in (present[0], present[-1]))
            forwarder.settle()
            results.append(Series(size, seconds, answered - started, max(memory, peak_megabytes(process))))
    return results


def _time_one(forwarder: Forwarder, client: Host, vip: str) -> float:
    time.sleep(PAUSE_SECONDS)
    with ThreadPoolExecutor(1) as thread:
        started = time.perf_counter()
        adding = thread.submit(forwarder.add, vip)
        try:
            answered = _first_answer(client, vip, interval=0.001)
        finally:
            adding.result()
    forwarder.remove(vip)
    return answered - started


def _first_answer(client: Host, vip: str, *, interval: float, timeout: float = 120) -> float:
    """When it came. A new source port for each datagram keeps an earlier one's tracked flow from deciding its fate."""
    deadline = time.perf_counter() + timeout
    while time.perf_counter() < deadline:
        with ExitStack() as stack:
            waiting = []
            for _ in range(SOCKETS_IN_FLIGHT):
                waiting.append(stack.enter_context(client.socket(kind=socket.SOCK_DGRAM)))
                waiting[-1].sendto(b"?", (vip, PORT))
                if select.select(waiting, [], [], interval)[0]:
                    return time.perf_counter()
    raise WaitTimeout(f"{vip} gave no answer in {timeout:g} s")
