"""Printing for people. Text from the cluster stays text: no markup, and no control characters."""

from rich.console import Console
from rich.table import Table
from rich.text import Text

from tidegate.cli.escaping import plain as plain


def text(value: object, style: str = "") -> Text:
    return Text(plain(value), style)


def console() -> Console:
    """In a pipe nothing is wrapped, so that `grep` finds whole lines."""
    screen = Console(highlight=False, markup=False, emoji=False)
    return screen if screen.is_terminal else Console(highlight=False, markup=False, emoji=False, width=100_000)


def table(*headers: str) -> Table:
    result = Table(box=None, pad_edge=False, header_style="bold")
    for header in headers:
        result.add_column(header, overflow="fold")
    return result


def show(screen: Console, content: Table) -> None:
    """Prints a table, unless it is empty, without the spaces that pad its last column."""
    if content.row_count:
        with screen.capture() as captured:
            screen.print(content)
        screen.file.write("".join(f"{line.rstrip()}\n" for line in captured.get().splitlines()) + "\n")
