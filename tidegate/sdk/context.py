"""A reconciler's `ctx`. Nothing here writes: it notes what should be, and the runtime writes what differs."""

from __future__ import annotations

from collections.abc import Awaitable, Callable, Iterable, Mapping, Sequence
from datetime import UTC, datetime, timedelta
from typing import Any, Literal, Protocol, cast

from tidegate.errors import ConfigurationError
from tidegate.schemas.decisions import Call
from tidegate.schemas.kinds import Kind, split_key
from tidegate.schemas.kubernetes import Secret
from tidegate.sdk.declaration import Declaration, Object, T
from tidegate.sdk.differences import difference, exact_patch
from tidegate.sdk.intent import Entries, Intent, Notice, Wanted, manifest, plain
from tidegate.sdk.reading import Reading
from tidegate.sdk.secrets import Redactor
from tidegate.sdk.worker import Worker
from tidegate.view.snapshot import Snapshot

_LONGEST_MESSAGE = 4096


class Outside(Protocol):
    """The world beyond the log: live in a pod, and a recording in a replay."""

    async def secret(self, namespace: str, name: str) -> dict[str, bytes] | None: ...

    def setting(self, name: str, current: str) -> str: ...

    async def version(self, kind: Kind, key: str) -> str: ...

    async def call(self, name: str, start: Callable[[], Awaitable[Any]]) -> Any: ...


class Acting(Reading):
    """What can be said about any object."""

    def __init__(
        self, declaration: Declaration, snapshot: Snapshot, time: float, outside: Outside, own: tuple[str, str]
    ) -> None:
        super().__init__(declaration, snapshot, own)
        self._time = time
        self._outside = outside
        self._intent = Intent()
        self._calls: list[Call] = []
        self._settings: dict[str, str] = {}
        self._redact = Redactor()

    @property
    def now(self) -> datetime:
        """The time of this reconcile. It is NATS's, so it is the same on every pod, and in a replay."""
        return datetime.fromtimestamp(self._time, UTC)

    def setting(self, name: str) -> str:
        """One of the worker's declared settings. It is recorded, so it is no place for a secret."""
        if name not in self._declaration.settings:
            raise ConfigurationError(f"add {name} to worker {self._declaration.name}'s settings={{...}}")
        value = self._settings[name] = self._outside.setting(name, self._declaration.settings[name])
        return value

    def requeue(self, after: float | timedelta) -> None:
        """Runs again after so many seconds, even if nothing changes. The shortest request wins."""
        seconds = after.total_seconds() if isinstance(after, timedelta) else float(after)
        if not seconds < float("inf"):
            raise ConfigurationError(f"ctx.requeue takes a number of seconds, not {after}")
        earlier = self._intent.requeue
        self._intent.requeue = max(0, seconds if earlier is None else min(seconds, earlier))

    def apply(self, desired: Object, *, exact: Sequence[str] = ()) -> None:
        """Keeps these fields on an object that is not ours, creating it if need be. It is never pruned.

        Other people's fields stay, except below the dotted paths in `exact`, such as `spec.selector`.
        """
        self._want("fields", desired, self._declaration.writes, "writes", exact)

    def difference(self, desired: Object, *, exact: Sequence[str] = ()) -> str | None:
        """The path of a field in which the stored object is not as desired, or None if there is none."""
        kind, key = self._locate(desired, split_key(self._own[1])[0])
        namespace, name = split_key(key)
        body, actual = manifest(desired, kind, namespace), self.get(kind, name, namespace) or {}
        return difference(body, actual) or next((path for path in exact if exact_patch([path], body, actual)), None)

    def claim(self, desired: Object) -> None:
        """Creates an object but never overwrites it. If someone else is first, the reconcile runs again.

        A claim of a kind in `owns` is pruned like a child.
        """
        self._want("claim", desired, self._declaration.owns | self._declaration.writes, "owns")

    def finalizer(self, target: Object, name: str, present: bool) -> None:
        """Adds or removes a finalizer on another object."""
        self._intent.finalizers.setdefault(self._writable(target), {})[name] = present

    def delete(self, target: Object) -> None:
        """Deletes that very object, not a later one of the same name."""
        self._intent.deletions.append(self._writable(target))

    async def secret(self, name: str, namespace: str) -> dict[str, bytes] | None:
        """A Secret's values, fetched now and never recorded. To be woken when it changes, declare `reads=[Secret]`."""
        if not self._declaration.secrets:
            raise ConfigurationError(f"worker {self._declaration.name} reads Secret values; declare secrets=True")
        if Secret.KIND.id in self._declaration.kinds:
            self.get(Secret, name, namespace)
        self._calls.append(Call(f"secret {namespace}/{name}"))
        values = await self._outside.secret(namespace, name)
        for value in (values or {}).values():
            self._redact.add(value)
        return values

    async def is_current(self, found: Object) -> bool:
        """Asks the API server whether this version of an object is still its latest. The answer is recorded."""
        kind, key = self._locate(found)
        entry = self._snapshot.entry(kind.id, key)
        latest = await self._outside.call("version", lambda: self._outside.version(kind, key))
        self._calls.append(Call("version", True, latest))
        return entry is not None and entry.resource_version == latest

    async def call(self, function: Callable[..., Awaitable[T]], *args: Any, record: bool = False, **kwargs: Any) -> T:
        """Calls the outside world. A replay never does; it uses the result if `record` kept it, as plain JSON data."""
        name, number = getattr(function, "__qualname__", type(function).__name__), len(self._calls)
        self._calls.append(Call(name))
        result = await self._outside.call(name, lambda: function(*args, **kwargs))
        if record:
            result = plain(result)
            self._calls[number] = Call(name, True, plain(result))
        return cast(T, result)

    def _writable(self, target: Object) -> tuple[Kind, str]:
        kind, key = self._locate(target, split_key(self._own[1])[0])
        if kind.id not in self._declaration.writes:
            raise self._declaration.missing("writes", kind.id)
        return kind, key

    def _want(
        self,
        how: Literal["child", "claim", "fields"],
        desired: Object,
        allowed: Mapping[str, Kind],
        argument: str,
        exact: Sequence[str] = (),
    ) -> None:
        kind, key = self._locate(desired, split_key(self._own[1])[0])
        if kind.id not in allowed:
            raise self._declaration.missing(argument, kind.id)
        body = manifest(desired, kind, split_key(key)[0])
        if kind.id == Secret.KIND.id:
            self._redact.add_secret(body)
        self._intent.wanted[kind.id, key] = Wanted(how, kind, key, body, exact)


