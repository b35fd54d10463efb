"""Tries a worker on a log from before it existed: what would it have written, and when?"""

from collections.abc import Callable, Iterator
from typing import Any

from tidegate.inspection.history import History
from tidegate.inspection.replay import Difference, Scope, Tally, differences, summarise
from tidegate.inspection.sealed import Recording, run_sealed
from tidegate.router.routing import Routing
from tidegate.runtime.evaluation import begin
from tidegate.runtime.registration import registration
from tidegate.schemas import names
from tidegate.schemas.decisions import Decision
from tidegate.schemas.events import KindState
from tidegate.schemas.kinds import Kind, object_key
from tidegate.schemas.work import Item
from tidegate.sdk.worker import Worker
from tidegate.view.snapshot import Snapshot
from tidegate.view.view import View, needs_of

# As in a live system, changes that come close together wake a key once.
_MERGE_SECONDS = 0.05
_SLOTS = 1024


class _TrialView(View):
    """A kind that the worker only writes may never have been watched. It reads as empty."""

    assumed_empty: dict[str, Kind] = {}

    def state(self, kind: str) -> KindState:
        if assumed := self.assumed_empty.get(kind):
            return KindState(kind=kind, state="synced", api_version=assumed.api_version)
        return super().state(kind)


class Trial:
    def __init__(self, history: History, worker: Worker, scope: Scope, tally: Tally) -> None:
        self._history = history
        self._worker = worker
        self._scope = scope
        self._tally = tally
        self._registration = registration(worker)
        self._view = _TrialView(needs_of([self._registration]))
        self._routing = Routing(self._view, "trial", resync=0)
        # Its writes never land, so it would plan them again and again. Only a plan that is new is reported.
        self._last_plans: dict[str, dict[str, Any]] = {}

    def run(self, progress: Callable[[int, int], None]) -> Iterator[Difference]:
        history, worker, view, scope = self._history, self._worker, self._view, self._scope
        absent = {name: kind for name, kind in worker.kinds.items() if name not in history.kinds}
        view.assumed_empty = {name: kind for name, kind in absent.items() if name in worker.owns | worker.writes}
        if needed := sorted(absent.keys() - view.assumed_empty.keys()):
            self._tally.skip(f"this log has no {', '.join(needed)}", worker.name)
            return
        assumed = "".join(f", and {name}, which this log lacks, reads as empty" for name in view.assumed_empty)
        self._tally.notes.append(
            f"{worker.name} has no recorded decisions, so whatever it would write differs{assumed}"
        )

        self._routing.register(self._registration)
        self._routing.queues[worker.name].slots = _SLOTS
        self._routing.activate([], 0)
        view.listeners.append(self._routing.changed)
        now = batch_began = 0.0
        for logged in history.log():
            if scope.until and logged.time > scope.until:
                break
            whole = view.sequence >= history.horizon.sequence and logged.time >= (scope.since or 0)
            if whole and logged.time > batch_began + _MERGE_SECONDS:
                yield from self._work(now)
                batch_began = logged.time
            logged.apply_to(view)
            now = logged.time
            progress(logged.sequence, history.last_sequence)
        yield from self._work(scope.until or history.now, final=True)

    def _work(self, now: float, final: bool = False) -> Iterator[Difference]:
        self._routing.tick(now + self._worker.debounce * final)
        while items := self._routing.issue(now):
            yield from filter(None, (self._try(item, now) for item in items))

    def _try(self, item: Item, now: float) -> Difference | None:
        worker, key, recording = self._worker, object_key(item.namespace, item.name), Recording()
        result = begin(worker, Snapshot(self._view), key, now, recording)
        selected = self._scope.covers(item.namespace, item.name)
        if selected:
            run_sealed(result, recording)
        copied = {
            name: getattr(item, name)
            for name in ("worker", "version", "namespace", "name", "cause", "attempt", "position")
        }
        seen = (result.own.resource_version if result.own else "",)
        decision = Decision(
            item=item.id,
            time=now,
            seen=seen,
            outcome=result.outcome,
            reads=result.reads,
            due=result.ctx._intent.requeue,
            **copied,
        )
        self._routing.decided(decision, now)
        if not selected or result.reason == names.KIND_NOT_SYNCED:
            return None
        if recording.escape:
            self._tally.skip(recording.escape, f"{worker.name} {key}")
            return None
        plan, last = summarise(result) | {"requeue": None}, self._last_plans.pop(key, {})
        if result.own:
            self._last_plans[key] = plan
        found = differences(last or {"outcome": "done"}, plan, exact=False)
        if found and (result.steps or result.outcome == "failed"):
            self._tally.different += 1
            return Difference(None, now, worker.name, key, found, result.trace)
        self._tally.same += 1
        return None
