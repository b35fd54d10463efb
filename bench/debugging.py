"""The debugging commands: replay beside the live burst that it replays, and each command on a long log.

A command's time is its whole process's, start included. The long log is the burst's, followed by made-up events of
further rules, with a decision for every tenth. Those decisions all differ when replayed, and are printed.
"""

import os
import select
import subprocess
import time
from collections.abc import Iterator
from datetime import UTC, datetime
from pathlib import Path
from typing import NamedTuple

import click
import psutil

from bench import long_log
from bench.figures import Beside, Figure
from bench.population import FIRST_VIP, create_all
from bench.results import publish
from bench.waking import Switch
from tidegate.inspection.live import LiveHistory
from tidegate.inspection.replay import Scope, Tally
from tidegate.inspection.rerun import rerun
from tidegate.runtime.loading import load
from tidegate.sandbox import manifests
from tidegate.sandbox.errors import SandboxError
from tidegate.sandbox.roles import Roles
from tidegate.sandbox.spawn import isolated_environment
from tidegate.sandbox.stack import Sandbox, open_sandbox
from tidegate.settings import Settings

NAMESPACE = "bench"


class Cost(NamedTuple):
    seconds: float
    peak_megabytes: float


@click.command()
@click.option("--rules", type=click.IntRange(1, 65535), default=2000, show_default=True, help="Rules in the burst.")
@click.option("--events", type=click.IntRange(1000), default=1_000_000, show_default=True, help="The log's length.")
@click.option("--runs", type=click.IntRange(1), default=3, show_default=True, help="Runs of each command.")
@click.option("--tiny", is_flag=True, help="Only check that the benchmark runs: 20 rules and 2,000 events, once.")
def debugging(rules: int, events: int, runs: int, tiny: bool) -> None:
    """Time replay and `why`, and weigh the commands that read the whole log."""
    if tiny:
        rules, events, runs = 20, 2000, 1
    with open_sandbox(controller_manager=False) as sandbox:
        figures = list(_replay_a_burst(sandbox, rules, runs))
        for process in sandbox.cluster.processes:
            process.kill()
        figures += _read_a_long_log(sandbox, rules, events, runs)
    publish("Debugging", *figures)


def _replay_a_burst(sandbox: Sandbox, rules: int, runs: int) -> Iterator[Figure]:
    roles, workers = sandbox.roles, load(["rules"])
    create_all(sandbox.cluster, [manifests.namespace(NAMESPACE)])
    create_all(
        sandbox.cluster, (manifests.network_rule(f"rule-{n}", NAMESPACE, str(FIRST_VIP + n)) for n in range(rules))
    )
    roles.configure(resync=0)
    roles.start_pipeline()
    switch = Switch(sandbox.cluster.api, [NAMESPACE], roles.processes)
    switch.wait_until_parked()
    roles.wait_until_idle(600)
    since, wakes = datetime.now(UTC), [switch.wake()]
    roles.wait_until_idle(600)
    until = datetime.now(UTC)
    for _ in range(runs - 1):
        switch.park()
        wakes.append(switch.wake())
    roles.wait_until_idle(600)
    for process in roles.processes:
        process.kill()

    def replay_here() -> float:
        tally, began = Tally(), time.perf_counter()
        with LiveHistory(Settings(nats_url=sandbox.nats.url)) as history:
            differences = list(rerun(history, workers, Scope(since.timestamp(), until.timestamp()), tally))
        if differences or tally.same < rules:
            raise SandboxError(f"the burst does not replay: {differences[:1] or tally}")
        return time.perf_counter() - began

    live = [Beside("the live wake", [ended - started for started, ended in wakes], at_most=0.1)]
    title = f"Replay the wake of {rules:,} rules"
    yield Figure(f"{title}, without process start", "s", [replay_here() for _ in range(runs)], live)
    span = (f"--since={since.isoformat()}", f"--until={until.isoformat()}")
    whole = _seconds(roles, runs, "replay", "--worker=rules", *span)
    yield Figure(f"{title}, the whole command", "s", whole, live)


def _read_a_long_log(sandbox: Sandbox, objects: int, events: int, runs: int) -> Iterator[Figure]:
    roles, export = sandbox.roles, sandbox.directory / "export.jsonl"
    log = long_log.LongLog(Settings(nats_url=sandbox.nats.url), f"{NAMESPACE}/rule-0", objects)
    commands: dict[str, tuple[str | Path, ...]] = {
        "events --diff": ("events", "--diff"),
        "export": ("export", export),
        "replay": ("replay",),
        "replay --file": ("replay", "--file", export),
    }

    def costs_at(length: int) -> dict[str, list[Cost]]:
        click.echo(f"growing the log to {length:,} events, and reading it", err=True)
        log.grow_to(length)
        return {name: [_cost(roles, *words, statuses=(0, 1)) for _ in range(runs)] for name, words in commands.items()}

    shorter, longer = costs_at(events // 10), costs_at(events)
    for which, namespace in (("an old", NAMESPACE), ("a busy", long_log.NAMESPACE)):
        seconds = _seconds(roles, runs, "why", "networkrule/rule-0", "-n", namespace)
        yield Figure(f"why, of {which} rule among {events:,} events", "s", seconds, limit=1)
    for name, costs in longer.items():
        yield Figure(f"{name} of them all", "s", [cost.seconds for cost in costs])
        beside = [Beside("a tenth of the log", [cost.peak_megabytes for cost in shorter[name]])]
        yield Figure(f"Peak RSS of {name}", "MB", [cost.peak_megabytes for cost in costs], beside)
    yield Figure("tidegate --help", "s", _seconds(roles, runs, "--help"), limit=0.3)


def _seconds(roles: Roles, runs: int, *arguments: str) -> list[float]:
    return [_cost(roles, *arguments).seconds for _ in range(runs)]


def _cost(roles: Roles, *arguments: str | Path, statuses: tuple[int, ...] = (0,)) -> Cost:
    """The peak is sampled from /proc: the one that `wait4` reports starts at the size of this process."""
    errors, peak, started = roles.directory / "command.log", 0.0, time.perf_counter()
    environment = isolated_environment() | roles.environment
    with (
        errors.open("w") as log,
        subprocess.Popen(
            [*roles.program, *arguments], env=environment, stdout=subprocess.DEVNULL, stderr=log
        ) as command,
        open(os.pidfd_open(command.pid), "rb") as ended,
    ):
        process = psutil.Process(command.pid)
        while not select.select([ended], [], [], 0.02)[0]:
            peak = max(peak, process.memory_info().rss / 1e6)
        seconds = time.perf_counter() - started
    if command.returncode not in statuses or "Traceback" in errors.read_text():
        raise SandboxError(f"tidegate {arguments[0]} failed: {errors.read_text()[-500:]}")
    return Cost(seconds, peak)
