"""The commands that ask something of a running installation."""

import sys
import time
from typing import TYPE_CHECKING, Any

import click

from tidegate.cli import options, sources

if TYPE_CHECKING:
    from tidegate.inspection.history import History

_WAIT_SECONDS = 10


def _registered(history: "History", name: str) -> list[str]:
    """A follower is registered once for each declaration that it has had."""
    from tidegate.errors import TidegateError
    from tidegate.inspection.targets import suggest

    plain = {each.name: each.name.partition(".")[0] for each in history.workers}
    found = [full for full, short in plain.items() if name in (full, short)]
    if not found:
        known = sorted(set(plain.values()))
        raise TidegateError(
            f"no worker named {name} is registered{suggest(name, known) or '; there are ' + ', '.join(known)}"
        )
    return found


@click.command()
@click.argument("target", nargs=-1, metavar="[KIND[/NAME]]")
@sources.namespace
@options.option("--worker", "-w", help="Only this worker. With no object, all of its keys.")
@options.nats
def reconcile(target: tuple[str, ...], worker: str | None, **flags: Any) -> None:
    """Wake a key now and show the outcome, or wake all keys of a kind or a worker.

    Exits 1 if the reconcile fails, or has not ended after 10 s.
    """
    from tidegate.cli.terminal import plain
    from tidegate.errors import TidegateError
    from tidegate.inspection.targets import resolve_kind, resolve_object, split_target
    from tidegate.schemas.control import Request

    text, name = split_target(target)
    if not (text or worker):
        raise click.UsageError("name KIND/NAME, a KIND, or --worker")
    with sources.live(flags) as history:
        kind, key = (
            resolve_object(history, target, flags["namespace"])
            if name
            else (text and resolve_kind(history, text).kind, "")
        )
        chosen = _registered(history, worker) if worker else None
        workers = [
            each.name
            for each in history.workers
            if each.kind and kind in (None, each.kind) and (not chosen or each.name in chosen)
        ]
        if not workers:
            raise TidegateError(
                f"{worker or 'no worker'} {'does not reconcile' if worker else 'reconciles'} {kind or 'any kind'}"
            )
        well = True
        for each in sorted(workers):
            before = history.last_decisions(each, key, 1) if key else []
            count = history.ask_router(Request(action="reconcile", worker=each, key=key))
            if not key:
                click.echo(f"{each}: woke {count:,} keys")
                continue
            deadline = time.monotonic() + _WAIT_SECONDS
            while (after := history.last_decisions(each, key, 1)) == before and time.monotonic() < deadline:
                time.sleep(0.02)
            if after == before:
                click.echo(f"{each}: still queued; see `tidegate status`")
                well = False
                continue
            decision = after[0].decision
            writes = sum(write.result == "written" for write in decision.writes)
            why = f" ({decision.reason}: {decision.message})" if decision.reason else ""
            click.echo(plain(f"{each}: {decision.outcome}{why}, {writes} writes, in decision #{after[0].sequence}"))
            well &= decision.outcome != "failed"
    sys.exit(0 if well else 1)


@click.command()
@click.argument("worker")
@options.nats
def retire(worker: str, **flags: Any) -> None:
    """Forget a worker that is gone for good: its registration, queue and decisions.

    What it wrote to Kubernetes stays, its finalizers too.
    """
    from tidegate.schemas.control import Request

    with sources.live(flags) as history:
        for name in _registered(history, worker):
            history.ask_router(Request(action="retire", worker=name))
    click.echo(f"Retired {worker}.")
