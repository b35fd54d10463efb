"""Steady churn with a short window, to show that memory and streams stay flat.

The number of rules is constant, but no name or address is used twice, so whatever is kept for each key ever seen grows.
"""

import asyncio
import ipaddress
import random
import time
from collections import deque
from collections.abc import Iterator
from itertools import count

import click
import psutil

from bench.figures import Beside, Figure
from bench.observer import Observer
from bench.results import publish
from tidegate.broker.connection import Broker
from tidegate.sandbox import manifests
from tidegate.sandbox.client import Client
from tidegate.sandbox.stack import Sandbox, open_sandbox
from tidegate.settings import Settings

NAMESPACE = "soak"
VIPS = ipaddress.ip_network("10.0.0.0/8")
SAMPLES = 120
CHANGES_BETWEEN_DRAINS = 300


@click.command()
@click.option("--minutes", type=click.FloatRange(0.05), default=20, show_default=True, help="How long to churn.")
@click.option("--rate", type=click.FloatRange(1), default=10, show_default=True, help="Changes a second.")
@click.option("--rules", type=click.IntRange(1), default=100, show_default=True, help="How many rules exist at once.")
@click.option("--window", type=click.FloatRange(1), default=20, show_default=True, help="Seconds of history.")
@click.option("--tiny", is_flag=True, help="Only check that the benchmark runs: 5 rules for 3 seconds.")
def soak(minutes: float, rate: float, rules: int, window: float, tiny: bool) -> None:
    """Churn rules for a long time, and compare memory and streams early and late."""
    if tiny:
        minutes, rules, window = 0.05, 5, 1
    with open_sandbox(controller_manager=False) as sandbox:
        sandbox.roles.configure(window=f"{window}s", grace=f"{window / 2}s", resync="60s")
        sandbox.roles.start_pipeline()
        # A standby keeps state of its own, which could grow unnoticed.
        sandbox.roles.start("watcher")
        sandbox.roles.start("router")
        churn = _Churn(sandbox.cluster.api, rules)
        # Until the first window has passed, the streams are meant to grow.
        churn.run(2 * window, rate)
        samples = []
        for _ in range(6 if tiny else SAMPLES):
            churn.run(minutes * 60 / (6 if tiny else SAMPLES), rate)
            sandbox.check()
            samples.append(_memory(sandbox) | asyncio.run(_streams(sandbox)))
        Observer(sandbox.cluster.api, NAMESPACE, manifests.is_accepted).wait(sandbox.check, 60)
    publish(
        f"{churn.changes:,} changes to {rules} rules in {minutes:g} minutes, with a window of {window:g} s",
        *_figures(samples),
    )


class _Churn:
    def __init__(self, api: Client, rules: int) -> None:
        self._api = api
        self._numbers = count(1)
        self._random = random.Random(0)
        self._population = rules
        self.changes = 0
        api.create(manifests.namespace(NAMESPACE))
        api.create(manifests.address_pool("pool", NAMESPACE, str(VIPS)))
        api.create(manifests.bgp_peer("router", NAMESPACE, "192.0.2.1", 65000))
        for node in ("node-1", "node-2"):
            api.create(manifests.network_gateway(node, NAMESPACE))
        self._rules = deque(self._create() for _ in range(rules))

    def run(self, seconds: float, rate: float) -> None:
        started, before = time.monotonic(), self.changes
        while (elapsed := time.monotonic() - started) < seconds:
            time.sleep(max(0, (self.changes - before) / rate - elapsed))
            self._change()

    def _create(self) -> str:
        number = next(self._numbers)
        self._api.create(manifests.network_rule(f"rule-{number}", NAMESPACE, str(VIPS[number])))
        return f"rule-{number}"

    def _change(self) -> None:
        self.changes += 1
        drains, step = divmod(self.changes, CHANGES_BETWEEN_DRAINS)
        if step == 0:
            self._api.patch("NetworkGateway", "node-2", NAMESPACE, {"spec": {"drain": bool(drains % 2)}})
        elif step % 3 == 0:
            self._api.delete("NetworkRule", self._rules.popleft(), NAMESPACE)
        elif step % 3 == 1 and len(self._rules) <= self._population:
            self._rules.append(self._create())
        else:
            port = self._random.randrange(1, 65536)
            self._api.patch("NetworkRule", self._random.choice(self._rules), NAMESPACE, {"spec": {"port": port}})


def _memory(sandbox: Sandbox) -> dict[str, float]:
    processes = (*sandbox.roles.processes, sandbox.nats)
    return {f"{each.name}, RSS in MB": psutil.Process(each.pid).memory_info().rss / 1e6 for each in processes}


async def _streams(sandbox: Sandbox) -> dict[str, float]:
    sizes: dict[str, float] = {}
    async with Broker.connect(Settings(nats_url=sandbox.nats.url)) as broker:
        for stream in (broker.subjects.events_stream, broker.subjects.decisions_stream, broker.subjects.work_stream):
            state = await broker.state(stream)
            sizes |= {f"{stream}, kB": state.bytes / 1e3, f"{stream}, messages": state.messages}
    return sizes


def _figures(samples: list[dict[str, float]]) -> Iterator[Figure]:
    third = len(samples) // 3
    for name in samples[0]:
        values = [sample[name] for sample in samples]
        beside = [Beside("the first third", values[:third]), Beside("the middle third", values[third : 2 * third])]
        yield Figure(f"{name}, in the last third", "", values[2 * third :], beside)
