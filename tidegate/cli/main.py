"""The command group."""

import importlib
import io
import sys

import click

from tidegate.errors import TidegateError

# Each command, and the module that defines it.
_COMMANDS = {
    "dev": "dev",
    "demo": "demo",
    "run": "roles",
    "watcher": "roles",
    "router": "roles",
    "worker": "roles",
    "node": "node",
    "bird": "node",
    "crds": "manifests",
    "rbac": "manifests",
    "chart-values": "manifests",
    "status": "status",
    "events": "events",
    "why": "why",
    "export": "events",
    "replay": "replay",
    "reconcile": "control",
    "retire": "control",
}


class _Commands(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(_COMMANDS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in _COMMANDS:
            return None
        module = importlib.import_module(f"tidegate.cli.{_COMMANDS[cmd_name]}")
        command: click.Command = getattr(module, cmd_name.replace("-", "_"))
        return command


@click.group(cls=_Commands, context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 120})
@click.version_option(package_name="tidegate")
def tidegate() -> None:
    """An event-sourced Kubernetes controller, and the layer-4 gateway built on it.

    Commands read KUBECONFIG and NATS_URL. Each flag has a variable too: --resync is TIDEGATE_RESYNC.
    """


def main() -> None:
    # Kubernetes stores JSON nested up to 10,000 deep, and one such object must not stop its whole kind.
    sys.setrecursionlimit(11_000)
    if isinstance(sys.stdout, io.TextIOWrapper):
        # Objects hold any text, whatever the locale can show.
        sys.stdout.reconfigure(errors="backslashreplace")
    try:
        tidegate(prog_name="tidegate")
    except TidegateError as error:
        click.echo(f"tidegate: {' '.join(str(error).split())}", err=True)
        sys.exit(2)
