"""Runs one benchmark, or all of them."""

import os
import sys
from pathlib import Path

import click

from bench import machine
from bench.debugging import debugging
from bench.failover import failover
from bench.forwarding import forwarding
from bench.healing import operator
from bench.idle import idle
from bench.many_rules import many_rules
from bench.results import DEFAULT_DIRECTORY
from bench.routes import routes
from bench.scaling import scaling
from bench.shapes import shapes
from bench.soak import soak
from bench.summary import report
from bench.wake import wake
from tidegate.errors import TidegateError
from tidegate.sandbox.signals import Interrupted, interruptible

BENCHMARKS = [wake, forwarding, many_rules, operator, routes, failover, scaling, shapes, debugging]
LONG_BENCHMARKS = [idle, soak]


@click.group(commands=[*BENCHMARKS, *LONG_BENCHMARKS, report], invoke_without_command=True)
@click.option("--tiny", is_flag=True, help="Only check that the benchmarks run.")
@click.option("--long", is_flag=True, help="Also run those that mostly wait, such as idle.")
@click.option(
    "--results",
    type=click.Path(file_okay=False, path_type=Path),
    default=DEFAULT_DIRECTORY,
    help="Where figures and the report are kept, in place of bench-results.",
)
@click.pass_context
def bench(context: click.Context, tiny: bool, long: bool, results: Path) -> None:
    """Run the named benchmark; or all but the long ones, and then the report."""
    click.echo(f"{machine.hardware()}, load {os.getloadavg()[0]:.1f}")
    if context.invoked_subcommand is None:
        for command in (*BENCHMARKS, *(LONG_BENCHMARKS if long else ()), report):
            context.invoke(command, tiny=tiny)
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
