"""The router's idea inside one process: a value for each object, kept fresh by what its function read."""

from collections.abc import Callable
from typing import Any, Generic

from tidegate.schemas.decisions import BY_KIND, BY_NAMESPACE
from tidegate.schemas.kinds import split_key
from tidegate.sdk.declaration import Declaration, Source, T, kind_of
from tidegate.sdk.reading import Reading, decode
from tidegate.view.readers import Readers
from tidegate.view.snapshot import Snapshot
from tidegate.view.view import Change, View


class Derived(Generic[T]):
    def __init__(
        self,
        declaration: Declaration,
        view: Callable[[], View],
        source: Source,
        function: Callable[[Any, Reading], T],
        namespace: str,
    ) -> None:
        self._declaration = declaration
        self._current_view = view
        self._source = source
        self._kind = kind_of(source).id
        self._function = function
        self._namespace = namespace
        self._view: View | None = None
        self._readers: Readers[str] = Readers()
        self._keys: set[str] = set()
        self._stale: set[str] = set()

    def refresh(self) -> dict[str, T | Exception | None]:
        """The values that may have changed, by `namespace/name`: None if the object is gone, or what was raised.

        Call it only while the view is synced.
        """
        view = self._current_view()
        if view is not self._view:
            self._view = view
            view.listeners.append(self._changed)
            scope = (self._kind, BY_NAMESPACE, self._namespace) if self._namespace else (self._kind, BY_KIND, "")
            self._stale = self._keys | {entry.key for entry in view.members(scope)}
        snapshot = Snapshot(view)
        values = {key: self._value(snapshot, key) for key in self._stale}
        self._stale = set()
        return values

    def close(self) -> None:
        if self._view:
            self._view.listeners.remove(self._changed)

    def _value(self, snapshot: Snapshot, key: str) -> T | Exception | None:
        entry = snapshot.entry(self._kind, key)
        if entry is None:
            self._keys.discard(key)
            self._readers.unsubscribe(key)
            return None
        self._keys.add(key)
        reading = Reading(self._declaration, snapshot)
        try:
            return self._function(decode(self._source, entry), reading)
        except Exception as error:
            return error
        finally:
            self._readers.subscribe(key, reading._reads.values())

    def _changed(self, change: Change) -> None:
        if change.key and change.kind == self._kind and self._namespace in ("", split_key(change.key)[0]):
            self._stale.add(change.key)
        for by, value in change.touched:
            for key in self._readers.woken((change.kind, by, value), change.status_only):
                self._readers.unsubscribe(key)
                self._stale.add(key)
