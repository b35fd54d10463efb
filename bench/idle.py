"""What many accepted rules cost while nothing changes, over whole resyncs.

It measures CPU time, so it can run beside other work.
"""

import time
import urllib.request
from collections.abc import Iterator

import click
from prometheus_client.parser import text_string_to_metric_families
from prometheus_client.samples import Sample

from bench.figures import Figure
from bench.observer import Observer
from bench.population import add_gateways, add_tenants, is_served, tenants
from bench.results import publish
from bench.usage import Meter, wait_until_quiet
from tidegate.sandbox.client import Client
from tidegate.sandbox.errors import SandboxError
from tidegate.sandbox.ports import LOOPBACK, Port
from tidegate.sandbox.stack import Sandbox, open_sandbox
from tidegate.settings import Settings


@click.command()
@click.option("--rules", type=click.IntRange(1, 200_000), default=20_000, show_default=True, help="Rules present.")
@click.option("--runs", type=click.IntRange(1), default=3, show_default=True, help="Resyncs, one after another.")
@click.option("--tiny", is_flag=True, help="Only check that the benchmark runs: 10 rules, and a resync of 3 seconds.")
def idle(rules: int, runs: int, tiny: bool) -> None:
    """Count writes and CPU across resyncs, which take five minutes each."""
    seconds = Settings().resync
    with open_sandbox(controller_manager=False) as sandbox:
        if tiny:
            rules, runs, seconds = 10, 1, 3
            sandbox.roles.configure(resync=f"{seconds}s")
        metrics = _settle(sandbox, rules)
        writes, reconciles, shares = zip(*(_idle_for(sandbox, metrics, seconds) for _ in range(runs)), strict=True)
    if min(reconciles) < rules / 2:
        raise SandboxError(f"only {min(reconciles):g} reconciles ran for {rules} rules, so that was no whole resync")
    publish(
        f"Idle with {rules:,} rules, across a resync of {seconds:g} s",
        Figure("Writes to the API server", "", writes, limit=0),
        Figure("Reconciles", "", reconciles),
        Figure("CPU on average, all roles and NATS", "% of a core", [sum(run.values()) for run in shares], limit=5),
        *(Figure(f"Of that, {name}", "% of a core", [run[name] for run in shares]) for name in shares[0]),
    )


def _idle_for(sandbox: Sandbox, metrics: str, seconds: float) -> tuple[float, float, dict[str, float]]:
    """The writes, the reconciles, and each process's share of a core."""
    click.echo(f"idling for {seconds:g} s", err=True)
    api = sandbox.cluster.api
    writes, reconciles = _writes(api), _reconciles(metrics)
    meter, started = Meter([*sandbox.roles.processes, sandbox.nats]), time.monotonic()
    time.sleep(seconds)
    sandbox.check()
    shares = {name: 100 * used.cpu_seconds / (time.monotonic() - started) for name, used in meter.read().items()}
    return _writes(api) - writes, _reconciles(metrics) - reconciles, shares


def _settle(sandbox: Sandbox, rules: int) -> str:
    """Returns the URL of the worker's metrics."""
    roles, port = sandbox.roles, Port()
    add_tenants(sandbox.cluster, rules)
    add_gateways(sandbox.cluster, tenants(rules))
    roles.start("watcher")
    router = roles.start("router")
    roles.start("worker", f"--listen={LOOPBACK}:{port.number}")
    try:
        roles.wait_until_healthy(600)
    finally:
        port.release()
    Observer(sandbox.cluster.api, None, is_served).wait(sandbox.check)
    # A round of the resync covers the keys known at its start, and the first may have begun with few.
    router.stop()
    router.start()
    roles.wait_until_healthy(600)
    if "TIDEGATE_RESYNC" not in roles.environment:  # a tiny run's resync leaves no pause to wait for
        roles.wait_until_idle(600)
        wait_until_quiet(roles.processes)
    return f"http://{LOOPBACK}:{port.number}/metrics"


def _writes(api: Client) -> float:
    """By the API server's own count, which includes those that changed nothing. The leases are its own."""
    return sum(
        sample.value
        for sample in _samples(api.request("GET", "/metrics"), "apiserver_request_total")
        if sample.labels["verb"] in ("POST", "PUT", "PATCH", "APPLY", "DELETE", "DELETECOLLECTION")
        and sample.labels["resource"] != "leases"
    )


def _reconciles(url: str) -> float:
    with urllib.request.build_opener(urllib.request.ProxyHandler({})).open(url, timeout=60) as response:
        samples = _samples(response.read().decode(), "tidegate_reconciles_total")
    return sum(sample.value for sample in samples if sample.labels["worker"] == "rules")


def _samples(metrics: str, name: str) -> Iterator[Sample]:
    wanted = "\n".join(line for line in metrics.splitlines() if line.startswith(name))
    return (sample for family in text_string_to_metric_families(wanted) for sample in family.samples)
