"""Runs workers' current code at the recorded positions and times, and finds the decisions that come out otherwise."""

import heapq
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import takewhile
from typing import Any, NamedTuple

import msgspec

from tidegate.inspection.fields import FieldChange, changes, telling
from tidegate.inspection.history import Decided, History, Logged
from tidegate.inspection.sealed import Recording, run_sealed
from tidegate.runtime.evaluation import Evaluation, begin, recorded
from tidegate.runtime.registration import registration
from tidegate.schemas import names
from tidegate.schemas.decisions import BY_STATE, Decision, Read, Write
from tidegate.schemas.kinds import object_key
from tidegate.sdk.worker import Worker
from tidegate.view.log import LOST
from tidegate.view.snapshot import Snapshot
from tidegate.view.view import View, needs_of, stamp

# Decisions are stored as they finish, which is only roughly the order of their positions.
_REORDERED = 2000
_NAMED = 20


class Scope(NamedTuple):
    """Which decisions to replay."""

    since: float | None = None
    until: float | None = None
    kind: str | None = None
    key: str | None = None
    decision: int | None = None
    namespace: str | None = None

    def covers(self, namespace: str, name: str) -> bool:
        return self.namespace in (None, namespace) and self.key in (None, object_key(namespace, name))


class Difference(msgspec.Struct, rename="camel"):
    # None for a worker that the log has no decisions of.
    decision: int | None
    time: float
    worker: str
    key: str
    changes: list[FieldChange]
    trace: str = ""


class Skipped(msgspec.Struct):
    """Decisions that could not be replayed for one reason: how many, and the first few."""

    count: int = 0
    named: list[str] = []


class Tally(msgspec.Struct, rename="camel"):
    same: int = 0
    different: int = 0
    skipped: dict[str, Skipped] = {}
    notes: list[str] = []

    def skip(self, reason: str, name: str) -> None:
        skipped = self.skipped.setdefault(reason, Skipped())
        skipped.count += 1
        if len(skipped.named) < _NAMED:
            skipped.named.append(name)


def summary(outcome: str, reason: str, message: str, requeue: float | None, writes: Iterable[Write]) -> dict[str, Any]:
    """A decision in the form in which two are compared."""
    seen: Counter[str] = Counter()
    result: dict[str, Any] = {
        "outcome": outcome,
        "reason": reason or None,
        "message": message or None,
        "requeue": requeue,
    }
    for write in writes:
        name = f"{write.verb} {write.kind.partition('.')[0]} {write.key}"
        seen[name] += 1
        result[name + f" ({seen[name]})" * (seen[name] > 1)] = write.digest or write.body or "(not recorded)"
    return result


def summarise(result: Evaluation) -> dict[str, Any]:
    writes = (recorded(step, "written", bool(result.ctx._redact)) for step in result.steps)
    requeue = None if result.outcome == "failed" else result.ctx._intent.requeue
    return summary(result.outcome, result.reason, result.message, requeue, writes)


def differences(old: dict[str, Any], new: dict[str, Any], exact: bool = True) -> list[FieldChange]:
    """Unless it is `exact`, writes that differ in nothing but their times are the same."""
    found = []
    for name in old | new:
        before, after = old.get(name), new.get(name)
        if before == after:
            continue
        fields = telling(changes(before, after)) or ([FieldChange("", before, after)] if exact else [])
        found += [FieldChange(f"{name}: {each.path}".removesuffix(": "), each.old, each.new) for each in fields]
    return found


