"""The commands that ask something of a running installation."""

import sys
import time
from typing import TYPE_CHECKING, Any

import click

from tidegate.cli import options, sources
from tidegate.cli.escaping import plain
from tidegate.errors import TidegateError

if TYPE_CHECKING:
    from tidegate.inspection.history import History
    from tidegate.inspection.live import LiveHistory

_WAIT_SECONDS = 10


def _registered(history: "History", name: str) -> list[str]:
    """A follower is registered once for each declaration that it has had."""
    from tidegate.inspection.targets import suggest

    declared = {each.name: each.name.partition(".")[0] for each in history.workers}
    found = [full for full, short in declared.items() if name in (full, short)]
    if not found:
        known = sorted(set(declared.values()))
        advice = suggest(name, known) or f"; there are {', '.join(known) or 'none'}"
        raise TidegateError(f"no worker named {name} is registered{advice}")
    return found


@click.command(short_help="Wake one key now, or all of a kind or a worker.")
@click.argument("target", nargs=-1, metavar="[KIND[/NAME]]")
@sources.namespace
@options.option("--worker", "-w", help="Only this worker. With no object, all of its keys.")
@options.nats
def reconcile(target: tuple[str, ...], worker: str | None, **flags: Any) -> None:
    """Wake a key now and show the outcome, or wake all keys of a kind or a worker.

    Exits 1 if the reconcile fails, or has not ended after 10 s.
    """
    from tidegate.inspection.targets import resolve_kind, resolve_object, split_target
    from tidegate.inspection.wording import counted
    from tidegate.schemas.control import Request

    text, name = split_target(target)
    if not (text or worker):
        raise click.UsageError("name KIND/NAME, a KIND, or --worker")
    with sources.live(flags) as history:
        if name:
            kind, key = resolve_object(history, target, flags["namespace"])
            ended_well = [_reconcile_key(history, each, key) for each in _reconcilers(history, kind, worker)]
            sys.exit(0 if all(ended_well) else 1)
        if flags["namespace"]:
            raise TidegateError("this would wake the keys of every namespace; name an object, or drop -n")
        for each in _reconcilers(history, resolve_kind(history, text).kind if text else None, worker):
            count = history.ask_router(Request(action="reconcile", worker=each, key=""))
            click.echo(f"{each}: woke {counted(count, 'key')}")


def _reconcilers(history: "History", kind: str | None, worker: str | None) -> list[str]:
    found = {each.name for each in history.workers if each.kind and kind in (None, each.kind)}
    if worker:
        found &= set(_registered(history, worker))
    if not found:
        subject = f"{worker} does not reconcile" if worker else "no worker reconciles"
        raise TidegateError(f"{subject} {kind or 'any kind'}")
    return sorted(found)


def _reconcile_key(history: "LiveHistory", worker: str, key: str) -> bool:
    from tidegate.inspection.wording import counted, describe_outcome
    from tidegate.schemas.control import Request

    before = history.last_decisions(worker, key, 1)
    history.ask_router(Request(action="reconcile", worker=worker, key=key))
    deadline = time.monotonic() + _WAIT_SECONDS
    while (after := history.last_decisions(worker, key, 1)) == before:
        if time.monotonic() > deadline:
            click.echo(f"{worker}: still queued; see `tidegate status`")
            return False
        time.sleep(0.02)
    sequence, _, decision = after[0]
    writes = counted(sum(write.result == "written" for write in decision.writes), "write")
    outcome = describe_outcome(decision.outcome, decision.reason, decision.message)
    click.echo(plain(f"{worker}: decision #{sequence}, {writes}, {outcome}"))
    return decision.outcome != "failed"


@click.command(short_help="Forget a worker that is gone for good.")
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
