"""Draws the causes as SVG: a lane for each object, and time running down."""

from collections.abc import Iterator

from tidegate.cli.escaping import markup
from tidegate.inspection.explanation import Account, Explanation, Link
from tidegate.inspection.fields import telling
from tidegate.inspection.story import tone_of
from tidegate.inspection.targets import clock
from tidegate.inspection.wording import counted, describe_cause, describe_outcome, short

_MARGIN, _HEAD = 96, 52
_LANE, _ROW = 204, 52
_WIDTH, _HEIGHT = 180, 38
_GUTTER = (_LANE - _WIDTH) // 2
_LETTERS = 27

_ARROW = (
    '<defs><marker id="arrow" viewBox="0 0 8 8" refX="8" refY="4" markerWidth="5" markerHeight="5" orient="auto">'
    '<path d="M0 0 8 4 0 8z"/></marker></defs>'
)


def _order(link: Link) -> tuple[int, int]:
    """A decision comes after all that it saw, and so before what it wrote, whenever it was stored."""
    return (link.decision.position.sequence, link.sequence) if isinstance(link, Account) else (link.sequence, 0)


def _text(x: int, y: int, text: str, style: str) -> str:
    fitted = text if len(text) <= _LETTERS else f"{text[: _LETTERS - 1]}…"
    return f'<text x="{x}" y="{y}" class="{style}">{markup(fitted)}</text>'


class Graph:
    def __init__(self, explanation: Explanation) -> None:
        self._explanation = explanation
        self._links: list[Link] = [*explanation.events.values(), *explanation.decisions.values()]
        self._links.sort(key=_order)
        self._lanes = list(dict.fromkeys((link.kind, link.key) for link in self._links))
        self._rows = {_order(link): row for row, link in enumerate(self._links)}
        self._width = _MARGIN + _LANE * len(self._lanes)
        self._height = _HEAD + _ROW * len(self._links)

    def svg(self) -> str:
        parts = [_ARROW, *self._lane_heads(), *map(self._edge, self._links), *map(self._box, self._links)]
        size = f'width="{self._width}" viewBox="0 0 {self._width} {self._height}"'
        return f'<svg {size} role="group" aria-label="The graph of causes">{"".join(parts)}</svg>'

    def _corner(self, link: Link) -> tuple[int, int]:
        lane = self._lanes.index((link.kind, link.key))
        return _MARGIN + lane * _LANE + _GUTTER, _HEAD + self._rows[_order(link)] * _ROW

    def _lane_heads(self) -> Iterator[str]:
        for number, (kind, key) in enumerate(self._lanes):
            x = _MARGIN + number * _LANE
            style = "lane own" if (kind, key) == (self._explanation.kind, self._explanation.key) else "lane"
            yield f"<g><title>{markup(kind)} {markup(key)}</title>"
            yield f'<rect class="{style}" x="{x + 3}" width="{_LANE - 6}" height="{self._height}" rx="8"/>'
            yield _text(x + _LANE // 2, 20, short(kind), "strong") + _text(x + _LANE // 2, 36, key, "quiet") + "</g>"

    def _edge(self, link: Link) -> str:
        """Each row holds one box, so a line along its cause's row and down a gutter crosses none."""
        cause = self._explanation.cause(link)
        if cause is None:
            return ""
        (from_x, from_y), (x, y), middle = self._corner(cause), self._corner(link), _HEIGHT // 2
        if from_x == x and y - from_y == _ROW:
            path = f"M{x + _WIDTH // 2} {from_y + _HEIGHT}V{y}"
        elif from_x > x:
            # Off the middle, or it would run into a line that goes the other way.
            low = middle + _GUTTER // 2
            path = f"M{from_x} {from_y + low}H{x + _WIDTH + _GUTTER}V{y + middle}H{x + _WIDTH}"
        else:
            path = f"M{from_x if from_x == x else from_x + _WIDTH} {from_y + middle}H{x - _GUTTER}V{y + middle}H{x}"
        return f'<path class="edge" d="{path}" marker-end="url(#arrow)"/>'

    def _box(self, link: Link) -> str:
        x, y = self._corner(link)
        if isinstance(link, Account):
            decision = link.decision
            outcome = describe_outcome(decision.outcome, "", "")
            writes = sum(write.result == "written" for write in decision.writes)
            lines = f"{decision.worker} #{link.sequence}", f"{outcome}, {counted(writes, 'write')}"
            hints = [describe_outcome(decision.outcome, decision.reason, decision.message)]
            hints.append(f"woken by {describe_cause(decision.cause)}")
            style, radius = f"decision {tone_of(decision.outcome)}", _HEIGHT // 2
        else:
            applied = f"node applied #{link.node.applied}" if link.node else None
            lines = applied or link.what, f"event #{link.sequence}"
            hints, style, radius = [link.what, *map(str, telling(link.changes))], "event", 4
        hint = "\n".join(map(markup, hints))
        box = (
            f'<g class="{style}"><title>{hint}</title>'
            f'<rect x="{x}" y="{y}" width="{_WIDTH}" height="{_HEIGHT}" rx="{radius}"/>'
            f"{_text(x + _WIDTH // 2, y + 16, lines[0], '')}{_text(x + _WIDTH // 2, y + 30, lines[1], 'quiet')}</g>"
        )
        if isinstance(link, Account) and link.sequence in self._explanation.timeline:
            box = f'<a href="#decision-{link.sequence}">{box}</a>'
        # A decision is stored after its writes, so its start keeps the times in order.
        began = link.decision.time if isinstance(link, Account) else link.time
        return _text(_MARGIN // 2 - 4, y + 23, clock(began).partition("T")[2], "quiet") + box
