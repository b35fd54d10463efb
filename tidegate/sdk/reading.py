"""Reads from a snapshot. Each is recorded, and what is recorded wakes the reader when it changes."""

from __future__ import annotations

import builtins
from collections.abc import Collection, Mapping
from operator import attrgetter
from typing import Any, NoReturn, overload

import msgspec

from tidegate.errors import ConfigurationError, TidegateError
from tidegate.schemas.decisions import BY_KIND, BY_NAMESPACE, BY_OBJECT, BY_STATE, Read, Scope
from tidegate.schemas.events import KindState, Position
from tidegate.schemas.kinds import Kind, Resource, object_key
from tidegate.schemas.registry import WorkerHealth, WorkerState
from tidegate.sdk.declaration import Declaration, Index, Object, Plain, R, Source, T, kind_of, sees_status
from tidegate.view.snapshot import Snapshot
from tidegate.view.store import Entry
from tidegate.view.view import stamp

_NOT_IN_NAMES = frozenset("/%")
_BY_KEY = attrgetter("key")


class NotSynced(BaseException):
    """Parks the key. It is no `Exception`, so that a reconciler's own handlers let it pass."""


class Unreadable(TidegateError):
    """A stored object does not fit the type that it is read as. It must not be taken for absent.

    A reconciler that can do without it may catch this and go on with `readable`. Its deletions are then withheld.
    """

    def __init__(self, message: str, readable: list[Any] | None = None) -> None:
        super().__init__(message)
        self.readable = readable or []


def decode(source: Source, entry: Entry) -> Any:
    """Typed objects are shared between reconciles and must not be changed. A dict is the caller's own."""
    if isinstance(source, Kind):
        return msgspec.json.decode(entry.body)
    if entry.decoded is None:
        entry.decoded = {}
    found = entry.decoded.get(source)
    if found is None:
        try:
            found = entry.decoded[source] = msgspec.json.decode(entry.body, type=source)
        except msgspec.DecodeError as error:
            raise Unreadable(f"{source.KIND.name} {entry.key} does not fit {source.__name__}: {error}") from None
    return found


