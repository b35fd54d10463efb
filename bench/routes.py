"""Routes settling, beside a bare client that makes the same writes; and an endpoint change reaching packets.

Each route has a listener and a Service of its own. All of that exists, and a gateway node is ready, when the clock
starts and the GatewayClass is created. It stops when every route is accepted and every Gateway is Programmed.

The bare client runs in a sandbox of its own, decides nothing, and sends what Tidegate had stored, 32 requests at once:

    for each Gateway    create its claim, annotate it, write its status
    for each rule       create it, add its finalizer, write its status as Accepted, and again as Programmed
    for each route      write its status

An endpoint change is timed from just before the request to the API server until the new backend answers a datagram.
"""

import asyncio
import re
import ssl
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass
from typing import NamedTuple

import aiohttp
import click
import msgspec
import uvloop

from bench.figures import Beside, Figure
from bench.observer import Observer
from bench.results import publish
from tidegate.cli import options
from tidegate.sandbox import gateway_manifests as make
from tidegate.sandbox import manifests
from tidegate.sandbox.apiserver import TIDEGATE
from tidegate.sandbox.client import Client, Object
from tidegate.sandbox.errors import WaitTimeout
from tidegate.sandbox.network.agent import start_agent
from tidegate.sandbox.network.lab import Lab
from tidegate.sandbox.stack import Sandbox, open_sandbox
from tidegate.schemas.names import DEFAULT_POOL_NAMESPACE as POOLS
from tidegate.schemas.names import derived_name

TEAM, CLASS, VIPS = "team", "bench", "198.18.0.0/16"
FIRST_PORT, LISTENERS, FEW = 1000, 20, 10
CONCURRENCY = 32
_WRITES = re.compile(
    r'^apiserver_request_total\{.*group="(?:tidegate|gateway).*verb="(?:POST|PATCH|APPLY)".* (\d+)$', re.M
)


class Request(NamedTuple):
    method: str
    path: str
    body: Object


@dataclass(frozen=True)
class Outcome:
    seconds: float
    writes: int
    # For each object, the writes that lead to what was stored.
    series: list[list[Request]]
    changes: list[float]


@click.command()
@click.option("--count", type=click.IntRange(1, 20_000), default=1000, show_default=True, help="Routes, 20 a Gateway.")
@click.option("--runs", type=click.IntRange(1, 100), default=3, show_default=True, help="Times that they settle.")
@click.option("--changes", type=click.IntRange(1, 1000), default=21, show_default=True, help="Timed changes a run.")
@options.sandbox_crds
@click.option("--tiny", is_flag=True, help="Only check that the benchmark runs: 21 routes, once.")
def routes(count: int, runs: int, changes: int, gateway_api_crds: str | None, tiny: bool) -> None:
    """Time routes settling, and an endpoint change among many routes and among few."""
    if tiny:
        count, runs, changes = LISTENERS + 1, 1, 2
    few = _run_tidegate(FEW, changes * runs, gateway_api_crds)
    many, bare = [], []
    for _ in range(runs):
        many.append(_run_tidegate(count, changes, gateway_api_crds))
        bare.append(_run_bare(count, many[-1].series, gateway_api_crds))

    shape = f"{count:,} routes, on {'real CRDs' if gateway_api_crds else 'stand-ins'}"
    needed = [sum(map(len, each.series)) for each in many]
    publish(
        shape,
        Figure(f"Settling {shape}", "s", [each.seconds for each in many], [Beside("a bare client", bare, at_most=2)]),
        Figure("Write requests", "", [each.writes for each in many], [Beside("a bare client", needed)]),
        Figure(
            f"Endpoint change to packets, among {count:,} routes",
            "s",
            [change for each in many for change in each.changes],
            [Beside(f"our {FEW}", few.changes, at_most=1.5)],
        ),
    )


@contextmanager
def _populated(count: int, crds: str | None) -> Iterator[tuple[Sandbox, Lab]]:
    with (
        open_sandbox(controller_manager=False, gateway_api_crds=crds) as sandbox,
        Lab(sandbox.directory / "lab") as lab,
    ):
        api = sandbox.cluster.api
        lab.route_through(lab.nodes[0], VIPS)
        for namespace in (TEAM, POOLS):
            api.create(manifests.namespace(namespace))
        api.create(manifests.address_pool("default", POOLS, VIPS, allowedNamespaces={"from": "All"}))
        api.create(manifests.network_gateway(lab.nodes[0].name, POOLS))
        objects = []
        for first in range(0, count, LISTENERS):
            numbers = range(first, min(first + LISTENERS, count))
            listeners = [make.listener(FIRST_PORT + number, "UDP") for number in numbers]
            objects.append(make.gateway(f"g{first}", TEAM, CLASS, *listeners))
            for number, listener in zip(numbers, listeners, strict=True):
                name, parent = f"s{number}", {"name": f"g{first}", "sectionName": listener["name"]}
                objects += [make.service(name, TEAM), make.endpoint_slice(name, TEAM, [lab.backends[0].ipv4])]
                objects.append(make.route(name, TEAM, parent, name, protocol="UDP"))
        with ThreadPoolExecutor(8) as threads:
            list(threads.map(api.create, objects))
        yield sandbox, lab


