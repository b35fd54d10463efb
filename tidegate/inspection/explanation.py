"""What `tidegate why` finds out: a graph of events and decisions, and what the object waits for."""

from collections.abc import Iterator
from typing import Any

import msgspec

from tidegate.inspection.fields import FieldChange, changes
from tidegate.inspection.history import Logged
from tidegate.schemas.decisions import Decision
from tidegate.schemas.events import Event
from tidegate.schemas.kinds import object_key


class NodeProgress(msgspec.Struct, rename="camel"):
    """What a gateway node said in its report."""

    name: str
    # How far into the log it had got.
    applied: int
    # The event of a rule that it had newly applied, by sequence.
    after: int | None = None


class Happening(msgspec.Struct, rename="camel"):
    """An event. If neither a worker nor a node wrote it, it came from outside Tidegate."""

    sequence: int
    time: float
    kind: str
    key: str
    # created, deleted, or the aspects that changed.
    what: str
    changes: list[FieldChange]
    # The decision that wrote it, by sequence.
    written_by: int | None = None
    node: NodeProgress | None = None


class Account(msgspec.Struct, rename="camel"):
    """A decision, and the kind of its key."""

    sequence: int
    time: float
    kind: str
    decision: Decision
    # The event that woke it, by sequence, if the log still has it.
    woken_by: int | None = None

    @property
    def key(self) -> str:
        return object_key(self.decision.namespace, self.decision.name)


Link = Account | Happening


class Wait(msgspec.Struct, rename="camel"):
    worker: str
    # Of its last decision, or `queued` if that is out of date.
    outcome: str
    reason: str = ""
    message: str = ""
    attempt: int = 1
    # When it is tried again even if nothing changes, and which changes wake it sooner.
    retry_at: float | None = None
    wakes_on: list[str] = []
    # The worker has no live pod.
    stopped: bool = False


class Explanation(msgspec.Struct, rename="camel"):
    kind: str
    key: str
    # The present, or the time of an export.
    time: float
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

    def cause(self, link: Link) -> Link | None:
        if isinstance(link, Account):
            return self.events[link.woken_by] if link.woken_by else None
        if link.node and link.node.after:
            return self.events[link.node.after]
        return self.decisions[link.written_by] if link.written_by else None

    def chain(self, link: Link | None) -> Iterator[Link]:
        """That link and what led to it, the nearest cause first."""
        while link:
            yield link
            link = self.cause(link)


def event_of(logged: Logged) -> Event:
    assert isinstance(logged.record, Event)
    return logged.record


def body_of(logged: Logged | None) -> dict[str, Any]:
    """Empty for a deleted object."""
    return (msgspec.json.decode(event_of(logged).object) or {}) if logged else {}


def happening(logged: Logged, before: Logged | None) -> Happening:
    event = event_of(logged)
    fields: list[FieldChange] = []
    if event.deleted or "existence" in event.changed:
        what = "deleted" if event.deleted else "created"
    else:
        fields = list(changes(body_of(before), body_of(logged))) if before else []
        aspects = list(event.changed)
        # A new spec always brings a new generation.
        if [field.path for field in fields if field.path.startswith("metadata")] == ["metadata.generation"]:
            aspects = [aspect for aspect in aspects if aspect != "metadata"] or aspects
        what = f"{' and '.join(aspects) or 'nothing visible'} changed"
    return Happening(logged.sequence, logged.time, event.kind, object_key(event.namespace, event.name), what, fields)
