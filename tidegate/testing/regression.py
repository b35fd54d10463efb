"""An export as a regression test."""

from pathlib import Path

from tidegate.inspection.export import FileHistory
from tidegate.inspection.replay import Scope, Tally
from tidegate.inspection.rerun import rerun
from tidegate.testing.selection import Named, workers_of

_SHOWN = 5


def assert_replays(export: str | Path, *workers: Named, allow_skipped: bool = False) -> int:
    """Fails unless these workers, or the built-in ones, still make every recorded decision. Returns how many."""
    __tracebackhide__ = True
    tally = Tally()
    with FileHistory(Path(export)) as history:
        differences = rerun(history, workers_of(workers) if workers else [], Scope(), tally)
        found = [each for number, each in enumerate(differences) if number < _SHOWN]
    if found:
        lines = [f"{tally.different} decisions differ from {export}"]
        for difference in found:
            lines += [f"#{difference.decision or 'new'} {difference.worker} {difference.key}"]
            lines += [f"    {change}" for change in difference.changes]
        raise AssertionError("\n".join(lines))
    if not tally.same or (tally.skipped and not allow_skipped):
        reasons = "; ".join(f"{skipped.count} because {reason}" for reason, skipped in tally.skipped.items())
        raise AssertionError(f"not replayed: {reasons}" if reasons else f"{export} has no decision of these workers")
    return tally.same
