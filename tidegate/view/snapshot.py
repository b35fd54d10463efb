"""One moment of a view, without copying it."""

from collections.abc import Collection, Iterator
from contextlib import contextmanager

from tidegate.schemas.decisions import BY_OLDEST, Scope
from tidegate.schemas.events import KindState
from tidegate.view.store import Entry, index_of
from tidegate.view.view import Change, View


class Snapshot:
    """Valid until the view next changes, or for as long as it is `held`."""

    def __init__(self, view: View) -> None:
        self.position = view.position
        self.view = view
        self._states: dict[str, KindState] = {}
        self._overlay: dict[str, dict[str, Entry | None]] = {}

    @contextmanager
    def held(self) -> Iterator[None]:
        """Keeps the old version of whatever changes meanwhile."""
        self._states = {kind: self.view.state(kind) for kind in self.view.stores}
        self.view.listeners.append(self._remember)
        try:
            yield
        finally:
            self.view.listeners.remove(self._remember)

    def _remember(self, change: Change) -> None:
        if change.key:
            self._overlay.setdefault(change.kind, {}).setdefault(change.key, change.old)

    def substitute(self, kind: str, entry: Entry, before: Entry) -> None:
        """Shows a version of an object that the log does not hold yet."""
        self.view.stores[kind].classify(entry, before)
        self._overlay.setdefault(kind, {})[entry.key] = entry

    def state(self, kind: str) -> KindState:
        return self._states.get(kind) or self.view.state(kind)

    def entry(self, kind: str, key: str) -> Entry | None:
        overlay = self._overlay.get(kind)
        return overlay[key] if overlay and key in overlay else self.view.entry(kind, key)

    def members(self, scope: Scope) -> Collection[Entry]:
        kind, by, value = scope
        current = self.view.members(scope)
        overlay = self._overlay.get(kind)
        if not overlay:
            return current
        kept = [entry for entry in current if entry.key not in overlay]
        if not by.startswith(BY_OLDEST):
            return kept + [entry for entry in overlay.values() if entry and entry.is_in(by, value)]
        index = index_of(by)
        if kept:
            kept += [entry for entry in overlay.values() if entry and entry.is_in(index, value)]
        candidates = kept or self.members((kind, index, value))
        return [min(candidates, key=lambda entry: entry.seniority)] if candidates else []
