"""Explains an object: what it waits for, and each decision with the chain of causes behind it."""

from itertools import islice, takewhile
from typing import Any

import msgspec

from tidegate.inspection.fields import FieldChange, changes
from tidegate.inspection.history import Decided, History, Logged
from tidegate.schemas import names
from tidegate.schemas.decisions import BY_KIND, BY_NAMESPACE, BY_OBJECT, BY_OLDEST, BY_STATE, Decision, Read, Write
from tidegate.schemas.events import Event
from tidegate.schemas.kinds import object_key
from tidegate.schemas.work import Cause

_TRIGGERS = {
    "start": "the worker's start",
    "upgrade": "a new version of the worker",
    "retry": "its backoff after a failure",
    "requeue": "its own request to be run again",
    "resync": "the periodic resync",
    "overdue": "an earlier item that was never decided",
    "overlap": "two pods having had it at once",
    "lost-log": "NATS having lost events",
    "manual": "`tidegate reconcile`",
}
_LONGEST_CHAIN = 8
_MOST_FIELDS = 50
# A decision is stored just after the events of its writes, unless later writes were slow.
_BEFORE_SECONDS, _AFTER_SECONDS = 2, 90
_MOST_SEARCHED = 500


class Happening(msgspec.Struct, rename="camel"):
    """An event."""

    sequence: int
    time: float
    kind: str
    key: str
    # created, deleted, or the aspects that changed.
    what: str
    changes: list[FieldChange]
    # The decision that wrote it, by sequence; None if it came from outside the workers.
    written_by: int | None = None


class Account(msgspec.Struct, rename="camel"):
    """A decision, and the kind of its key."""

    sequence: int
    time: float
    kind: str
    decision: Decision
    # The event that woke it, by sequence, if the log still has it.
    woken_by: int | None = None


class Wait(msgspec.Struct, rename="camel"):
    worker: str
    outcome: str
    reason: str
    message: str
    # When it is tried again even if nothing changes, and which changes wake it sooner.
    retry_at: float | None
    wakes_on: list[str]


class Explanation(msgspec.Struct, rename="camel"):
    kind: str
    key: str
    exists: bool
    conditions: list[dict[str, Any]]
    finalizers: list[str]
    deleting: bool
    now: list[Wait]
    # The object's own decisions, oldest first, and its last event. With the two tables they make a graph.
    timeline: list[int]
    last_event: int
    decisions: dict[int, Account]
    events: dict[int, Happening]

    def chain(self, decision: int) -> list[Account | Happening]:
        """What led to a decision, the nearest cause first."""
        links: list[Account | Happening] = []
        account: Account | None = self.decisions[decision]
        while account and account.woken_by and len(links) < 2 * _LONGEST_CHAIN:
            event = self.events[account.woken_by]
            account = self.decisions[event.written_by] if event.written_by else None
            links += [event, account] if account else [event]
        return links


def short(kind: str) -> str:
    return kind.partition(".")[0]


def describe_cause(cause: Cause) -> str:
    if cause.trigger == "event":
        return f"a change to {short(cause.kind)} {cause.key}".strip()
    return _TRIGGERS[cause.trigger]


def describe_read(read: Read) -> str:
    kind = short(read.kind)
    if read.by == BY_STATE:
        return f"whether {kind} is synced"
    if read.by == BY_OBJECT:
        return f"{kind} {read.value}" + ("" if read.count else " (absent)")
    found = f"({read.count or 'none'})"
    if read.by in (BY_KIND, BY_NAMESPACE):
        return f"{kind} in {read.value or 'all namespaces'} {found}"
    fields = ", ".join(field.partition("|")[0].partition("=")[0] for field in read.by.partition(":")[2].split(","))
    return (
        f"{'the oldest ' * read.by.startswith(BY_OLDEST)}{kind} with {fields} = {read.value.replace('|', ', ')} {found}"
    )


def describe_write(write: Write) -> list[str]:
    """What was written, and then its fields."""
    verb = {"status": "status of", "event": "Event on"}.get(write.verb, write.verb)
    title = (
        f"Event {write.body['reason']}"
        if write.verb == "event" and write.body
        else f"{verb} {short(write.kind)} {write.key}"
    )
    fields = [] if write.verb in ("delete", "event") else changes(None, write.body)
    return [
        title + ("" if write.result == "written" else f" ({write.result})"),
        *map(str, islice(fields, _MOST_FIELDS)),
    ]


def what_happened(event: Event) -> str:
    if event.deleted:
        return "deleted"
    return "created" if "existence" in event.changed else f"{' and '.join(event.changed) or 'nothing visible'} changed"


