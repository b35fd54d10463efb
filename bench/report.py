"""Figures as rows of text, for the terminal and for Markdown."""

from collections.abc import Iterable, Iterator, Sequence
from statistics import median

from rich import box
from rich.console import Console
from rich.table import Table

from bench.figures import Beside, Figure, Unit

COLUMNS = ("Measure", "Runs", "Tidegate", "Beside", "Its figure", "Ratio", "Target", "Result")


def print_figures(title: str, figures: Iterable[Figure]) -> None:
    printed = table(*COLUMNS)
    for row in rows(figures):
        printed.add_row(*row)
    console = Console(highlight=False)
    if not console.is_terminal:
        console.width = 200
    console.print(f"\n[bold]{title}[/]", printed)


def table(label: str, *columns: str) -> Table:
    table = Table(label, box=box.SIMPLE_HEAD)
    for column in columns:
        table.add_column(column, justify="right")
    return table


def rows(figures: Iterable[Figure]) -> Iterator[tuple[str, ...]]:
    for figure in figures:
        ours = (figure.measure, str(len(figure.runs)), spread(figure.runs, figure.unit))
        if figure.limit is not None or not figure.beside:
            limit = "" if figure.limit is None else f"≤ {spread([figure.limit], figure.unit)}"
            yield *ours, "", "", "", limit, figure.verdict(None)
            ours = ("", "", "")
        for other in figure.beside:
            theirs = (other.name, spread(other.runs, figure.unit), number(figure.ratio(other)))
            yield *ours, *theirs, _target(other), figure.verdict(other)
            ours = ("", "", "")


def spread(runs: Sequence[float], unit: Unit) -> str:
    """The median, with the lowest and the highest in brackets."""
    scale, suffix = (1000, "ms") if unit == "s" and median(runs) < 1 else (1, unit)
    middle, lowest, highest = (number(pick(runs) * scale) for pick in (median, min, max))
    text = f"{middle} {suffix}".replace(" /", "/").replace(" %", "%").strip()
    return f"{text} ({lowest}\N{EN DASH}{highest})" if len(runs) > 1 else text


def number(value: float) -> str:
    return f"{value:,.0f}" if value >= 100 else f"{value:.3g}"


def _target(other: Beside) -> str:
    return "" if other.target is None else f"{'≥' if other.at_least else '≤'} {number(other.target)}"