class Reading:
    def __init__(self, declaration: Declaration, snapshot: Snapshot, own: tuple[str, str] = ("", "")) -> None:
        self._declaration = declaration
        self._snapshot = snapshot
        self._own = own
        self._reads: dict[Scope, Read] = {}
        self._synced: set[str] = set()
        self._parked = ""
        self._unreadable = ""

    @overload
    def get(self, source: type[R], name: str | None, namespace: str = "") -> R | None: ...
    @overload
    def get(self, source: Kind, name: str | None, namespace: str = "") -> Plain | None: ...
    def get(self, source: Source, name: str | None, namespace: str = "") -> Any:
        """One object, or None. Its later creation wakes the reader too."""
        kind = kind_of(source)
        if kind.namespaced and not namespace:
            raise ConfigurationError(f"{kind.name} is namespaced; pass namespace= to ctx.get")
        if not isinstance(name, str | None) or not isinstance(namespace, str):
            raise TypeError("ctx.get takes a name and a namespace as strings")
        # No object can have such a name, and in a URL it would mean another.
        if not name or not {name, namespace}.isdisjoint((".", "..")) or not _NOT_IN_NAMES.isdisjoint(name + namespace):
            return None
        key = object_key(namespace if kind.namespaced else "", name)
        found = self._objects(source, self._read(kind, BY_OBJECT, key, sees_status(source)))
        return found[0] if found else None

    @overload
    def list(self, source: type[R], namespace: str | None = None) -> builtins.list[R]: ...
    @overload
    def list(self, source: Kind, namespace: str | None = None) -> builtins.list[Plain]: ...
    def list(self, source: Source, namespace: str | None = None) -> builtins.list[Any]:
        """The objects in a namespace, or in all, sorted by namespace and name."""
        kind = kind_of(source)
        by, value = (BY_NAMESPACE, str(namespace)) if namespace and kind.namespaced else (BY_KIND, "")
        return self._objects(source, self._read(kind, by, value, sees_status(source)))

    def lookup(self, index: Index[T], *values: object) -> builtins.list[T]:
        """The objects with these values, one for each field of the index, sorted by namespace and name."""
        return self._objects(index.source, self._read(index.kind, index.by, self._value(index, values), index.status))

    def oldest(self, index: Index[T], *values: object) -> T | None:
        """The oldest of what `lookup` finds. Changes to the others do not wake the reader."""
        entries = self._read(index.kind, index.by_oldest, self._value(index, values), index.status)
        found = self._objects(index.source, entries)
        return found[0] if found else None

    def exists(self, index: Index[Any], *values: object) -> bool:
        """Whether `lookup` would find anything, even an object that does not fit its type."""
        return bool(self._read(index.kind, index.by_oldest, self._value(index, values), index.expression.reads_status))

    def state(self, source: Source) -> KindState:
        """Whether a kind is synced, and if not, why. This never parks."""
        kind = kind_of(source).id
        if kind not in self._declaration.kinds:
            raise self._declaration.missing("reads", kind)
        state = self._snapshot.state(kind)
        self._reads[kind, BY_STATE, ""] = Read(kind, BY_STATE, newest=state.since)
        return state

    def worker_state(self, name: str) -> WorkerHealth:
        """Whether a worker is running, and if not, why. Declare `reads=[tidegate.WorkerState]`. This never parks."""
        if self.state(WorkerState).state != "synced":
            return WorkerHealth("Waiting", "the watcher has yet to report on the workers")
        found = self.get(WorkerState, name)
        return found.spec if found else WorkerHealth("Waiting", f"worker {name} has not started")

    @property
    def position(self) -> Position:
        """How far into the log this snapshot is. A reconciler that writes it down never settles."""
        return self._snapshot.position

    def includes(self, position: Position, found: Object) -> bool:
        """Whether a reader that had got to that position had seen this version of an object."""
        return self._snapshot.view.contains(position) and position.sequence >= self.arrival(found)[0]

    def arrival(self, found: Object) -> tuple[int, float]:
        """The log sequence of an object's version, and when it was stored, in seconds since 1970."""
        kind, key = self._locate(found)
        own = self._snapshot.entry(kind.id, key) if (kind.id, key) == self._own else None
        for entry in [own] if own else self._read(kind, BY_OBJECT, key, True):
            return entry.sequence, entry.time
        raise ConfigurationError(f"{kind.name} {key} is not in the view; pass an object that was read")

    def _locate(self, found: Object, namespace: str = "") -> tuple[Kind, str]:
        if isinstance(found, Resource):
            kind, name, namespace = found.KIND, found.name, found.namespace or namespace
        else:
            kind = self._kind_named(found)
            name, namespace = found["metadata"]["name"], found["metadata"].get("namespace") or namespace
        if kind.namespaced and not namespace:
            raise ConfigurationError(f"{kind.name} {name} needs a namespace")
        return kind, object_key(namespace if kind.namespaced else "", name)

    def _kind_named(self, found: Mapping[str, Any]) -> Kind:
        if "apiVersion" not in found or "kind" not in found:
            raise ConfigurationError("an object given as a dict needs apiVersion and kind")
        wanted = Kind(found["apiVersion"], found["kind"]).id
        if wanted not in self._declaration.kinds:
            raise self._declaration.missing("owns=[...] or writes", wanted)
        return self._declaration.kinds[wanted]

    def _value(self, index: Index[Any], values: tuple[object, ...]) -> str:
        if (index.kind.id, index.text) not in self._declaration.indexes:
            raise ConfigurationError(
                f"add the index on {index.text} to worker {self._declaration.name}'s indexes=[...]"
            )
        if len(values) != len(index.expression.fields):
            raise ConfigurationError(f"the index on {index.text} takes {len(index.expression.fields)} values")
        return index.expression.value(values)

    def _usable(self, kind: Kind) -> bool:
        """False for an optional kind that is missing. Any other kind that is not synced parks the key."""
        if kind.id in self._synced:
            return True
        if kind.id not in self._declaration.kinds:
            raise self._declaration.missing("reads", kind.id)
        state = self._snapshot.state(kind.id)
        if state.state == "synced" and state.api_version == kind.api_version and state.labels in ("", kind.labels):
            self._synced.add(kind.id)
            return True
        self.state(kind)
        if state.state == "synced":
            watched = f"{state.api_version} {state.labels}".strip()
            self._park(f"{kind.id} is watched as {watched}, which is not what this worker declares")
        if state.state != "missing" or kind.id not in self._declaration.optional:
            self._park(f"{kind.id} is {state.state}: {state.message}")
        return False

    def _park(self, why: str) -> NoReturn:
        self._parked = why
        raise NotSynced(why)

    def _read(self, kind: Kind, by: str, value: str, status: bool) -> Collection[Entry]:
        if not self._usable(kind):
            return ()
        scope = (kind.id, by, value)
        members = self._snapshot.members(scope)
        earlier = self._reads.get(scope)
        if earlier is None or (status and not earlier.status):
            own = self._own[1] if self._own[0] == kind.id else None
            self._reads[scope] = Read(kind.id, by, value, status, *stamp(members, status, own))
        return members

    def _objects(self, source: Source, entries: Collection[Entry]) -> builtins.list[Any]:
        found, problem = [], ""
        for entry in sorted(entries, key=_BY_KEY) if len(entries) > 1 else entries:
            try:
                found.append(decode(source, entry))
            except Unreadable as error:
                problem = problem or str(error)
        if problem:
            self._unreadable = problem
            raise Unreadable(problem, found)
        return found
