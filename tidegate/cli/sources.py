"""What the inspection commands share: where history comes from, times, and progress."""

import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from datetime import UTC, datetime
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from tidegate.cli import options

if TYPE_CHECKING:
    from tidegate.inspection.history import History
    from tidegate.inspection.live import LiveHistory

_PATIENCE_SECONDS = 0.5
_LINE_SECONDS = 5


class Moment(click.ParamType[Callable[[float], float]]):
    """A time, or a duration before the present. It converts to a function of the present."""

    name = "time"

    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> Callable[[float], float]:
        try:
            ago = options.DURATION.convert(value, param, ctx)
            return lambda now: now - ago
        except click.BadParameter:
            pass
        try:
            moment = datetime.fromisoformat(value.strip().upper())
        except ValueError:
            self.fail(
                f"{value!r} is neither a duration such as 10m nor a time such as 2030-01-31T08:00:00Z", param, ctx
            )
        # Times are shown in UTC, so one that is copied back is too.
        return lambda now: moment.replace(tzinfo=moment.tzinfo or UTC).timestamp()


file = options.option("--file", type=click.Path(path_type=Path), help="Read an export instead of NATS.")
namespace = options.option("--namespace", "-n", help="The object's namespace.")
time_range = options.together(
    options.option("--since", type=Moment(), help="From this time (UTC unless it says otherwise), or this long ago."),
    options.option("--until", type=Moment(), help="Up to this time, or this long ago."),
)


def bounds(history: "History", flags: dict[str, Any]) -> tuple[float | None, float | None]:
    from tidegate.inspection.targets import check_range

    since, until = (moment and moment(history.now) for moment in (flags["since"], flags["until"]))
    if warning := check_range(history, since, until):
        click.echo(f"tidegate: {warning}", err=True)
    return since, until


def live(flags: dict[str, Any]) -> "LiveHistory":
    from tidegate.inspection.live import LiveHistory

    return LiveHistory(options.settings(flags))


@contextmanager
def history(flags: dict[str, Any]) -> Iterator["History"]:
    from tidegate.inspection.export import FileHistory

    if not flags["file"]:
        with live(flags) as source:
            yield source
        return
    with progress("reading") as advance, FileHistory(flags["file"], advance) as opened:
        advance(-1, 0)
        yield opened


@contextmanager
def progress(doing: str, shown: bool = True) -> Iterator[Callable[[int, int], None]]:
    """On standard error, and only for work that takes a while: a bar on a terminal, and else a line now and then.

    A negative amount ends it early.
    """
    from rich.console import Console
    from rich.progress import Progress

    on_terminal = sys.stderr.isatty()
    bar = Progress(console=Console(stderr=True), transient=True, redirect_stdout=sys.stdout.isatty())
    task = bar.add_task(doing)
    next_update = time.monotonic() + (_PATIENCE_SECONDS if on_terminal else _LINE_SECONDS)

    def advance(done: int, total: int) -> None:
        nonlocal next_update
        if done < 0:
            stop()
        elif shown and time.monotonic() >= next_update:
            next_update = time.monotonic() + (0.1 if on_terminal else _LINE_SECONDS)
            if on_terminal:
                bar.start()
                bar.update(task, completed=done, total=total)
            else:
                click.echo(f"{doing}: {min(done / max(total, 1), 1):.0%}", err=True)

    def stop() -> None:
        if bar.live.is_started:
            bar.stop()

    try:
        yield advance
    finally:
        stop()
