"""`tidegate replay`."""

import sys
from contextlib import redirect_stdout
from typing import TYPE_CHECKING, Any

import click

from tidegate.cli import options, sources
from tidegate.cli.escaping import plain
from tidegate.errors import TidegateError

if TYPE_CHECKING:
    from tidegate.inspection.replay import Difference, Tally
    from tidegate.sdk.worker import Worker


@click.command(short_help="Run workers' current code on recorded history.")
@click.argument("target", nargs=-1, metavar="[KIND/NAME]")
@options.together(sources.namespace, sources.time_range)
@options.option("--worker", "-w", multiple=True, metavar="NAME|module:attr|file.py", help="Only this code; repeatable.")
@options.option("--decision", type=click.IntRange(1), help="Only the decision with this number, as `why` shows it.")
@options.option("--pdb", is_flag=True, help="Stop in the debugger at the start of each reconcile.")
@options.together(options.output, sources.file, options.nats)
def replay(
    target: tuple[str, ...], worker: tuple[str, ...], decision: int | None, pdb: bool, output: str, **flags: Any
) -> None:
    """Run workers' current code on recorded history, and show each decision that differs. It writes nowhere.

    Exits 0 if none differs, 1 if some do, and 2 if none could be replayed.
    """
    from tidegate.inspection.replay import Scope, Tally
    from tidegate.inspection.rerun import rerun
    from tidegate.inspection.targets import resolve_object
    from tidegate.runtime.loading import load
    from tidegate.schemas.wire import encode
    from tidegate.sdk.worker import Worker

    tally, found = Tally(), []
    # What a worker prints must not end up in the JSON. A progress bar would get in a debugger's way.
    with (
        redirect_stdout(sys.stderr if output == "json" else sys.stdout),
        sources.history(flags) as history,
        sources.progress("replaying", not (pdb or target or decision)) as advance,
    ):
        declared = load(worker) if worker else []
        for each in (declared or load([])) if pdb else ():
            if isinstance(each, Worker):
                _stop_in(each)
        kind, key = resolve_object(history, target, flags["namespace"]) if target else (None, None)
        scope = Scope(*sources.bounds(history, flags), kind, key, decision, None if target else flags["namespace"])
        for difference in rerun(history, declared, scope, tally, advance):
            if output == "json":
                found.append(difference)
            else:
                _show(difference)
    if output == "json":
        click.echo(encode({"differences": found, "tally": tally}))
    else:
        _show_tally(tally)
    if not (tally.same or tally.different):
        missing = f"these workers have no decision {f'#{decision}' if decision else 'that matches'}"
        raise TidegateError("nothing could be replayed" if tally.skipped else missing)
    sys.exit(1 if tally.different else 0)


def _stop_in(worker: "Worker") -> None:
    """Stops on the reconciler's own first line, even if it is a coroutine or has decorators."""
    import inspect
    import pdb
    from functools import wraps

    reconcile, code = worker.reconcile, inspect.unwrap(worker.reconcile).__code__

    @wraps(reconcile)
    def stopping(*arguments: Any) -> Any:
        debugger = pdb.Pdb()
        debugger.reset()

        def on_call(frame: Any, event: str, argument: Any) -> Any:
            if frame.f_code is code:
                debugger.set_trace(frame)
                return debugger.trace_dispatch
            return None

        sys.settrace(on_call)
        return reconcile(*arguments)

    worker.reconcile = stopping


def _show(difference: "Difference") -> None:
    from tidegate.inspection.targets import clock

    which = f"Decision #{difference.decision} by" if difference.decision else "A new decision by"
    click.secho(plain(f"{which} {difference.worker} on {difference.key} at {clock(difference.time)}"), bold=True)
    for line in (*map(str, difference.changes), *difference.trace.splitlines()):
        click.echo(f"    {plain(line)}")


def _show_tally(tally: "Tally") -> None:
    for note in tally.notes:
        click.echo(plain(note))
    for reason, skipped in tally.skipped.items():
        more = f", and {skipped.count - len(skipped.named):,} more" if skipped.count > len(skipped.named) else ""
        click.secho(plain(f"Not replayed, because {reason}: {', '.join(skipped.named)}{more}"), fg="yellow")
    unreplayed = sum(skipped.count for skipped in tally.skipped.values())
    click.echo(f"{tally.same:,} the same, {tally.different:,} different, {unreplayed:,} not replayed")
