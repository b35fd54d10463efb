"""Forwarding: Tidegate beside kube-proxy and HAProxy, on one API server and one lab, taking turns.

Timed rules stay, so the number present grows by one with each run.
"""

from collections.abc import Callable, Iterator, Sequence
from functools import partial

import click

from bench import first_packet, throughput
from bench.figures import Beside, Figure
from bench.forwarders import NAMESPACE, PORT, Forwarder, KubeProxy, Tidegate
from bench.results import publish
from bench.usage import peak_megabytes
from tidegate.sandbox import manifests
from tidegate.sandbox.client import Client
from tidegate.sandbox.network.host import Node
from tidegate.sandbox.network.lab import Lab
from tidegate.sandbox.stack import open_sandbox


@click.command()
@click.option("--few", type=click.IntRange(1, 50_000), default=100, show_default=True, help="Rules present at first.")
@click.option("--many", type=click.IntRange(1, 50_000), default=5000, show_default=True, help="Rules present later.")
@click.option("--new-rules", type=click.IntRange(1, 1000), default=9, show_default=True, help="Timed at each size.")
@click.option("--runs", type=click.IntRange(1, 100), default=5, show_default=True, help="Cold starts, and wrk runs.")
@click.option("--seconds", type=click.IntRange(1, 10), default=2, show_default=True, help="The length of a wrk run.")
@click.option("--tiny", is_flag=True, help="Only check that the benchmark runs: 2 and 20 rules, once.")
def forwarding(few: int, many: int, new_rules: int, runs: int, seconds: int, tiny: bool) -> None:
    """Time a new rule's first packet, a cold start, and requests."""
    if tiny:
        few, many, new_rules, runs, seconds = 2, 20, 1, 1, 1
    if many < few + new_rules:
        raise click.UsageError("--many must be at least --few plus --new-rules")
    with open_sandbox(controller_manager=False) as sandbox, Lab(sandbox.directory / "lab", nodes=4) as lab:
        throughput.provide_ports(lab)
        api = sandbox.cluster.api
        api.create(manifests.namespace(NAMESPACE))
        both = [Tidegate(sandbox, lab, lab.nodes[0]), KubeProxy(sandbox, lab, lab.nodes[1])]
        figures = [
            *_first_packets(both, api, lab, few, many, new_rules),
            *_cold_starts(both, lab, many, runs),
            *_requests(both, api, lab, many, runs, seconds),
        ]
    publish("Forwarding", *figures)


def _first_packets(
    both: Sequence[Forwarder], api: Client, lab: Lab, few: int, many: int, runs: int
) -> Iterator[Figure]:
    def measure(size: int) -> list[list[float]]:
        click.echo(f"first packets with {size:,} rules", err=True)
        for forwarder in both:
            forwarder.grow_to(size)
            first_packet.wait_until_served(forwarder, lab.client)
        for forwarder in both:
            forwarder.wait_until_quiet()
        return _in_turns([partial(first_packet.time_new_rule, each, api, lab.client) for each in both], runs)

    title = "A new rule's first answered packet, {:,} present"
    at_few, theirs = measure(few)
    yield Figure(title.format(few), "s", at_few, [Beside(KubeProxy.name, theirs, at_most=1 / 2)])
    at_many, theirs = measure(many)
    beside = [Beside(KubeProxy.name, theirs, at_most=1 / 50), Beside(f"our {few:,}", at_few, at_most=1.5)]
    yield Figure(title.format(many), "s", at_many, beside)


def _cold_starts(both: Sequence[Forwarder], lab: Lab, rules: int, runs: int) -> Iterator[Figure]:
    click.echo("cold starts", err=True)
    peaks: dict[str, list[float]] = {each.name: [] for each in both}

    def cold_start(forwarder: Forwarder) -> float:
        seconds = first_packet.time_cold_start(forwarder, lab.client)
        peaks[forwarder.name].append(peak_megabytes(forwarder.process))
        return seconds

    ours, theirs = _in_turns([partial(cold_start, each) for each in both], runs)
    yield Figure(f"A node's cold start, {rules:,} rules", "s", ours, [Beside(KubeProxy.name, theirs, at_most=1 / 4)])
    ours, theirs = peaks.values()
    yield Figure("Peak RSS on the node, after it", "MB", ours, [Beside(KubeProxy.name, theirs)])


def _requests(
    both: Sequence[Forwarder], api: Client, lab: Lab, rules: int, runs: int, seconds: int
) -> Iterator[Figure]:
    click.echo("requests", err=True)
    throughput.start_backends(lab)
    paths: list[tuple[Node, str, int]] = []
    for forwarder in both:
        vip, objects = forwarder.new_rule("tcp", throughput.HTTP_PORT)
        for obj in objects:
            api.create(obj)
        throughput.wait_until_serving(forwarder.process, lab.client, vip, PORT)
        forwarder.wait_until_quiet()
        paths.append((forwarder.node, vip, PORT))
    throughput.start_haproxy(lab, lab.nodes[2])
    throughput.route_plainly(lab, lab.nodes[3])
    paths += [(lab.nodes[2], throughput.HAPROXY_VIP, PORT), (lab.nodes[3], throughput.ROUTED_VIP, throughput.HTTP_PORT)]
    for connections in ("new", "kept"):
        load = partial(throughput.requests_a_second, lab, seconds=seconds, kept=connections == "kept")
        ours, kube_proxy, haproxy, routed = _in_turns([partial(load, *path) for path in paths], runs)
        beside = [Beside(KubeProxy.name, kube_proxy, at_least=0.95), Beside("HAProxy", haproxy, at_least=1.5)]
        beside.append(Beside("plain routing", routed))
        yield Figure(f"Requests on {connections} connections, {rules:,} rules present", "/s", ours, beside)


def _in_turns(trials: Sequence[Callable[[], float]], runs: int) -> list[list[float]]:
    """Each trial's runs. Another one goes first in each round."""
    results: list[list[float]] = [[] for _ in trials]
    for first in range(runs):
        for offset in range(len(trials)):
            index = (first + offset) % len(trials)
            results[index].append(trials[index]())
    return results
