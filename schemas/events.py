"""What the watcher writes to EVENTS."""

from typing import Literal

import msgspec

from tidegate.schemas.wire import Part, Record

Changed = Literal["existence", "spec", "metadata", "status"]
SyncState = Literal["synced", "missing", "forbidden", "unavailable", "unwatched"]

NO_OBJECT = msgspec.Raw(b"null")


class Position(Part, frozen=True):
    """A place in the log. NATS can lose its tail and reuse sequences; the epoch tells the two uses apart."""

    epoch: str = ""
    sequence: int = 0


class Event(Record, frozen=True, kw_only=True):
    """One object as it is now."""

    epoch: str
    kind: str
    namespace: str
    name: str
    resource_version: str
    created: str
    changed: tuple[Changed, ...]
    # The sequence of the last event that changed more than this object's status.
    shaped: int
    # The sequence of this object's event before this one.
    previous: int = 0
    deleted: bool = False
    # Came from a watch, not a list, so a watch can resume from its resourceVersion.
    watched: bool = False
    # When not zero, `object` is null, and the object is the bytes of that many messages just before this one.
    parts: int = 0
    object: msgspec.Raw = NO_OBJECT


class KindState(Record, frozen=True, kw_only=True):
    """Whether the log holds all objects of a kind, and if not, why."""

    epoch: str = ""
    kind: str
    state: SyncState
    message: str = ""
    api_version: str = ""
    # What kubectl also calls it: its plural and short names.
    names: tuple[str, ...] = ()
    namespaced: bool = True
    # If not empty, the log holds only the objects that match this selector.
    labels: str = ""
    # The epoch in which the kind was last listed in full.
    listed: str = ""
    # The sequence at which any of the above last changed, and when that was.
    since: int = 0
    time: float = 0
    # A resourceVersion that a watch can resume from.
    checkpoint: str = ""


class Epoch(Record, frozen=True, kw_only=True):
    """A watcher has taken over the log."""

    id: str
    # The last position of each recent epoch that this log continues.
    ancestors: tuple[Position, ...] = ()


class Horizon(Record, frozen=True, kw_only=True):
    """Up to this sequence, only each live object's last version is kept."""

    epoch: str
    sequence: int
    time: float = 0
