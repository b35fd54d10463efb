"""`tidegate why`."""

from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from tidegate.cli import options, sources

if TYPE_CHECKING:
    from tidegate.inspection.story import Story

_COLOURS = {"good": "green", "waiting": "yellow", "bad": "red", "write": "cyan"}


@click.command(short_help="Explain what an object waits for, and each decision on it.")
@click.argument("target", nargs=-1, required=True, metavar="KIND/NAME")
@sources.namespace
@options.option("--limit", type=click.IntRange(1), default=5, help="How many of its last decisions to show.")
@options.option("--verbose", "-v", is_flag=True, help="Show every read and every written field.")
@options.option("--html", type=click.Path(path_type=Path, dir_okay=False), help="Also write it as a page.")
@options.together(options.output, sources.file, options.nats)
def why(target: tuple[str, ...], limit: int, verbose: bool, html: Path | None, output: str, **flags: Any) -> None:
    """Explain an object: what it waits for, and what caused each decision."""
    from tidegate.cli.page import write_page
    from tidegate.inspection.story import Story
    from tidegate.inspection.targets import resolve_object
    from tidegate.inspection.why import explain
    from tidegate.schemas.wire import encode

    with sources.history(flags) as history:
        explanation = explain(history, *resolve_object(history, target, flags["namespace"]), limit)
    if html:
        write_page(explanation, html)
    if output == "json":
        click.echo(encode(explanation))
    else:
        _show(Story(explanation, verbose))


def _show(story: "Story") -> None:
    from tidegate.cli.escaping import plain

    for section in (story.summary, story.now, *story.decisions):
        gap = "" if section is story.summary else "\n"
        click.secho(gap + plain(section.title), bold=True)
        width = max((len(row.label) + 2 for row in section.rows if row.label), default=0)
        for row in section.rows:
            text = click.style(plain(row.text), fg=_COLOURS.get(row.tone), dim=row.tone == "quiet")
            click.echo(f"  {plain(row.label):<{width}}{'    ' if row.detail else ''}{text}")
