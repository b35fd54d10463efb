"""The work that three worker processes do, beside one, with a reconciler that waits 50 ms.

A new gateway wakes every rule. The clock runs from just before it is created until each rule has a new decision.
"""

import asyncio
import ipaddress
import time
from pathlib import Path

import click

from bench import waiting_worker
from bench.figures import Beside, Figure
from bench.results import publish
from tidegate.broker.connection import Broker
from tidegate.sandbox import manifests
from tidegate.sandbox.errors import WaitTimeout
from tidegate.sandbox.stack import Sandbox, open_sandbox
from tidegate.settings import Settings

NAMESPACE = "bench"
FIRST_VIP = ipaddress.ip_address("10.0.0.1")
PROCESSES = (1, 3)
TARGET = 2.7
PATIENCE = 600


@click.command()
@click.option("--rules", type=click.IntRange(1), default=2400, show_default=True, help="Keys to reconcile in a run.")
@click.option("--concurrency", type=click.IntRange(1), default=8, show_default=True, help="Slots of each process.")
@click.option("--runs", type=click.IntRange(1), default=3, show_default=True, help="Timed runs of each size.")
@click.option("--tiny", is_flag=True, help="Only check that the benchmark runs: 24 rules, once.")
def scaling(rules: int, concurrency: int, runs: int, tiny: bool) -> None:
    """Compare three worker processes with one."""
    if tiny:
        rules, runs = 24, 1
    rates: dict[int, list[float]] = {}
    with open_sandbox(controller_manager=False) as sandbox:
        api, roles = sandbox.cluster.api, sandbox.roles
        api.create(manifests.namespace(NAMESPACE))
        for index in range(rules):
            api.create(manifests.network_rule(f"rule-{index}", NAMESPACE, str(FIRST_VIP + index)))
        roles.configure(concurrency=concurrency)
        roles.start("watcher")
        roles.start("router")
        for processes in PROCESSES:
            for _ in range(processes - max(rates, default=0)):
                roles.start("worker", Path(waiting_worker.__file__))
            seconds = []
            for run in range(runs):
                _wait_for_pods(sandbox, processes, rules)
                seconds.append(asyncio.run(_run(sandbox, f"node-{processes}-{run}", rules)))
            rates[processes] = [rules / each for each in seconds]
    one, most = PROCESSES
    possible = most * concurrency / waiting_worker.WAIT_SECONDS
    beside = [Beside("one process", rates[one], at_least=TARGET), Beside("the most possible", [possible])]
    title = f"{rules:,} reconciles of 50 ms, {concurrency} at once in each process"
    publish(title, Figure(f"Reconciles with {most} worker processes", "/s", rates[most], beside))


def _wait_for_pods(sandbox: Sandbox, pods: int, keys: int) -> None:
    deadline = time.monotonic() + PATIENCE
    while time.monotonic() < deadline:
        [worker] = sandbox.roles.wait_until_idle(PATIENCE)["workers"]
        if (worker["pods"], worker["keys"]) == (pods, keys):
            return
    raise WaitTimeout(f"the router does not see {pods} pods and {keys} keys")


async def _run(sandbox: Sandbox, gateway: str, rules: int) -> float:
    async with Broker.connect(Settings(nats_url=sandbox.nats.url)) as broker:
        decisions = await broker.client.subscribe(f"{broker.subjects.decisions}>")
        await broker.client.flush()
        decided: set[str] = set()
        started = time.perf_counter()
        sandbox.cluster.api.create(manifests.network_gateway(gateway, NAMESPACE))
        while len(decided) < rules:
            decided.add((await decisions.next_msg(timeout=60)).subject)
        return time.perf_counter() - started
