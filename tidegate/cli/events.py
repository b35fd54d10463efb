"""`tidegate events` and `tidegate export`."""

from pathlib import Path
from typing import Any

import click

from tidegate.cli import options, sources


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
    import sys

    from tidegate.cli.terminal import plain
    from tidegate.errors import TidegateError
    from tidegate.inspection.history import Logged, Selection
    from tidegate.inspection.targets import clock, resolve_kind, split_target
    from tidegate.inspection.why import happening, short
    from tidegate.schemas.events import Event
    from tidegate.schemas.wire import encode

    if follow and flags["file"]:
        raise TidegateError("an export has no new events; drop --follow or --file")
    kind, name = split_target(target)
    with sources.history(flags) as history:
        state = resolve_kind(history, kind or flags["kind"]) if kind or flags["kind"] else None
        namespace = flags["namespace"] if state is None or state.namespaced else None
        selection = Selection(state.kind if state else None, namespace, name or flags["name"])
        since, until = sources.bounds(history, flags)
        # The last version of each live object, by sequence, which spares a request for each difference.
        latest: dict[int, Logged] = {}
        shown = False
        for logged in history.events(selection, since, follow):
            event = logged.record
            assert isinstance(event, Event)
            if until and logged.time > until:
                break
            before = latest.pop(event.previous, None) or history.event(event.previous) if diff else None
            if diff and not event.deleted:
                latest[logged.sequence] = logged
            found, shown = happening(logged, before), True
            if output == "json":
                line: dict[str, Any] = {"sequence": logged.sequence, "time": logged.time}
                line |= {
                    key: getattr(event, key) for key in ("kind", "namespace", "name", "changed", "deleted", "object")
                }
                sys.stdout.buffer.write(encode(line | ({"changes": found.changes} if diff else {})) + b"\n")
            else:
                lines = [f"{clock(logged.time)}  #{logged.sequence:<7} {short(found.kind)} {found.key}  {found.what}"]
                lines += [f"    {change}" for change in found.changes]
                sys.stdout.write("".join(f"{plain(line)}\n" for line in lines))
            if follow:
                sys.stdout.flush()
        if not shown:
            click.echo("No events match.", err=True)


@click.command()
@click.argument("file", type=click.Path(path_type=Path, allow_dash=True, dir_okay=False))
@options.nats
def export(file: Path, **flags: Any) -> None:
    """Save the log and the decisions as JSON Lines, for --file. It holds the watched objects, but no Secret value."""
    from tidegate.inspection.export import export as write

    with sources.live(flags) as history, sources.progress("exporting") as advance:
        lines = write(history, file, advance)
    click.echo(f"Exported {lines:,} lines.", err=True)
