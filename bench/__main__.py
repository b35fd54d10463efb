"""Runs one benchmark, or all of them."""

import os
import platform
import sys

import click

from bench.first_packet import first_packet
from bench.healing import operator
from bench.wake import wake
from tidegate.errors import TidegateError
from tidegate.sandbox.signals import Interrupted, interruptible

BENCHMARKS = [wake, first_packet, operator]


@click.group(commands=BENCHMARKS, invoke_without_command=True)
@click.option("--tiny", is_flag=True, help="Only check that the benchmarks run.")
@click.pass_context
def bench(context: click.Context, tiny: bool) -> None:
    """Run the named benchmark, or all of them."""
    cores = len(os.sched_getaffinity(0))
    click.echo(
        f"{cores} cores, {platform.machine()}, Python {platform.python_version()}, load {os.getloadavg()[0]:.1f}"
    )
    if context.invoked_subcommand is None:
        for benchmark in BENCHMARKS:
            context.invoke(benchmark, tiny=tiny)
    elif tiny:
        context.default_map = {context.invoked_subcommand: {"tiny": True}}


if __name__ == "__main__":
    try:
        with interruptible():
            bench(prog_name="./dev bench")
    except Interrupted as interruption:
        sys.exit(interruption.exit_status)
    except TidegateError as error:
        sys.exit(f"bench: {error}")
