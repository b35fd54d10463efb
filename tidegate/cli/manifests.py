"""The commands that print manifests."""

from pathlib import Path
from typing import Any

import click

from tidegate.cli import options
from tidegate.schemas.names import NODE_ACCOUNT

_workers = click.argument("workers", nargs=-1, metavar="[NAME | module:attr | file.py]...")


def _print(manifests: list[dict[str, Any]]) -> None:
    import json

    import yaml

    # Through JSON, so that a shared part is written out and not as a YAML alias.
    click.echo(yaml.safe_dump_all(json.loads(json.dumps(manifests)), sort_keys=False, width=120), nl=False)


@click.command()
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


@click.command()
@_workers
@options.option("--namespace", "-n", default="tidegate-system", help="Where the ServiceAccounts go.")
@options.option("--node-namespace", show_default="--namespace", help="The gateway nodes' namespace.")
@options.option("--account", "account_name", default="tidegate-worker", help="The workers' ServiceAccount.")
@options.all_kinds
def rbac(
    workers: tuple[str, ...], namespace: str, node_namespace: str | None, account_name: str, all_kinds: bool
) -> None:
    """Print the accounts and roles that workers and their watcher need."""
    from tidegate.runtime.loading import load
    from tidegate.runtime.registration import permissions
    from tidegate.schemas.rbac import account, watcher_permissions
    from tidegate.workers.node.agent import node_agent

    declared = load(workers)
    kinds = [kind for worker in declared for kind in worker.kinds.values()]
    # Roles for some workers have names of their own, so that applying them takes nothing from the others.
    suffix = f"-{declared[0].name}" if workers else ""
    needs = [needed for worker in declared for needed in permissions(worker)]
    manifests = account("tidegate-watcher", namespace, watcher_permissions(kinds, all_kinds), suffix)
    manifests += account(account_name, namespace, needs, suffix)
    if any(worker.name == "rules" for worker in declared):
        manifests += account(
            NODE_ACCOUNT, node_namespace or namespace, permissions(node_agent("", "", Path())), local=True
        )
    _print(manifests)
