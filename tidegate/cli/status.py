"""`tidegate status`."""

import sys
from typing import TYPE_CHECKING, Any

import click

from tidegate.cli import options
from tidegate.schemas import names

if TYPE_CHECKING:
    from tidegate.schemas.status import Report

_KEYS_SHOWN = 10


@click.command()
@options.together(options.nats, options.output)
def status(output: str, **flags: Any) -> None:
    """Show roles, kinds, backlogs, and failing and parked keys.

    Exits 1 if a role is missing or in trouble, or a kind that is needed is not synced.
    """
    import asyncio

    from tidegate.broker.connection import Broker
    from tidegate.inspection.status import gather
    from tidegate.schemas.wire import encode

    async def ask() -> "Report":
        async with Broker.connect(options.settings(flags)) as broker:
            return await gather(broker)

    report = asyncio.run(ask())
    if output == "json":
        click.echo(encode(report))
    else:
        _show(report)
    sys.exit(0 if report.healthy else 1)


def _show(report: "Report") -> None:
    from tidegate.cli.terminal import console, show, table, text

    screen = console()
    roles = table("ROLE", "INSTANCE", "STATE")
    for member in report.roles:
        state = "in trouble" if member.problem else "active" if member.active else "standby"
        roles.add_row(member.role, text(member.instance), text(state, "red" if member.problem else ""))
    show(screen, roles)

    kinds = table("KIND", "STATE")
    for kind in report.kinds:
        kinds.add_row(text(kind.kind), text(kind.state, "" if kind.state == "synced" else "red"))
    show(screen, kinds)

    workers = table("WORKER", "PODS", "KEYS", "BACKLOG", "WORKING", "FAILING", "PARKED")
    stuck = table("STATE", "WORKER", "KEY", "REASON", "MESSAGE")
    for worker in report.workers:
        failing, parked = sum(worker.failing_by_reason.values()), sum(worker.parked_by_reason.values())
        counts = (worker.name, worker.pods, worker.keys, worker.backlog, worker.working, failing, parked)
        workers.add_row(*map(text, counts))
        for state, keys, total in (("failing", worker.failing, failing), ("parked", worker.parked, parked)):
            for key in keys[:_KEYS_SHOWN]:
                label = text(f"failing, try {key.attempt}", "red") if state == "failing" else text(state, "yellow")
                stuck.add_row(label, *map(text, (worker.name, key.key, key.reason, key.message)))
            if total > _KEYS_SHOWN:
                stuck.add_row(state, text(worker.name), f"and {total - _KEYS_SHOWN:,} more")
    show(screen, workers)
    show(screen, stuck)

    if report.installation:
        installation = table("GATEWAYAPI", "STATUS", "MESSAGE")
        for type in (names.AVAILABLE, names.PROGRESSING, names.DEGRADED):
            if condition := report.installation.condition(type):
                installation.add_row(type, condition.status, text(condition.message))
        for repair in report.installation.repairs[-3:]:
            installation.add_row(names.REPAIRED, text(repair.time), text(repair.message))
        show(screen, installation)

    for line in report.waiting:
        screen.print(text(line, "yellow"), soft_wrap=True)
    for problem in report.problems:
        screen.print(text(problem, "red"), soft_wrap=True)
    if report.healthy:
        screen.print(text("Every role is up, and every kind that is needed is synced.", "green"))
