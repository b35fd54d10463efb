"""Printing for people. Text from the cluster stays text: no markup, and no control characters."""

from rich.console import Console
from rich.table import Table
from rich.text import Text

_CONTROLS = {code: f"\\x{code:02x}" for code in (*range(32), *range(127, 160))}
_CONTROLS |= {code: f"\\u{code:04x}" for code in (*range(0x202A, 0x202F), *range(0x2066, 0x206A))}


def plain(value: object) -> str:
    return str(value).translate(_CONTROLS)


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
