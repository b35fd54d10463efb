"""The commands that print manifests."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import click

from tidegate.cli import options
from tidegate.schemas.names import NODE_ACCOUNT
from tidegate.schemas.rbac import Permission, account, rules, watcher_permissions
from tidegate.sdk.declaration import Declaration

_workers = click.argument("workers", nargs=-1, metavar="[NAME | module:attr | file.py]...")


def as_yaml(manifests: list[dict[str, Any]]) -> str:
    import json

    import yaml

    # Through JSON, so that a shared part is written out and not as a YAML alias.
    return yaml.safe_dump_all(json.loads(json.dumps(manifests)), sort_keys=False, width=120)


def _print(manifests: list[dict[str, Any]]) -> None:
    click.echo(as_yaml(manifests), nl=False)


def _needs(declared: Sequence[Declaration], all_kinds: bool = False) -> tuple[set[Permission], set[Permission]]:
    """What these workers need of the API server, and what their watcher does."""
    from tidegate.runtime.registration import permissions

    kinds = [kind for worker in declared for kind in worker.kinds.values()]
    return {needed for worker in declared for needed in permissions(worker)}, watcher_permissions(kinds, all_kinds)


def chart_entry(declared: Sequence[Declaration]) -> dict[str, Any]:
    own, watched = _needs(declared)
    return {"names": [worker.name for worker in declared], "rules": rules(own), "watches": rules(watched)}


@click.command(short_help="Print CustomResourceDefinitions.")
@_workers
def crds(workers: tuple[str, ...]) -> None:
    """Print Tidegate's CustomResourceDefinitions, or those that the named workers define."""
    from tidegate.errors import ConfigurationError
    from tidegate.runtime.loading import is_built_in, load
    from tidegate.schemas.crds import InexpressibleType, crd
    from tidegate.schemas.resources import CUSTOM_RESOURCES

    resources = [
        each for worker in load(workers) for each in (CUSTOM_RESOURCES if is_built_in(worker) else worker.defines)
    ]
    if not resources:
        click.echo("These workers define no kind. Name any that they do in defines=[...].", err=True)
    try:
        _print([crd(resource) for resource in dict.fromkeys(resources)])
    except InexpressibleType as error:
        raise ConfigurationError(str(error)) from None


@click.command(short_help="Print accounts and their roles.")
@_workers
@options.option("--namespace", "-n", default="tidegate-system", help="Where the ServiceAccounts go. It must exist.")
@options.option("--node-namespace", show_default="--namespace", help="The gateway nodes' namespace.")
@options.option("--account", "account_name", default="tidegate-worker", help="The workers' ServiceAccount.")
@options.option("--all-kinds", is_flag=True, help="Let the watcher list everything, for its own --all-kinds.")
def rbac(
    workers: tuple[str, ...], namespace: str, node_namespace: str | None, account_name: str, all_kinds: bool
) -> None:
    """Print the accounts and roles that workers and their watcher need."""
    from tidegate.runtime.loading import load
    from tidegate.runtime.registration import permissions
    from tidegate.workers.node.agent import node_agent

    declared = load(workers)
    needs, watched = _needs(declared, all_kinds)
    # Roles for some workers have names of their own, so that applying them takes nothing from the others.
    suffix = f"-{declared[0].name}" if workers else ""
    manifests = account("tidegate-watcher", namespace, watched, suffix)
    manifests += account(account_name, namespace, needs, suffix)
    if any(worker.name == "rules" for worker in declared):
        manifests += account(
            NODE_ACCOUNT, node_namespace or namespace, permissions(node_agent("", "", Path())), local=True
        )
    _print(manifests)


@click.command("chart-values", short_help="Print Helm values that run your workers.")
@click.argument("name")
@click.argument("workers", nargs=-1, required=True, metavar="(module:attr | file.py)...")
def chart_values(name: str, workers: tuple[str, ...]) -> None:
    """Print Helm values that run your workers as the Deployment NAME.

    A file is copied into the values. A module must be in the image, which the entry's `image` can name.
    """
    from tidegate.errors import ConfigurationError
    from tidegate.runtime.loading import load

    entry = chart_entry(load(workers))
    paths = {each: Path(each) for each in workers if each.endswith(".py")}
    files = {path.name: path.read_text("utf-8") for path in paths.values()}
    if len(files) < len(paths):
        raise ConfigurationError("two of these files have one name; rename one, since they will share a directory")
    run = [paths[each].name if each in paths else each for each in workers]
    _print([{"extraWorkers": {name: {"run": run, **entry, **({"files": files} if files else {})}}}])
