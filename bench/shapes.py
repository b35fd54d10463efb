"""Shapes that nothing was tuned for, each at a usual size and ten times it. None may grow faster than its job.

Each figure is the time at the larger size, beside the time at the smaller, so ten is linear.
"""

import ipaddress
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from itertools import count

import click

from bench.figures import Beside, Figure
from bench.observer import Observer
from bench.population import create_all
from bench.results import publish
from tidegate.sandbox import gateway_manifests as gateways
from tidegate.sandbox import manifests
from tidegate.sandbox.client import Object
from tidegate.sandbox.network.agent import start_agent
from tidegate.sandbox.network.lab import Lab
from tidegate.sandbox.roles import PIPELINE
from tidegate.sandbox.stack import Sandbox, open_sandbox

# Sets a shape up at a size, and gives what is to be timed, by name.
Timed = dict[str, Callable[[], object]]
Shape = Callable[[Sandbox, int], Iterator[Timed]]

_vips = (str(ipaddress.ip_address("198.18.0.0") + number) for number in count(1))
_numbers = count(1)


def _addresses(size: int) -> list[str]:
    return [str(ipaddress.ip_address("10.128.0.1") + number) for number in range(size)]


def _wait_for_rules(sandbox: Sandbox, namespace: str, holds: Callable[[Object], bool]) -> None:
    Observer(sandbox.cluster.api, namespace, holds).wait(sandbox.check)


@contextmanager
def _agents(sandbox: Sandbox, size: int) -> Iterator[str]:
    api, namespace = sandbox.cluster.api, f"nodes-{next(_numbers)}"
    api.create(manifests.namespace(namespace))
    with Lab(sandbox.directory / namespace, nodes=size, backends=1) as lab:
        for node in lab.nodes:
            api.create(manifests.network_gateway(node.name, namespace))
            start_agent(sandbox, node, namespace)
        api.wait_for_all("NetworkGateway", namespace, lambda found: all(map(manifests.is_ready, found)), 300)
        yield namespace


def _program(sandbox: Sandbox, namespace: str, backends: int) -> None:
    api, name = sandbox.cluster.api, f"rule-{next(_numbers)}"
    targets = [{"address": address, "port": 80} for address in _addresses(backends)]
    api.create(manifests.network_rule(name, namespace, next(_vips), backends=targets))
    api.wait_for("NetworkRule", name, namespace, manifests.is_programmed)


def backends(sandbox: Sandbox, size: int) -> Iterator[Timed]:
    with _agents(sandbox, 1) as namespace:
        yield {"A rule with {} backends, until Programmed": lambda: _program(sandbox, namespace, size)}


def nodes(sandbox: Sandbox, size: int) -> Iterator[Timed]:
    with _agents(sandbox, size) as namespace:
        yield {"A rule on {} nodes, until Programmed": lambda: _program(sandbox, namespace, 3)}


def namespaces(sandbox: Sandbox, size: int) -> Iterator[Timed]:
    api, roles, batch = sandbox.cluster.api, sandbox.roles, next(_numbers)
    names = [f"team-{batch}-{number}" for number in range(size)]
    create_all(sandbox.cluster, map(manifests.namespace, names))
    create_all(sandbox.cluster, (manifests.network_gateway("node", name) for name in names))

    def add_rules() -> None:
        rule = f"rule-{next(_numbers)}"
        create_all(sandbox.cluster, (manifests.network_rule(rule, name, next(_vips)) for name in names))
        _wait_for_rules(sandbox, "", lambda found: found["metadata"]["name"] != rule or manifests.is_accepted(found))

    def restart(role: str) -> None:
        roles[role].stop()
        roles[role].start()
        name = f"rule-{next(_numbers)}"
        api.create(manifests.network_rule(name, names[0], next(_vips)))
        api.wait_for("NetworkRule", name, names[0], manifests.is_accepted)

    timed: Timed = {"A rule in each of {} namespaces, until accepted": add_rules}
    timed["`tidegate status` with {} namespaces"] = roles.status
    for role in PIPELINE:
        timed[f"Restarting the {role} with {{}} namespaces, until a rule is accepted"] = partial(restart, role)
    yield timed


