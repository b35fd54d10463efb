"""Accepting rules: Tidegate beside a bare client and kopf.

All start from the same parked rules on the same API server, and take turns so that drift hits all alike. A wake runs
from just before the gateway is created until every rule is seen accepted. CPU covers that wake and the parking that
follows the gateway's deletion, until the contender is quiet, so it includes the echoes of its own writes. Single rules
are created one after another in a second namespace, which has a gateway. Those during a wake get a wake of their own,
so that they do not slow the timed one.
"""

import ipaddress
import time
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import AbstractContextManager
from dataclasses import dataclass
from itertools import islice

import click

from bench import controllers
from bench.figures import Beside, Figure, percentile
from bench.population import FIRST_VIP, NODE, add_gateways, create_all, is_served
from bench.results import publish
from bench.usage import Meter, Usage, wait_until_quiet
from bench.waking import Switch
from tidegate.sandbox import manifests
from tidegate.sandbox.client import Client
from tidegate.sandbox.errors import WaitTimeout
from tidegate.sandbox.process import Process
from tidegate.sandbox.stack import Sandbox, open_sandbox

NAMESPACE, FRESH = "bench", "fresh"
FRESH_VIPS = ipaddress.ip_network("10.128.0.0/19")
CONCURRENCIES = (8, 16, 64)
# Between two single rules, so that the echo of one's status is not counted against the next.
PAUSE_SECONDS = 0.01
OURS, FLOOR, KOPF = "Tidegate", "a bare client", "kopf"


@dataclass(frozen=True)
class Run:
    seconds: float
    usage: dict[str, Usage]
    singles: list[float]
    singles_during_wake: list[float]


@click.command()
@click.option("--rules", type=click.IntRange(1, 65535), default=2000, show_default=True, help="How many rules to wake.")
@click.option("--singles", type=click.IntRange(1, 5000), default=500, show_default=True, help="Single rules in a run.")
@click.option("--runs", type=click.IntRange(1), default=3, show_default=True, help="Timed runs of each contender.")
@click.option("--shared-vip", is_flag=True, help="Put all rules on one VIP, each on its own port.")
@click.option("--concurrency", type=click.IntRange(1), help="The peers' writes in flight. Default: the best of three.")
@click.option("--tiny", is_flag=True, help="Only check that the benchmark runs: 20 rules, once.")
def wake(rules: int, singles: int, runs: int, shared_vip: bool, concurrency: int | None, tiny: bool) -> None:
    """Time waking parked rules, and accepting one."""
    if tiny:
        rules, singles, runs, concurrency = 20, 3, 1, concurrency or 4
    results: dict[str, list[Run]] = {OURS: [], FLOOR: [], KOPF: []}
    # No controller manager: its garbage collector would watch every write, and add the same cost to all.
    with open_sandbox(controller_manager=False) as sandbox:
        _populate(sandbox, rules, shared_vip)
        for number in range(1, runs + 1):
            # Tidegate goes first: it parks the new rules, and the cold API server is its handicap.
            with controllers.tidegate(sandbox) as processes:
                results[OURS].append(_run(sandbox, processes, singles, disturb=True))
            concurrency = concurrency or min(CONCURRENCIES, key=lambda each: _try_floor(sandbox, each))
            with _floor(sandbox, concurrency) as processes:
                results[FLOOR].append(_run(sandbox, processes, singles))
            with controllers.peer(sandbox, "kopf_peer", concurrency) as processes:
                results[KOPF].append(_run(sandbox, processes, singles))
            times = ", ".join(f"{name} {its[-1].seconds:.2f} s" for name, its in results.items())
            click.echo(f"run {number}: {times}", err=True)
    woken = f"{rules:,} parked rules{' on one VIP' if shared_vip else ''}"
    publish(f"Accepting rules (the peers keep {concurrency} writes in flight)", *_figures(woken, results))


def _populate(sandbox: Sandbox, count: int, shared_vip: bool) -> None:
    places = ((FIRST_VIP, 1 + index) if shared_vip else (FIRST_VIP + index, 80) for index in range(count))
    rules = (manifests.network_rule(f"{vip}-{port}", NAMESPACE, str(vip), port) for vip, port in places)
    create_all(sandbox.cluster, map(manifests.namespace, (NAMESPACE, FRESH)))
    create_all(sandbox.cluster, rules)
    add_gateways(sandbox.cluster, [FRESH])


def _floor(sandbox: Sandbox, concurrency: int) -> AbstractContextManager[list[Process]]:
    return controllers.peer(sandbox, "floor", concurrency, NAMESPACE, FRESH, NODE)


