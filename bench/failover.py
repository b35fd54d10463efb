"""How long work waits when one of two replicas of a role ends.

The signal comes in the middle of a series of new rules, so the replica has some in hand. The clock runs from the signal
until all of the series are accepted. Of the watchers and the routers, the active one gets the signal.
"""

import ipaddress
import os
import signal
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor

import click

from bench.figures import Figure
from bench.observer import Observer
from bench.results import publish
from tidegate.sandbox import manifests
from tidegate.sandbox.errors import WaitTimeout
from tidegate.sandbox.process import Process
from tidegate.sandbox.roles import PIPELINE
from tidegate.sandbox.stack import Sandbox, open_sandbox

PRESENT, FRESH = "present", "fresh"
SERIES = 20
TARGET_SECONDS = {signal.SIGKILL: 5, signal.SIGTERM: 1}


@click.command()
@click.option(
    "--rules",
    type=click.IntRange(0),
    multiple=True,
    default=(0, 5000),
    show_default=True,
    help="How many rules are present already. Can be repeated.",
)
@click.option("--runs", type=click.IntRange(1), default=3, show_default=True, help="Runs for each role and signal.")
@click.option("--tiny", is_flag=True, help="Only check that the benchmark runs: 5 rules, once.")
def failover(rules: tuple[int, ...], runs: int, tiny: bool) -> None:
    """Time fresh work after SIGKILL and SIGTERM of each role."""
    if tiny:
        rules, runs = (5,), 1
    figures = []
    vips = map(str, ipaddress.ip_network("10.0.0.0/8").hosts())
    with open_sandbox(controller_manager=False) as sandbox:
        for namespace in (PRESENT, FRESH):
            sandbox.cluster.api.create(manifests.namespace(namespace))
            sandbox.cluster.api.create(manifests.network_gateway("node-1", namespace))
        for role in PIPELINE * 2:
            sandbox.roles.start(role)
        present = 0
        for count in sorted(rules):
            _add_rules(sandbox, [next(vips) for _ in range(count - present)])
            present = count
            for role in PIPELINE:
                for number, target in TARGET_SECONDS.items():
                    seconds = [_run(sandbox, role, number, vips) for _ in range(runs)]
                    measure = f"{number.name} to the {role}, {count:,} rules present"
                    figures.append(Figure(measure, "s", seconds, limit=target))
    publish("From a signal until fresh work is done", *figures)


def _add_rules(sandbox: Sandbox, vips: list[str]) -> None:
    with ThreadPoolExecutor(8) as threads:
        list(threads.map(sandbox.cluster.api.create, (manifests.network_rule(vip, PRESENT, vip) for vip in vips)))
    Observer(sandbox.cluster.api, PRESENT, manifests.is_accepted).wait(sandbox.check)


def _run(sandbox: Sandbox, role: str, number: signal.Signals, vips: Iterator[str]) -> float:
    api, victim = sandbox.cluster.api, _settled_replica(sandbox, role)
    series = [next(vips) for _ in range(SERIES)]
    observer = Observer(api, FRESH, manifests.is_accepted)
    observer.pending.update(series)
    for index, vip in enumerate(series):
        if index == SERIES // 2:
            started = time.perf_counter()
            os.kill(victim.pid, number)
        api.create(manifests.network_rule(vip, FRESH, vip))
    observer.wait(sandbox.nats.check, 60)
    seconds = time.perf_counter() - started
    victim.wait()
    victim.start()
    api.delete_all("NetworkRule", FRESH)
    return seconds


def _settled_replica(sandbox: Sandbox, role: str) -> Process:
    """An active one, once every replica has caught up and there is no work."""
    processes, deadline = {each.pid: each for each in sandbox.roles.processes}, time.monotonic() + 600
    while time.monotonic() < deadline:
        members = sandbox.roles.wait_until_idle(600)["roles"]
        if {member["pid"] for member in members if member["ready"]} == processes.keys():
            return next(processes[member["pid"]] for member in members if member["role"] == role and member["active"])
    raise WaitTimeout("the replicas have not all become ready")