def _gateway_class(sandbox: Sandbox) -> str:
    """A class, and a namespace of the same name with its configuration."""
    api, name = sandbox.cluster.api, f"class-{next(_numbers)}"
    api.create(manifests.namespace(name))
    api.create(manifests.network_gateway("node", name))
    api.create(manifests.address_pool("pool", name, f"2001:db8:{next(_numbers):x}::/64"))
    api.create(
        gateways.configuration(name, name, addressPool={"namespace": name, "name": "pool"}, ipAddressType="ipv6")
    )
    api.create(gateways.gateway_class(name, parametersRef=gateways.parameters_ref(name, namespace=name)))
    return name


def shared_configuration(sandbox: Sandbox, size: int) -> Iterator[Timed]:
    api, name = sandbox.cluster.api, _gateway_class(sandbox)
    create_all(sandbox.cluster, (gateways.gateway(f"gateway-{number}", name, name) for number in range(size)))
    api.wait_for_all("NetworkRule", name, lambda found: len(found) == size, 600)

    def edit() -> None:
        ranges = [f"2001:db8:{next(_numbers):x}::/48"]
        api.patch("LoadBalancerConfiguration", name, name, {"spec": {"sourceRanges": ranges}})
        _wait_for_rules(sandbox, name, lambda rule: rule["spec"].get("sourceRanges") == ranges)

    yield {"Editing a configuration that {} Gateways share, until every rule has it": edit}


def endpoint_churn(sandbox: Sandbox, size: int) -> Iterator[Timed]:
    api, name, slice_size = sandbox.cluster.api, _gateway_class(sandbox), min(size, 100)

    def put_slice(number: int) -> str:
        addresses = [f"fd00:{next(_numbers):x}::{each + 1:x}" for each in range(slice_size)]
        api.apply(gateways.endpoint_slice("web", name, addresses, suffix=str(number)))
        return addresses[0]

    def churn() -> None:
        last = [put_slice(step % (size // slice_size)) for step in range(50)][-1]
        _wait_for_rules(sandbox, name, lambda rule: any(each["address"] == last for each in rule["spec"]["backends"]))

    for each in (
        gateways.gateway("web", name, name),
        gateways.service("web", name),
        gateways.route("web", name, "web", "web"),
    ):
        api.create(each)
    for number in range(size // slice_size):
        put_slice(number)
    api.wait_for_all("NetworkRule", name, lambda found: found and len(found[0]["spec"].get("backends", ())) == size)
    yield {"50 edits of the slices of a Service with {} endpoints, until the rule has the last": churn}


SHAPES: dict[str, tuple[Shape, int]] = {
    "backends": (backends, 100),
    "churn": (endpoint_churn, 100),
    "nodes": (nodes, 5),
    "configuration": (shared_configuration, 50),
    "namespaces": (namespaces, 100),
}


@click.command()
@click.option("--only", type=click.Choice(list(SHAPES)), help="One shape.")
@click.option("--runs", type=click.IntRange(1), default=3, show_default=True, help="Timed runs at each size.")
@click.option("--tiny", is_flag=True, help="Only check that the benchmark runs: sizes 1 and 2, once.")
def shapes(only: str | None, runs: int, tiny: bool) -> None:
    """Time other shapes at two sizes."""
    figures = []
    with open_sandbox(controller_manager=False) as sandbox:
        sandbox.roles.start_pipeline()
        for shape, usual in [SHAPES[only]] if only else SHAPES.values():
            sizes = (1, 2) if tiny else (usual, 10 * usual)
            small, large = (_time(sandbox, shape, size, 1 if tiny else runs) for size in sizes)
            for title, seconds in large.items():
                beside = Beside(f"our {sizes[0]:,}", small[title], at_most=10)
                figures.append(Figure(title.format(f"{sizes[1]:,}"), "s", seconds, [beside]))
    publish("Other shapes, at ten times their usual size", *figures)


def _time(sandbox: Sandbox, shape: Shape, size: int, runs: int) -> dict[str, list[float]]:
    click.echo(f"{shape.__name__} at {size:,}", err=True)
    seconds: dict[str, list[float]] = {}
    with contextmanager(shape)(sandbox, size) as timed:
        for title, act in timed.items():
            for _ in range(runs):
                sandbox.roles.wait_until_idle(600)
                started = time.perf_counter()
                act()
                seconds.setdefault(title, []).append(time.perf_counter() - started)
    return seconds