def _run_tidegate(count: int, changes: int, crds: str | None) -> Outcome:
    click.echo(f"Tidegate with {count:,} routes", err=True)
    with _populated(count, crds) as (sandbox, lab):
        api, roles = sandbox.cluster.api, sandbox.roles
        roles.start_pipeline()
        start_agent(sandbox, lab.nodes[0], POOLS)
        api.wait_for("NetworkGateway", lab.nodes[0].name, POOLS, manifests.is_ready)
        roles.wait_until_idle(600)
        observers = [
            Observer(api, TEAM, lambda route: bool(route.get("status")), kind="UDPRoute"),
            Observer(api, TEAM, manifests.is_programmed, kind="Gateway"),
        ]
        before = _writes(api)
        started = time.perf_counter()
        api.create(make.gateway_class(CLASS))
        with ThreadPoolExecutor() as threads:
            list(threads.map(lambda observer: observer.wait(sandbox.check), observers))
        seconds = time.perf_counter() - started
        roles.wait_until_idle(600)
        writes, series = _writes(api) - before, list(_series(api))
        [address] = make.addresses(api.get("Gateway", "g0", TEAM))
        return Outcome(seconds, writes, series, [_change(api, lab, address, turn) for turn in range(changes)])


def _writes(api: Client) -> int:
    return sum(map(int, _WRITES.findall(api.request("GET", "/metrics"))))


def _change(api: Client, lab: Lab, address: str, turn: int) -> float:
    backend = lab.backends[(turn + 1) % 2]
    started = time.perf_counter()
    api.apply(make.endpoint_slice("s0", TEAM, [backend.ipv4]))
    while lab.client.probe(address, FIRST_PORT, "udp").outcome != backend.name:
        if time.perf_counter() > started + 60:
            raise WaitTimeout(f"{backend.name} gave no answer in 60 s")
        time.sleep(0.001)
    seconds = time.perf_counter() - started
    # So that the next change does not queue behind this one's status.
    api.wait_for("NetworkRule", derived_name(TEAM, "g0", "UDP", str(FIRST_PORT)), POOLS, manifests.is_programmed)
    return seconds


def _series(api: Client) -> Iterator[list[Request]]:
    for kind in ("AddressClaim", "NetworkRule", "UDPRoute", "Gateway"):
        for found in api.list(kind):
            metadata, status = found["metadata"], found.pop("status", {})
            path = api.path(kind, metadata["name"], metadata.get("namespace"))
            found["metadata"] = {field: metadata.get(field) for field in ("name", "labels", "annotations")}
            create = Request("POST", path.rpartition("/")[0], found)
            report = Request("PATCH", f"{path}/status", {"status": status})
            if kind == "AddressClaim":
                yield [create]
            elif kind == "NetworkRule":
                hold = Request("PATCH", path, {"metadata": {"finalizers": metadata["finalizers"]}})
                pending = [each | {"status": str(each["type"] == "Accepted")} for each in status["conditions"]]
                yield [create, hold, report._replace(body={"status": status | {"conditions": pending}}), report]
            elif kind == "Gateway":
                yield [Request("PATCH", path, {"metadata": {"annotations": metadata["annotations"]}}), report]
            else:
                yield [report]


def _run_bare(count: int, series: list[list[Request]], crds: str | None) -> float:
    click.echo("the bare client", err=True)
    with _populated(count, crds) as (sandbox, _):
        return uvloop.run(_send(sandbox, iter(series)))


async def _send(sandbox: Sandbox, queue: Iterator[list[Request]]) -> float:
    server = sandbox.cluster.apiserver
    async with aiohttp.ClientSession(
        server.url,
        connector=aiohttp.TCPConnector(ssl=ssl.create_default_context(cafile=server.certificate)),
        headers={"Authorization": f"Bearer {server.tokens[TIDEGATE]}"},
        raise_for_status=True,
    ) as session:

        async def send() -> None:
            for method, path, body in (request for series in queue for request in series):
                headers = {"Content-Type": "application/json" if method == "POST" else "application/merge-patch+json"}
                async with session.request(method, path, data=msgspec.json.encode(body), headers=headers) as response:
                    await response.read()

        started = time.perf_counter()
        await asyncio.gather(*(send() for _ in range(CONCURRENCY)))
        return time.perf_counter() - started
