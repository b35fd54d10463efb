"""`tidegate node`."""

import os
import re
from pathlib import Path
from typing import Any

import click

from tidegate.cli import options

_NAME = re.compile(r"[a-z0-9]([-a-z0-9.]{0,251}[a-z0-9])?")


def _name(ctx: click.Context, param: click.Parameter, value: str) -> str:
    if not _NAME.fullmatch(value):
        raise click.BadParameter("a Kubernetes name has lower-case letters, digits, dashes and dots")
    return value


@click.command()
@options.option("--name", required=True, callback=_name, help="The node, as its NetworkGateway names it.")
@options.option("--namespace", "-n", required=True, callback=_name, help="The namespace of its pool.")
@options.option(
    "--state-dir",
    type=click.Path(path_type=Path, file_okay=False),
    show_default="/run/tidegate/NAME, or the user's runtime directory",
    help="Where BIRD's configuration and socket go.",
)
@options.option("--external-bird", is_flag=True, help="Another process runs BIRD on the files in --state-dir.")
@options.together(options.kubeconfig, options.role)
def node(name: str, namespace: str, state_dir: Path | None, external_bird: bool, **flags: Any) -> None:
    """Forward and announce a namespace's rules on this machine."""
    import platformdirs

    from tidegate.cli.roles import start
    from tidegate.schemas.wire import digest
    from tidegate.workers.node.agent import node_agent

    if state_dir is None:
        root = Path("/run/tidegate") if os.access("/run", os.W_OK) else platformdirs.user_runtime_path("tidegate")
        # A socket's path is limited to about a hundred bytes.
        state_dir = root / (name if len(name) <= 40 else digest(name))
    start(["node"], [node_agent(name, namespace, state_dir.absolute(), external_bird)], flags)


@click.command(short_help="Run BIRD for a node that has --external-bird.")
@options.option("--name", required=True, callback=_name, help="The node.")
@options.option("--state-dir", required=True, type=click.Path(path_type=Path, file_okay=False), help="The agent's.")
def bird(name: str, state_dir: Path) -> None:
    """Run BIRD in the foreground, for `tidegate node --external-bird`."""
    from tidegate.errors import TidegateError
    from tidegate.workers.node.bgp.daemon import find_bird
    from tidegate.workers.node.bgp.directory import Directory
    from tidegate.workers.node.bgp.errors import BirdUnavailable
    from tidegate.workers.node.bgp.speaker import ensure_config

    try:
        ensure_config(state_dir, name)
        program, files = find_bird(), Directory(state_dir)
    except BirdUnavailable as error:
        raise TidegateError(str(error)) from None
    os.execv(program, [program, "-f", "-c", str(files.config), "-s", str(files.socket)])
