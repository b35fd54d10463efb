"""Explains an object: what it waits for, and each decision with the chain of causes behind it."""

from collections.abc import Iterator
from itertools import islice, takewhile
from typing import Any

from tidegate.inspection.explanation import (
    Account,
    Explanation,
    Happening,
    NodeProgress,
    Wait,
    body_of,
    event_of,
    happening,
)
from tidegate.inspection.fields import is_condition
from tidegate.inspection.history import Decided, History, Logged
from tidegate.inspection.wording import describe_read
from tidegate.schemas import names
from tidegate.schemas.decisions import Write
from tidegate.schemas.kinds import object_key
from tidegate.schemas.resources import NetworkRule, NodeReport

_LONGEST_CHAIN = 12
# A decision is stored just after the events of its writes, unless later writes were slow.
_BEFORE_SECONDS, _AFTER_SECONDS = 2, 90
_MOST_DECISIONS_SEARCHED = 500
_MOST_EVENTS_SEARCHED = 50


def _identity(logged: Logged) -> tuple[str, str]:
    event = event_of(logged)
    return event.kind, object_key(event.namespace, event.name)


class _Investigation:
    def __init__(self, history: History) -> None:
        self._history = history
        self._kinds = {worker.name: worker.kind for worker in history.workers}
        self.decisions: dict[int, Account] = {}
        self.events: dict[int, Happening] = {}

    def add_decision(self, decided: Decided, depth: int = 0) -> int:
        if decided.sequence in self.decisions:
            return decided.sequence
        decision, cause = decided.decision, decided.decision.cause
        account = Account(decided.sequence, decided.time, self._kinds.get(decision.worker, ""), decision)
        self.decisions[decided.sequence] = account
        logged = self._history.event(cause.sequence) if cause.key and depth < _LONGEST_CHAIN else None
        # After NATS has lost its tail, that sequence may hold another event.
        if logged and _identity(logged) == (cause.kind, cause.key) and logged.time <= decided.time:
            account.woken_by = self.add_event(logged, depth, account)
        return decided.sequence

    def add_event(self, logged: Logged, depth: int = 0, woke: Account | None = None) -> int:
        if logged.sequence in self.events:
            return logged.sequence
        event = event_of(logged)
        before = self._history.event(event.previous)
        found = self.events[logged.sequence] = happening(logged, before)
        if event.kind == NodeReport.KIND.id and not event.deleted:
            found.node = NodeProgress(event.name, _applied(logged))
            if depth < _LONGEST_CHAIN and (rule := self._newly_applied(logged, before, woke)):
                found.node.after = self.add_event(rule, depth + 1)
        elif author := self._author(logged, before):
            found.written_by = self.add_decision(author, depth + 1)
        return logged.sequence

    def _newly_applied(self, report: Logged, before: Logged | None, woke: Account | None) -> Logged | None:
        """A node makes no decisions, but it reports its position. A rule that the report woke comes first."""
        history, rules = self._history, NetworkRule.KIND.id
        news = range(_applied(before) + 1, min(_applied(report) + 1, report.sequence))
        if woke and woke.kind == rules:
            versions = islice(self._versions(rules, woke.key), _MOST_EVENTS_SEARCHED)
            return next((version for version in versions if version.sequence in news), None)
        for logged in filter(None, map(history.event, islice(reversed(news), _MOST_EVENTS_SEARCHED))):
            if (event_of(logged).kind, event_of(logged).namespace) == (rules, event_of(report).namespace):
                return logged
        return None

    def _versions(self, kind: str, key: str) -> Iterator[Logged]:
        logged = self._history.last_event(kind, key)
        while logged:
            yield logged
            logged = self._history.event(event_of(logged).previous)

    def _suspects(self, logged: Logged, before: Logged | None) -> Iterator[tuple[str, str | None]]:
        """Each worker that may have written an event, with the key that it would have been reconciling."""
        kind, key = _identity(logged)
        annotations = (body_of(logged) or body_of(before)).get("metadata", {}).get("annotations", {})
        workers = [worker for worker in self._history.workers if worker.kind]
        yield from ((worker.name, key) for worker in workers if worker.kind == kind)
        for worker in workers:
            if owner := annotations.get(names.owner_key(worker.name)):
                yield worker.name, owner
        yield from ((worker.name, None) for worker in workers if kind in worker.writes)

    def _author(self, logged: Logged, before: Logged | None) -> Decided | None:
        event, identity = event_of(logged), _identity(logged)

        def led_to_it(write: Write) -> bool:
            if (write.kind, write.key) != identity or write.result != "written":
                return False
            return write.version == event.resource_version or (event.deleted and write.verb == "delete")

        for worker, key in self._suspects(logged, before):
            later = self._history.decisions(worker, key, logged.time - _BEFORE_SECONDS)
            nearby = takewhile(lambda each: each.time < logged.time + _AFTER_SECONDS, later)
            for decided in islice(nearby, _MOST_DECISIONS_SEARCHED):
                decision = decided.decision
                if decision.position.sequence < logged.sequence and any(map(led_to_it, decision.writes)):
                    return decided
        return None


