"""What workers write to DECISIONS: enough to wake a key, to explain it, and to run its reconcile again."""

from typing import Any, Literal

from tidegate.schemas.events import Position
from tidegate.schemas.wire import Part, Record
from tidegate.schemas.work import Cause

# What can be read: (kind, by, value). `by` is one of these, or one of the two prefixes and an index expression.
Scope = tuple[str, str, str]
BY_OBJECT = "object"
BY_NAMESPACE = "namespace"
BY_KIND = "kind"
BY_STATE = "state"
BY_INDEX = "index:"
BY_OLDEST = "oldest:"

Outcome = Literal["done", "parked", "conflict", "failed", "gone"]
Verb = Literal["create", "apply", "patch", "status", "delete", "event"]
WriteResult = Literal["written", "unchanged", "conflict", "failed", "skipped"]


class Read(Part, frozen=True):
    """A scope that was read, and what was in it apart from the reconciled object itself.

    Two views agree on a scope exactly when they agree on `count` and `newest`: whatever enters it or changes has a
    newer sequence than all that was in it, and whatever only leaves lowers the count.
    """

    kind: str
    by: str
    value: str = ""
    # Whether a change in status alone matters.
    status: bool = False
    count: int = 0
    newest: int = 0

    @property
    def scope(self) -> Scope:
        return (self.kind, self.by, self.value)


class Write(Part, frozen=True):
    """A write that the reconcile called for. A large body is kept as its digest alone."""

    verb: Verb
    kind: str
    key: str
    result: WriteResult
    body: Any = None
    digest: str = ""
    # The resourceVersion that it led to, which ties it to its event.
    version: str = ""
    # It is the runtime's report of a failure, and not what the reconciler asked for.
    shows_failure: bool = False


class Call(Part, frozen=True):
    """A call to the outside world. Without a recorded result the decision cannot be replayed."""

    name: str
    recorded: bool = False
    result: Any = None


class Decision(Record, frozen=True, kw_only=True):
    item: str
    worker: str
    version: str
    namespace: str
    name: str
    cause: Cause
    attempt: int
    position: Position
    # What `ctx.now` was, in seconds since 1970.
    time: float
    # The object's resourceVersion as read ("" if absent), then those from our own writes that need no new reconcile.
    seen: tuple[str, ...]
    outcome: Outcome
    reason: str = ""
    message: str = ""
    reads: tuple[Read, ...] = ()
    writes: tuple[Write, ...] = ()
    calls: tuple[Call, ...] = ()
    settings: dict[str, str] = {}
    # Seconds from this decision to the next retry or requeue.
    due: float | None = None
    digest: str = ""
    # Its writes and calls were left out, to fit in a message.
    abridged: bool = False
