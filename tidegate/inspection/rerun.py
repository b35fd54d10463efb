"""A whole replay: recorded workers are compared with their decisions, and new ones are tried."""

from collections.abc import Callable, Iterator, Sequence

from tidegate.inspection.history import History
from tidegate.inspection.replay import Difference, Replay, Scope, Tally
from tidegate.inspection.trial import Trial
from tidegate.runtime.loading import load
from tidegate.sdk.declaration import Declaration
from tidegate.sdk.worker import Worker


def rerun(
    history: History,
    declared: Sequence[Declaration],
    scope: Scope,
    tally: Tally,
    progress: Callable[[int, int], None] = lambda done, total: None,
) -> Iterator[Difference]:
    """With no workers given, the built-in ones. The tally is complete when the iterator ends."""
    workers = [each for each in declared or load([]) if isinstance(each, Worker)]
    tally.notes += [f"{each.name} is a follower, which makes no decisions" for each in declared if each not in workers]
    replay = Replay(history, workers, scope, tally)
    yield from replay.run(bool(declared), progress)
    known = replay.recorded_workers | {worker.name for worker in history.workers}
    for worker in workers if declared and not scope.decision else ():
        if worker.name not in known and scope.kind in (None, worker.kind.id):
            yield from Trial(history, worker, scope, tally).run(progress)
