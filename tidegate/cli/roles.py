"""The commands that run roles."""

import os
from collections.abc import Sequence
from typing import Any

import click

from tidegate.cli import options
from tidegate.runtime.loading import load
from tidegate.sdk.declaration import Declaration

_workers = click.argument("workers", nargs=-1, metavar="[NAME | module:attr | file.py]...")


def start(roles: list[str], workers: Sequence[Declaration], flags: dict[str, Any]) -> None:
    from tidegate import logs
    from tidegate.broker.access import without_credentials
    from tidegate.launch import launch

    logs.configure(flags.pop("log_level"), flags.pop("log_format"))
    variables = {
        name.removeprefix("TIDEGATE_").lower(): value
        for name, value in os.environ.items()
        if name.startswith("TIDEGATE_")
    }
    # Settings are recorded, so this one loses its credentials.
    flags["node_nats_url"] = without_credentials(flags.get("node_nats_url") or flags["nats_url"])
    for declared in workers:
        declared.configure(variables | flags)
    launch(options.settings(flags), roles, workers)


@click.command()
@options.together(options.kubeconfig, options.role, options.watching, options.history)
def watcher(**flags: Any) -> None:
    """Publish Kubernetes' changes to the log."""
    start(["watcher"], (), flags)


@click.command()
@options.together(options.role, options.routing, options.history)
def router(**flags: Any) -> None:
    """Turn events into work for the keys that read them."""
    start(["router"], (), flags)


@click.command()
@options.together(_workers, options.kubeconfig, options.role, options.working)
def worker(workers: tuple[str, ...], **flags: Any) -> None:
    """Run the named workers, or all built-in ones."""
    start(["worker"], load(workers), flags)


@click.command()
@options.together(_workers, options.kubeconfig, options.role, options.watching, options.routing, options.working)
@options.history
def run(workers: tuple[str, ...], **flags: Any) -> None:
    """Run a watcher, a router and workers in one process."""
    start(["watcher", "router", "worker"], load(workers), flags)
