"""Parked rules woken by one gateway: Tidegate beside the floor.

Both sides start from the same parked rules on the same API server, and take turns so that drift hits both alike. The
clock runs from just before the gateway is created until the observer has seen every rule accepted. CPU is counted
until the side is idle, so it includes the reconciles that Tidegate's own writes cause.
"""

import ipaddress
import sys
import tempfile
import time
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import click

from bench.observer import Observer
from bench.report import Run, print_comparison
from bench.usage import Meter
from tidegate.sandbox import manifests
from tidegate.sandbox.apiserver import TIDEGATE
from tidegate.sandbox.client import Object
from tidegate.sandbox.errors import SandboxError
from tidegate.sandbox.process import Process
from tidegate.sandbox.roles import Roles
from tidegate.sandbox.stack import Sandbox, open_sandbox

NAMESPACE = "bench"
NODE = "node-1"
FIRST_VIP = ipaddress.ip_address("10.0.0.1")
CONCURRENCIES = (4, 8, 16, 32, 64, 128)


@click.command()
@click.option("--rules", type=click.IntRange(1, 65535), default=2000, show_default=True, help="How many rules to wake.")
@click.option("--runs", type=click.IntRange(1), default=3, show_default=True, help="Timed runs of each side.")
@click.option("--shared-vip", is_flag=True, help="Put all rules on one VIP, each on its own port.")
@click.option("--floor-concurrency", type=click.IntRange(1), help="Skip the search for the floor's best concurrency.")
@click.option("--tiny", is_flag=True, help="Only check that the benchmark runs: 20 rules, once.")
def wake(rules: int, runs: int, shared_vip: bool, floor_concurrency: int | None, tiny: bool) -> None:
    """Time parked rules being woken by one gateway."""
    if tiny:
        rules, runs = 20, 1
    # No controller manager: its garbage collector would watch every write, and add the same cost to both sides.
    with open_sandbox(controller_manager=False) as sandbox:
        _create_rules(sandbox, rules, shared_vip)
        _run_tidegate(sandbox)  # parks the new rules, and warms the API server up
        concurrency = floor_concurrency or _best_concurrency(sandbox, CONCURRENCIES[:2] if tiny else CONCURRENCIES)
        results: dict[str, list[Run]] = {"floor": [], "Tidegate": []}
        for number in range(1, runs + 1):
            results["floor"].append(floor := _run_floor(sandbox, concurrency))
            results["Tidegate"].append(tidegate := _run_tidegate(sandbox))
            click.echo(f"run {number}: floor {floor.seconds:.2f} s, Tidegate {tidegate.seconds:.2f} s", err=True)
    sharing = " on one VIP" if shared_vip else ""
    title = f"{rules:,} parked rules{sharing} woken by one gateway (runs: {runs}, floor's concurrency: {concurrency})"
    print_comparison(title, results, baseline="floor")


def _create_rules(sandbox: Sandbox, count: int, shared_vip: bool) -> None:
    def create(index: int) -> None:
        vip, port = (FIRST_VIP, 1 + index) if shared_vip else (FIRST_VIP + index, 80)
        sandbox.cluster.api.create(manifests.network_rule(f"rule-{index}", NAMESPACE, str(vip), port))

    sandbox.cluster.api.create(manifests.namespace(NAMESPACE))
    with ThreadPoolExecutor(8) as threads:
        list(threads.map(create, range(count)))


def _best_concurrency(sandbox: Sandbox, candidates: Sequence[int]) -> int:
    seconds = {}
    for concurrency in candidates:
        seconds[concurrency] = _run_floor(sandbox, concurrency).seconds
        click.echo(f"floor at concurrency {concurrency}: {seconds[concurrency]:.2f} s", err=True)
    return min(seconds, key=seconds.__getitem__)


def _run_tidegate(sandbox: Sandbox) -> Run:
    sandbox.nats.restart(empty_disk=True)
    with Roles(_new_directory(sandbox), sandbox.cluster.tidegate_kubeconfig, sandbox.nats.url) as roles:
        try:
            roles.start_pipeline()
            return _wake_and_park(sandbox, [*roles.processes, sandbox.nats], lambda: roles.wait_until_idle(600))
        except SandboxError:
            roles.print_logs(sys.stderr)
            raise


def _run_floor(sandbox: Sandbox, concurrency: int) -> Run:
    server = sandbox.cluster.apiserver
    root = f"{server.url}/apis/{manifests.API_VERSION}/namespaces/{NAMESPACE}"
    floor = Process(
        "bare client",
        [sys.executable, Path(__file__).with_name("floor.py"), root, server.certificate, str(concurrency)],
        _new_directory(sandbox),
        {"TOKEN": server.tokens[TIDEGATE]},
    )
    floor.start()
    try:
        floor.wait_until_ready(lambda: floor.log().startswith("ready"))
        return _wake_and_park(sandbox, [floor], settle=lambda: None)
    finally:
        floor.kill()


def _wake_and_park(sandbox: Sandbox, processes: Sequence[Process], settle: Callable[[], object]) -> Run:
    """Time one wake-up, and leave the rules parked for the next."""
    api = sandbox.cluster.api

    def check() -> None:
        for process in processes:
            process.check()

    Observer(api, NAMESPACE, manifests.is_parked).wait(check)
    settle()
    observer = Observer(api, NAMESPACE, _is_served)
    meter = Meter([*processes, sandbox.cluster.apiserver, sandbox.cluster.etcd])
    started = time.perf_counter()
    api.create(manifests.network_gateway(NODE, NAMESPACE))
    observer.wait(check)
    seconds = time.perf_counter() - started
    settle()
    run = Run(seconds, meter.read())

    observer = Observer(api, NAMESPACE, manifests.is_parked)
    api.delete("NetworkGateway", NODE, NAMESPACE)
    observer.wait(check)
    return run


def _is_served(rule: Object) -> bool:
    return manifests.is_accepted(rule) and rule["status"].get("primaryNode") == NODE


def _new_directory(sandbox: Sandbox) -> Path:
    return Path(tempfile.mkdtemp(dir=sandbox.directory))
