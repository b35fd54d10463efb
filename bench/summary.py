"""Writes the saved figures as Markdown tables and a chart."""

from collections.abc import Iterable, Iterator, Sequence

import click

from bench import results
from bench.chart import chart
from bench.report import COLUMNS, rows
from bench.results import Result


@click.command()
@click.option("--tiny", is_flag=True, help="Report the tiny runs.")
def report(tiny: bool) -> None:
    """Write tables and a chart from the saved figures."""
    saved, directory = results.saved(), results.directory()
    if not saved:
        raise click.ClickException(f"no figures are saved in {directory}: run a benchmark first")
    # Those with the most targets first, since they are the headline.
    ordered = sorted(saved.values(), key=lambda result: (-_targets(result), result.command))
    figures = [figure for result in ordered for figure in result.figures]
    (directory / "chart.svg").write_text(chart(figures, ", ".join({each.hardware for each in ordered})), "utf-8")
    (directory / "report.md").write_text("\n".join(_markdown(ordered)), "utf-8")
    click.echo(f"Wrote {directory / 'report.md'} and chart.svg beside it")


def _targets(result: Result) -> int:
    return sum(other.is_headline for figure in result.figures for other in figure.beside)


def _markdown(ordered: Sequence[Result]) -> Iterator[str]:
    yield "# Benchmarks\n\n![Tidegate beside its peers](chart.svg)\n"
    yield "Each figure is a median, with the lowest and highest run in brackets. A ratio is ours to theirs.\n"
    for result in ordered:
        yield f"## {result.title}\n\n`{result.command}`, on {result.date}, ending at load {result.load:.1f}.\n"
        yield _table(COLUMNS, rows(result.figures))
    yield "## Versions and hardware\n"
    # Saved runs can be of different days, so a component may have several versions.
    used: dict[str, set[str]] = {}
    for result in ordered:
        for name, version in {"Hardware": result.hardware, **result.versions}.items():
            used.setdefault(name, set()).add(version)
    yield _table(("Component", "Used"), ((name, "; ".join(sorted(versions))) for name, versions in used.items()))


def _table(columns: Sequence[str], body: Iterable[Sequence[str]]) -> str:
    return "".join(f"| {' | '.join(row)} |\n" for row in (columns, ["---"] * len(columns), *body))