class Replay:
    def __init__(self, history: History, workers: Sequence[Worker], scope: Scope, tally: Tally) -> None:
        self._history = history
        self._workers = {worker.name: worker for worker in workers}
        self._scope = scope
        self._tally = tally
        self._needs = needs_of(map(registration, workers))
        self.recorded_workers: set[str] = set()

    def run(self, only_these: bool, progress: Callable[[int, int], None]) -> Iterator[Difference]:
        """With `only_these`, other workers' decisions are not even counted."""
        decisions: Iterable[Decided] = self._selected(only_these, progress)
        while decisions:
            late: list[Decided] = []
            yield from self._pass(decisions, late)
            decisions = sorted(late, key=lambda decided: decided.decision.position.sequence)

    def _selected(self, only_these: bool, progress: Callable[[int, int], None]) -> Iterator[Decided]:
        scope, history = self._scope, self._history
        found = history.decisions(since=scope.since)
        if scope.key:
            of_kind = [worker.name for worker in history.workers if worker.kind == scope.kind]
            found = heapq.merge(
                *(history.decisions(name, scope.key, scope.since) for name in of_kind), key=lambda each: each.sequence
            )
        last = scope.decision or float("inf")
        in_range = takewhile(lambda each: each.sequence <= last and each.time <= (scope.until or each.time), found)
        for done, decided in enumerate(in_range):
            progress(done, history.decision_count)
            name = decided.decision.worker
            self.recorded_workers.add(name)
            if not scope.covers(decided.decision.namespace, decided.decision.name):
                continue
            if scope.decision not in (None, decided.sequence):
                continue
            if name not in self._workers:
                if not only_these:
                    self._skip(decided, f"the code of worker {name} was not given; add --worker")
            elif decided.decision.position.sequence < history.horizon.sequence:
                self._skip(decided, "it was made before the log's horizon")
            else:
                yield decided

    def _pass(self, decisions: Iterable[Decided], late: list[Decided]) -> Iterator[Difference]:
        """One walk through the log. A decision whose position has gone by is left for another."""
        view, log = View(self._needs), self._history.log()
        ahead: Logged | None = next(log, None)
        for decided in _by_position(decisions):
            position = decided.decision.position
            if position.sequence < view.sequence:
                late.append(decided)
                continue
            while ahead and ahead.sequence <= position.sequence:
                ahead.apply_to(view)
                ahead = next(log, None)
            if view.epoch.id != position.epoch or (not ahead and view.sequence < position.sequence):
                self._skip(decided, "NATS has lost the part of the log that it was made on")
                continue
            view.sequence = position.sequence
            if difference := self._replay(decided, view):
                self._tally.different += 1
                yield difference

    def _skip(self, decided: Decided, reason: str) -> None:
        decision = decided.decision
        self._tally.skip(
            reason, f"#{decided.sequence} {decision.worker} {object_key(decision.namespace, decision.name)}"
        )

    def _replay(self, decided: Decided, view: View) -> Difference | None:
        decision = decided.decision
        worker, key = self._workers[decision.worker], object_key(decision.namespace, decision.name)
        if obstacle := _obstacle(decision):
            self._skip(decided, obstacle)
            return None
        recording = Recording(decision.calls, decision.settings)
        result = run_sealed(begin(worker, Snapshot(view), key, decision.time, recording), recording)
        if recording.escape or not _is_intact(result, decision, view):
            self._skip(decided, recording.escape or "NATS has lost some of what it read")
            return None

        writes = [write for write in decision.writes if not write.shows_failure]
        old = summary(decision.outcome, decision.reason, decision.message, decision.due, writes)
        new = summarise(result)
        if decision.outcome == "failed":
            old["requeue"] = None
        if decision.reason in (names.WRITE_CONFLICT, names.WRITE_FAILED) and result.outcome != "failed":
            # That was the API server's answer, and not the reconciler's.
            old |= {name: new[name] for name in ("outcome", "reason", "message", "requeue")}
        if old != new and (found := differences(old, msgspec.json.decode(msgspec.json.encode(new)))):
            return Difference(decided.sequence, decided.time, worker.name, key, found, result.trace)
        if result.ctx._redact and result.steps:
            self._skip(decided, "it handles Secret values, so what it wrote was not recorded")
        else:
            self._tally.same += 1
        return None


def _by_position(decisions: Iterable[Decided]) -> Iterator[Decided]:
    heap: list[tuple[int, int, Decided]] = []
    for decided in decisions:
        heapq.heappush(heap, (decided.decision.position.sequence, decided.sequence, decided))
        if len(heap) > _REORDERED:
            yield heapq.heappop(heap)[2]
    yield from (decided for _, _, decided in sorted(heap))


def _obstacle(decision: Decision) -> str | None:
    if decision.reason in (names.TIMED_OUT, names.WORKER_DIED):
        return f"it never finished ({decision.reason})"
    if decision.abridged:
        return "it was too large to record"
    if decision.reason == names.KIND_NOT_SYNCED and LOST in decision.message:
        return "its pod had seen events that NATS then lost"
    return None


def _is_intact(result: Evaluation, decision: Decision, view: View) -> bool:
    """Whether this view has what the recorded reads found."""
    own, worker = result.own, result.ctx._worker
    if (own.resource_version if own else "") != decision.seen[0]:
        return False

    def agrees(read: Read) -> bool:
        if read.by == BY_STATE:
            return view.state(read.kind).since == read.newest
        # Changed code may no longer declare it.
        index = read.by.partition(":")[2]
        if read.kind not in view.needs or (index and index not in view.needs[read.kind]):
            return True
        key = result.ctx._own[1] if read.kind == worker.kind.id else None
        return stamp(view.members(read.scope), read.status, key) == (read.count, read.newest)

    return result.reads == decision.reads or all(map(agrees, decision.reads))
