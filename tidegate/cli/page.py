"""An explanation as one page that needs neither a network nor a script."""

from importlib.resources import files
from pathlib import Path

from tidegate.cli.escaping import markup
from tidegate.cli.graph import Graph
from tidegate.errors import TidegateError
from tidegate.inspection.explanation import Explanation
from tidegate.inspection.story import Row, Section, Story, tone_of
from tidegate.inspection.targets import clock


def _row(row: Row) -> str:
    style = f"{row.tone} detail" if row.detail else row.tone
    return f'<tr><th>{markup(row.label)}</th><td class="{style}">{markup(row.text)}</td></tr>'


def _table(section: Section) -> str:
    return f"<table>{''.join(map(_row, section.rows))}</table>"


def _entry(section: Section, is_open: bool) -> str:
    assert section.decision is not None
    tone = tone_of(section.decision.decision.outcome)
    return (
        f'<li class="{tone}" id="decision-{section.decision.sequence}"><details{" open" if is_open else ""}>'
        f"<summary>{markup(section.title)}</summary>{_table(section)}</details></li>"
    )


def write_page(explanation: Explanation, path: Path) -> None:
    story = Story(explanation, verbose=True)
    timeline = "\n".join(_entry(section, number < 5) for number, section in enumerate(story.decisions))
    page = f"""<!doctype html>
<html lang="en">
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'">
<title>{markup(story.summary.title)} · tidegate why</title>
<style>{files("tidegate.cli").joinpath("page.css").read_text()}</style>
<p class="quiet">tidegate why, at {clock(explanation.time)}</p>
<h1>{markup(story.summary.title)}</h1>
<section class="conditions">{_table(story.summary)}</section>
<h2>Now</h2>
{_table(story.now)}
<h2>Causes</h2>
<p class="quiet">Time runs down. Square boxes are events and round ones decisions; point at one to see more.</p>
<figure>{Graph(explanation).svg()}</figure>
<h2>Timeline</h2>
{f"<ol>{timeline}</ol>" if timeline else '<p class="quiet">No decision has been made about it.</p>'}
</html>
"""
    try:
        path.write_text(page, encoding="utf-8")
    except OSError as error:
        raise TidegateError(f"cannot write {path}: {error.strerror}") from None
