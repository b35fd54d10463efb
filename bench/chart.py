"""One bar for each headline comparison, on a logarithmic scale where right is better."""

import math
from collections.abc import Iterator, Sequence
from html import escape
from statistics import median

from bench.figures import Beside, Figure
from bench.report import number, spread

WIDTH, TOP, ROW = 900, 76, 42
LEFT, RIGHT = 450, 770
# It paints its own background, because a page's theme can differ from the system's.
STYLE = """
svg { font: 13px system-ui, sans-serif }
.page { fill: #fff } text, .target { fill: #1f2328 } .note { fill: #59636e; font-size: 12px } .grid { fill: #d1d9e0 }
.met { fill: #218bff } .missed { fill: #e16f24 } .not { fill: #8c959f }
@media (prefers-color-scheme: dark) {
  .page { fill: #0d1117 } text, .target { fill: #f0f6fc } .note { fill: #9198a1 } .grid { fill: #3d444d }
}
"""


def chart(figures: Sequence[Figure], hardware: str) -> str:
    bars = [
        (figure, other)
        for figure in figures
        for other in figure.beside
        if other.is_headline and 0 < figure.ratio(other) < math.inf
    ]
    height = TOP + ROW * len(bars) + 30
    return "\n".join(
        [
            f'<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 {WIDTH} {height}" width="{WIDTH}" role="img">',
            f"<title>Tidegate beside its peers</title><style>{STYLE}</style>",
            _box(0, 0, WIDTH, height, "page"),
            _text(16, 26, "How many times better Tidegate is", 'font-size="16" font-weight="600"'),
            _text(16, 46, f"Left of 1, the other wins. An upright mark is the target. {hardware}.", 'class="note"'),
            *_plot(bars),
            "</svg>\n",
        ]
    )


def _plot(bars: Sequence[tuple[Figure, Beside]]) -> Iterator[str]:
    decades = [math.log10(each) for figure, other in bars for each in _advantages(figure, other)]
    lowest, highest = math.floor(min([-1, *decades])), math.ceil(max([1, *decades]))

    def x(advantage: float) -> float:
        return LEFT + (RIGHT - LEFT) * (math.log10(advantage) - lowest) / (highest - lowest)

    bottom = TOP + ROW * len(bars)
    for tick in (10.0**decade for decade in range(lowest, highest + 1)):
        yield _box(x(tick), TOP - 8, 1, bottom - TOP + 8, "grid")
        yield _text(x(tick), bottom + 16, number(tick), 'class="note" text-anchor="middle"')
    for index, (figure, other) in enumerate(bars):
        top, verdict = TOP + ROW * index, figure.verdict(other)
        reached, target = _advantages(figure, other)
        ours, theirs = (spread([median(runs)], figure.unit) for runs in (figure.runs, other.runs))
        yield _text(16, top + 12, figure.measure)
        yield _text(16, top + 28, f"{ours}, beside {other.name}: {theirs}", 'class="note"')
        yield _box(min(x(1), x(reached)), top + 6, max(2, abs(x(reached) - x(1))), 18, verdict.split()[0])
        yield _box(x(target) - 1, top + 1, 2, 28, "target")
        yield _text(RIGHT + 14, top + 20, f"{number(reached)}, {verdict}")


def _advantages(figure: Figure, other: Beside) -> tuple[float, float]:
    """The one reached, and the target."""
    power = 1 if other.at_least else -1
    return figure.ratio(other) ** power, (other.target or 1) ** power


def _box(x: float, y: float, width: float, height: float, style: str) -> str:
    return f'<rect class="{style}" x="{x:.1f}" y="{y:.1f}" width="{width:.1f}" height="{height:.1f}"/>'


def _text(x: float, y: float, words: str, attributes: str = "") -> str:
    return f'<text x="{x:.1f}" y="{y:.1f}" {attributes}>{escape(words)}</text>'