class Context(Acting):
    """Adds what can be said about the reconciled object."""

    def __init__(self, worker: Worker, snapshot: Snapshot, key: str, time: float, outside: Outside) -> None:
        super().__init__(worker, snapshot, time, outside, (worker.kind.id, key))
        self._worker = worker

    def condition(self, type: str, status: bool | None, reason: str, message: str = "") -> None:
        """Sets a condition; None means Unknown. Its `observedGeneration` and `lastTransitionTime` are filled in."""
        self._need_status()
        text = "Unknown" if status is None else str(bool(status))
        message = self._redact(message)[:_LONGEST_MESSAGE]
        self._intent.conditions[type] = {"type": type, "status": text, "reason": str(reason), "message": message}

    def remove_condition(self, type: str) -> None:
        self._need_status()
        self._intent.conditions[type] = None

    def status(self, **fields: Any) -> None:
        """Sets fields of the status and leaves the others alone. `a_name` stands for `aName`, and None removes."""
        self._need_status()
        if "conditions" in fields:
            raise ConfigurationError("set conditions with ctx.condition, so that other controllers' survive")
        for name, value in fields.items():
            first, *rest = name.split("_")
            self._intent.status[first + "".join(word.title() for word in rest)] = plain(value)

    def entries(
        self, field: str, items: Iterable[Any], *, identity: Sequence[str], ours: Mapping[str, Any] | None = None
    ) -> None:
        """Sets our items in a list in the status. Items that do not have the fields in `ours` are left alone.

        `identity` names the fields that tell items apart, so that their `conditions` keep their transition times.
        """
        self._need_status()
        self._intent.entries[field] = Entries([plain(item) for item in items], tuple(identity), ours or {})

    def status_first(self) -> None:
        """Writes the status before other objects, not after: for a record of what their new state will hide."""
        self._intent.status_first = True

    def annotate(self, key: str, value: str | None) -> None:
        self._intent.metadata.setdefault("annotations", {})[key] = value

    def label(self, key: str, value: str | None) -> None:
        self._intent.metadata.setdefault("labels", {})[key] = value

    def hold(self) -> None:
        """Keeps the worker's finalizer on the object. A reconcile that does not call this releases it."""
        self._intent.hold = True

    def child(self, desired: Object, *, exact: Sequence[str] = ()) -> None:
        """Keeps an object as described. A child that a reconcile does not name is deleted."""
        self._want("child", desired, self._declaration.owns, "owns", exact)

    def event(self, reason: str, message: str, warning: bool = False) -> None:
        """Records a Kubernetes Event, if this reconcile changes anything."""
        self._intent.notices.append(Notice("Warning" if warning else "Normal", reason, self._redact(message)))

    def _need_status(self) -> None:
        if not self._worker.has_status:
            raise ConfigurationError(f"worker {self._worker.name} sets a status; give its type a `status` field")