def _applied(report: Logged | None) -> int:
    return int(body_of(report).get("spec", {}).get("sequence", 0))


def _wait(worker: str, last: Decided | None, current: Logged, stopped: bool) -> Wait:
    event = event_of(current)
    if last is None:
        if event.deleted:
            return Wait(worker, "gone", stopped=stopped)
        return Wait(worker, "queued", message="it has not been reconciled yet", stopped=stopped)
    decision = last.decision
    if ("" if event.deleted else event.resource_version) not in decision.seen:
        message = f"it changed in event #{current.sequence}, and has not been reconciled since"
        return Wait(worker, "queued", message=message, stopped=stopped)
    # What it found empty is the likeliest thing that it waits for.
    reads = sorted(decision.reads, key=lambda read: (read.kind == event.kind, read.count > 0))
    return Wait(
        worker,
        decision.outcome,
        decision.reason,
        decision.message,
        decision.attempt,
        retry_at=None if decision.due is None else last.time + decision.due,
        wakes_on=[describe_read(read, decision, event.kind) for read in reads],
        stopped=stopped,
    )


def _conditions(status: Any, place: str = "") -> Iterator[dict[str, Any]]:
    """Those of the status, then those of its lists' items, such as a Gateway's listeners, with `of` to say which."""
    if not isinstance(status, dict):
        return
    lists = {field: items for field, items in status.items() if isinstance(items, list)}
    for condition in filter(is_condition, lists.pop("conditions", ())):
        yield condition | {"of": place} if place else condition
    for field, items in lists.items():
        for number, item in enumerate(items):
            named = item.get("parentRef", item) if isinstance(item, dict) else None
            if isinstance(named, dict):
                yield from _conditions(item, f"{field}[{named.get('name', number)}]")


def explain(history: History, kind: str, key: str, limit: int) -> Explanation:
    workers = sorted(worker.name for worker in history.workers if worker.kind == kind)
    decisions = {worker: history.last_decisions(worker, key, limit) for worker in workers}
    current = history.last_event(kind, key)
    assert current is not None
    own = sorted((decided for each in decisions.values() for decided in each), key=lambda each: each.sequence)
    investigation, body = _Investigation(history), body_of(current)
    metadata, stopped = body.get("metadata", {}), history.stopped_workers()
    return Explanation(
        kind=kind,
        key=key,
        time=history.now,
        exists=not event_of(current).deleted,
        conditions=list(_conditions(body.get("status"))),
        finalizers=metadata.get("finalizers", []),
        deleting="deletionTimestamp" in metadata,
        now=[_wait(name, each[-1] if each else None, current, name in stopped) for name, each in decisions.items()],
        timeline=[investigation.add_decision(decided) for decided in own[-limit:]],
        last_event=investigation.add_event(current),
        decisions=investigation.decisions,
        events=investigation.events,
    )
