"""What the router writes to WORK."""

from typing import Literal

from tidegate.schemas.events import Position
from tidegate.schemas.wire import Part, Record

Trigger = Literal["event", "start", "upgrade", "retry", "requeue", "resync", "overdue", "overlap", "lost-log", "manual"]


class Cause(Part, frozen=True):
    """Why a key woke. For an event: the object, or the kind alone where only its state or an absence is known."""

    trigger: Trigger
    kind: str = ""
    key: str = ""
    sequence: int = 0


class Item(Record, frozen=True, kw_only=True):
    """A key to reconcile, on a view that has reached `position`."""

    id: str
    worker: str
    version: str
    namespace: str
    name: str
    cause: Cause
    position: Position
    attempt: int = 1
    # The reason that the last attempt failed for.
    failure: str = ""
    # The digest of the key's last decision, by which a resync sees that it changed nothing.
    previous: str = ""