def _try_floor(sandbox: Sandbox, concurrency: int) -> float:
    with _floor(sandbox, concurrency) as processes:
        switch = Switch(sandbox.cluster.api, [NAMESPACE], processes)
        started, ended = switch.wake()
        switch.park()
    click.echo(f"{FLOOR} with {concurrency} writes in flight: {ended - started:.2f} s", err=True)
    return ended - started


def _run(sandbox: Sandbox, processes: Sequence[Process], singles: int, *, disturb: bool = False) -> Run:
    """Leaves the rules parked, and the second namespace empty."""
    api = sandbox.cluster.api
    switch = Switch(api, [NAMESPACE], processes)
    switch.wait_until_parked()
    fresh = _fresh_rules(api)
    next(fresh)  # shows that the contender is watching, and warms it up
    wait_until_quiet(processes)

    meter = Meter(processes)
    started, ended = switch.wake()
    switch.park()
    usage = meter.read()
    alone = [accepted - created for created, accepted in islice(fresh, singles)]
    during = _during_wake(switch, fresh) if disturb else []
    api.delete_all("NetworkRule", FRESH)
    return Run(ended - started, usage, alone, during)


def _during_wake(switch: Switch, fresh: Iterator[tuple[float, float]]) -> list[float]:
    spans = []
    with ThreadPoolExecutor(1) as thread:
        waking = thread.submit(switch.wake)
        for span in fresh:
            spans.append(span)
            if switch.woken or waking.done():
                break
    started, ended = waking.result()
    switch.park()
    # A tiny wake can fit between two rules.
    overlapping = [span for span in spans if span[1] > started and span[0] < ended] or spans[-1:]
    return [accepted - created for created, accepted in overlapping]


def _fresh_rules(api: Client) -> Iterator[tuple[float, float]]:
    """Creates a rule at each step, and gives the times before that and of its acceptance."""
    path = api.path("NetworkRule", None, FRESH)
    version = api.request("GET", path)["metadata"]["resourceVersion"]
    with api.open_stream(f"{path}?watch=true&resourceVersion={version}", timeout=120) as events:
        for vip in map(str, FRESH_VIPS.hosts()):
            time.sleep(PAUSE_SECONDS)
            created = time.perf_counter()
            api.create(manifests.network_rule(vip, FRESH, vip))
            rules = (event["object"] for event in events)
            if not any(rule["metadata"].get("name") == vip and is_served(rule) for rule in rules):
                raise WaitTimeout(f"the watch ended before rule {vip} was accepted")
            yield created, time.perf_counter()


def _figures(woken: str, results: dict[str, list[Run]]) -> Iterator[Figure]:
    def of(read: Callable[[Run], float]) -> list[list[float]]:
        return [[read(run) for run in results[name]] for name in (OURS, FLOOR, KOPF)]

    wakes, floor, kopf = of(lambda run: run.seconds)
    yield Figure(f"Wake {woken}", "s", wakes, [Beside(FLOOR, floor, at_most=1.3), Beside(KOPF, kopf)])
    ours, floor, kopf = of(lambda run: sum(each.cpu_seconds for each in run.usage.values()))
    beside = [Beside(KOPF, kopf, at_most=0.5), Beside(FLOOR, floor)]
    yield Figure("CPU to park and wake them, all roles and NATS", "s", ours, beside)
    for process in results[OURS][0].usage:
        yield Figure(f"Of that, {process}", "s", [run.usage[process].cpu_seconds for run in results[OURS]])
    ours, _, kopf = of(lambda run: sum(each.peak_megabytes for each in run.usage.values()))
    yield Figure("Peak RSS, all roles and NATS", "MB", ours, [Beside(KOPF, kopf)])
    ours, floor, kopf = of(lambda run: percentile(run.singles, 50))
    yield Figure("One rule accepted, p50", "s", ours, [Beside(KOPF, kopf), Beside(FLOOR, floor)])
    ours, floor, kopf = of(lambda run: percentile(run.singles, 99))
    beside = [Beside(KOPF, kopf, at_most=0.5), Beside(FLOOR, floor, at_most=1.3)]
    yield Figure("One rule accepted, p99", "s", ours, beside, either=True)
    ours = [percentile(run.singles_during_wake, 99) for run in results[OURS]]
    beside = [Beside("the wake", wakes, at_most=0.05)]
    yield Figure("A fresh rule in another namespace during the wake, p99", "s", ours, beside)
