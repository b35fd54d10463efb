"""`tidegate dev`: a sandbox to try things in."""

import shlex
import sys
import time
from contextlib import suppress
from typing import TYPE_CHECKING

import click

from tidegate.cli import options

if TYPE_CHECKING:
    from tidegate.sandbox.stack import Sandbox


@click.command()
@click.option(
    "--servers-only",
    is_flag=True,
    envvar="TIDEGATE_SERVERS_ONLY",
    show_envvar=True,
    help="Start no role, so that you can run them yourself.",
)
@options.sandbox_crds
def dev(servers_only: bool, gateway_api_crds: str | None) -> None:
    """Run Tidegate in a local sandbox until Ctrl-C.

    Starts etcd, kube-apiserver, kube-controller-manager and nats-server on free loopback ports, and prints the
    variables that point kubectl and tidegate at them. Your own cluster and kubeconfig are never used.
    """
    from tidegate.sandbox import gateway_crds
    from tidegate.sandbox.errors import SandboxError
    from tidegate.sandbox.signals import Interrupted, interruptible
    from tidegate.sandbox.stack import open_sandbox

    click.echo("Starting etcd, Kubernetes and NATS...", err=True)
    with suppress(Interrupted), interruptible(), open_sandbox(gateway_api_crds=gateway_api_crds) as sandbox:
        click.echo(gateway_crds.describe(gateway_api_crds), err=True)
        try:
            if not servers_only:
                sandbox.roles.start_pipeline()
            _print_directions(sandbox)
            while True:
                sandbox.check()
                time.sleep(0.2)
        except SandboxError:
            sandbox.roles.print_logs(sys.stderr)
            raise


def _print_directions(sandbox: "Sandbox") -> None:
    """Only the exports go to standard output, so that it can be saved and sourced."""
    # The cache also holds etcd and kubelet; they should not shadow the user's own.
    tools = sandbox.directory / "bin"
    tools.mkdir()
    (tools / "kubectl").symlink_to(sandbox.cluster.kubectl_path)
    click.echo("The sandbox is ready. In another terminal:\n", err=True)
    click.echo(
        f"export KUBECONFIG={shlex.quote(str(sandbox.cluster.kubeconfig))}\n"
        f"export NATS_URL={sandbox.nats.url}\n"
        f"export TIDEGATE_GATEWAY_API_CRDS={shlex.quote(sandbox.roles.environment['TIDEGATE_GATEWAY_API_CRDS'])}\n"
        f'export PATH={shlex.quote(str(tools))}:"$PATH"'
    )
    click.echo(
        f"\nkubectl is {sandbox.cluster.kubectl_path}\n"
        f"Logs are {sandbox.directory}/*.log\n"
        "Ctrl-C stops everything and deletes the sandbox.",
        err=True,
    )