def happening(logged: Logged, before: Logged | None) -> Happening:
    event = logged.record
    assert isinstance(event, Event)
    fields: list[FieldChange] = []
    if before and isinstance(before.record, Event) and "existence" not in event.changed:
        old, new = (msgspec.json.decode(each.object) for each in (before.record, event))
        fields = list(changes(old, new))
    return Happening(
        logged.sequence, logged.time, event.kind, object_key(event.namespace, event.name), what_happened(event), fields
    )


class _Investigation:
    def __init__(self, history: History) -> None:
        self._history = history
        self._kinds = {worker.name: worker.kind for worker in history.workers}
        self.decisions: dict[int, Account] = {}
        self.events: dict[int, Happening] = {}

    def add_decision(self, decided: Decided, depth: int = 0) -> int:
        if decided.sequence not in self.decisions:
            decision, cause = decided.decision, decided.decision.cause
            account = self.decisions[decided.sequence] = Account(
                *decided[:2], self._kinds.get(decision.worker, ""), decision
            )
            logged = self._history.event(cause.sequence) if cause.key and depth < _LONGEST_CHAIN else None
            event = logged.record if logged else None
            # After NATS has lost its tail, that sequence may hold another event.
            if (
                logged
                and isinstance(event, Event)
                and (event.kind, object_key(event.namespace, event.name)) == (cause.kind, cause.key)
            ):
                account.woken_by = self.add_event(logged, depth)
        return decided.sequence

    def add_event(self, logged: Logged, depth: int = 0) -> int:
        event = logged.record
        assert isinstance(event, Event)
        if logged.sequence not in self.events:
            before = self._history.event(event.previous)
            found = self.events[logged.sequence] = happening(logged, before)
            del found.changes[_MOST_FIELDS:]
            if author := self._author(logged, before):
                found.written_by = self.add_decision(author, depth + 1)
        return logged.sequence

    def _author(self, logged: Logged, before: Logged | None) -> Decided | None:
        event = logged.record
        assert isinstance(event, Event)
        key, last = object_key(event.namespace, event.name), before.record if event.deleted and before else event
        body = msgspec.json.decode(last.object) if isinstance(last, Event) else None
        annotations = body["metadata"].get("annotations", {}) if body else {}
        suspects: list[tuple[str, str | None]] = []
        for worker in self._history.workers:
            if owner := annotations.get(names.owner_key(worker.name)):
                suspects.append((worker.name, owner))
            if worker.kind == event.kind:
                suspects.append((worker.name, key))
        suspects += [
            (worker.name, None) for worker in self._history.workers if worker.kind and event.kind in worker.writes
        ]

        def is_ours(write: Write) -> bool:
            deletes = event.deleted and write.verb == "delete"
            return (write.kind, write.key, write.result) == (event.kind, key, "written") and (
                deletes or write.version == event.resource_version
            )

        for worker_name, suspect in suspects:
            nearby = self._history.decisions(worker_name, suspect, logged.time - _BEFORE_SECONDS)
            for decided in islice(
                takewhile(lambda each: each.time < logged.time + _AFTER_SECONDS, nearby), _MOST_SEARCHED
            ):
                if decided.decision.position.sequence < logged.sequence and any(map(is_ours, decided.decision.writes)):
                    return decided
        return None


def explain(history: History, kind: str, key: str, limit: int) -> Explanation:
    investigation, waits, own = _Investigation(history), [], []
    for worker in sorted(history.workers, key=lambda worker: worker.name):
        if worker.kind != kind:
            continue
        decisions = history.last_decisions(worker.name, key, limit)
        own += decisions
        if not decisions:
            waits.append(
                Wait(worker.name, "queued", "", "it has not been reconciled yet; see `tidegate status`", None, [])
            )
            continue
        last = decisions[-1].decision
        retry = None if last.due is None else decisions[-1].time + last.due
        # What it found empty is the likeliest thing that it waits for.
        reads = sorted(last.reads, key=lambda read: read.count > 0)
        waits.append(
            Wait(worker.name, last.outcome, last.reason, last.message, retry, [describe_read(read) for read in reads])
        )
    timeline = [investigation.add_decision(decided) for decided in sorted(own, key=lambda each: each.sequence)[-limit:]]

    logged = history.last_event(kind, key)
    assert logged and isinstance(logged.record, Event)
    body = msgspec.json.decode(logged.record.object) or {}
    status, metadata = body.get("status"), body.get("metadata", {})
    conditions = status.get("conditions") if isinstance(status, dict) else None
    return Explanation(
        kind=kind,
        key=key,
        exists=not logged.record.deleted,
        conditions=[each for each in conditions if isinstance(each, dict)] if isinstance(conditions, list) else [],
        finalizers=metadata.get("finalizers", []),
        deleting="deletionTimestamp" in metadata,
        now=waits,
        timeline=timeline,
        last_event=investigation.add_event(logged),
        decisions=investigation.decisions,
        events=investigation.events,
    )
