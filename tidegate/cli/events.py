"""`tidegate events` and `tidegate export`."""

import sys
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from tidegate.cli import options, sources
from tidegate.cli.escaping import plain
from tidegate.errors import TidegateError

if TYPE_CHECKING:
    from tidegate.inspection.history import History, Logged

_JSON_FIELDS = ("kind", "namespace", "name", "changed", "deleted", "object")


@click.command()
@click.argument("target", nargs=-1, metavar="[KIND[/NAME]]")
@options.option("--kind", help="Only this kind, in place of the argument.")
@options.option("--name", help="Only objects of this name, of any kind.")
@options.together(sources.namespace, sources.time_range)
@options.option("--follow", "-f", is_flag=True, help="Go on with new events as they come.")
@options.option("--diff", is_flag=True, help="Show which fields changed.")
@options.together(options.output, sources.file, options.nats)
def events(target: tuple[str, ...], follow: bool, diff: bool, output: str, **flags: Any) -> None:
    """List the changes in the log. With -o json, one object a line."""
    from itertools import takewhile

    from tidegate.inspection.explanation import happening
    from tidegate.inspection.history import Selection
    from tidegate.inspection.targets import clock, resolve_kind, split_target
    from tidegate.inspection.wording import short
    from tidegate.schemas.wire import encode

    if follow and flags["file"]:
        raise TidegateError("an export has no new events; drop --follow or --file")
    if follow and flags["until"]:
        raise TidegateError("--follow has no end; drop it or --until")
    kind, name = split_target(target)
    kind, name = kind or flags["kind"], name or flags["name"]
    with sources.history(flags) as history:
        state = resolve_kind(history, kind) if kind else None
        namespace = flags["namespace"] if state is None or state.namespaced else None
        selection = Selection(state.kind if state else None, namespace, name)
        since, until = sources.bounds(history, flags)
        chosen = takewhile(lambda each: not until or each.time <= until, history.events(selection, since, follow))
        shown = False
        for logged, before in _with_last_versions(history, chosen) if diff else ((each, None) for each in chosen):
            found, shown = happening(logged, before), True
            if output == "json":
                line: dict[str, Any] = {"sequence": logged.sequence, "time": logged.time}
                line |= {field: getattr(logged.record, field) for field in _JSON_FIELDS}
                if diff:
                    line["changes"] = found.changes
                sys.stdout.buffer.write(encode(line) + b"\n")
            else:
                title = f"{clock(logged.time)}  #{logged.sequence:<7} {short(found.kind)} {found.key}  {found.what}"
                sys.stdout.write(f"{plain(title)}\n")
                sys.stdout.writelines(f"    {plain(change)}\n" for change in found.changes)
            if follow:
                sys.stdout.flush()
        if not shown:
            click.echo("No events match.", err=True)


def _with_last_versions(history: "History", events: Iterable["Logged"]) -> Iterator[tuple["Logged", "Logged | None"]]:
    from tidegate.inspection.explanation import event_of

    # The last version of each live object, by sequence, which spares a request for each difference.
    latest: dict[int, Logged] = {}
    for logged in events:
        event = event_of(logged)
        yield logged, latest.pop(event.previous, None) or history.event(event.previous)
        if not event.deleted:
            latest[logged.sequence] = logged


@click.command()
@click.argument("file", type=click.Path(path_type=Path, allow_dash=True, dir_okay=False))
@options.nats
def export(file: Path, **flags: Any) -> None:
    """Save the log and the decisions as JSON Lines, for --file. It holds the watched objects, but no Secret value."""
    from tidegate.inspection.export import export as write

    with sources.live(flags) as history, sources.progress("exporting") as advance:
        lines = write(history, file, advance)
    click.echo(f"Exported {lines:,} lines.", err=True)
