"""The current objects of the kinds that a process cares about."""

from collections.abc import Callable, Collection, Iterable
from typing import NamedTuple

from tidegate.schemas.decisions import BY_STATE, Scope
from tidegate.schemas.events import Epoch, Event, KindState
from tidegate.schemas.kinds import object_key
from tidegate.schemas.registry import Registration
from tidegate.view.log import Log
from tidegate.view.store import Entry, Group, Store

# The index expressions of each kind that a view holds.
Needs = dict[str, set[str]]


def needs_of(registrations: Iterable[Registration]) -> Needs:
    needs: Needs = {}
    for registration in registrations:
        for kind in registration.kinds:
            needs.setdefault(kind.id, set())
        for index in registration.indexes:
            needs[index.kind].add(index.expression)
    return needs


class Change(NamedTuple):
    """What one record did. A kind's state has an empty key, and a new epoch an empty kind too."""

    kind: str
    key: str
    touched: list[Group]
    old: Entry | None = None
    new: Entry | None = None

    @property
    def status_only(self) -> bool:
        return self.old is not None and self.new is not None and self.old.shaped == self.new.shaped


class View(Log):
    def __init__(self, needs: Needs, keep_bodies: bool = True) -> None:
        super().__init__()
        self.needs = needs
        self.stores = {kind: Store(expressions) for kind, expressions in needs.items()}
        self.listeners: list[Callable[[Change], None]] = []
        self._keep_bodies = keep_bodies

    def covers(self, needs: Needs) -> bool:
        return all(kind in self.needs and expressions <= self.needs[kind] for kind, expressions in needs.items())

    def wants(self, kind: str) -> bool:
        return kind in self.stores

    def entry(self, kind: str, key: str) -> Entry | None:
        return self.stores[kind].entries.get(key)

    def members(self, scope: Scope) -> Collection[Entry]:
        return self.stores[scope[0]].members(scope[1], scope[2])

    def apply_event(self, event: Event, body: bytes, time: float) -> None:
        store = self.stores[event.kind]
        key = object_key(event.namespace, event.name)
        old, new = store.entries.get(key), None
        if not event.deleted:
            version = event.resource_version
            new = Entry(key, event.namespace, version, event.created, self.sequence, event.shaped, time, body)
            store.classify(new, old)
            if not self._keep_bodies:
                new.body = b""
        self._announce(Change(event.kind, key, store.replace(key, old, new), old, new))

    def apply_state(self, state: KindState) -> None:
        before = self.states.get(state.kind)
        super().apply_state(state)
        if before is None or before.since != state.since:
            self._announce(Change(state.kind, "", [(BY_STATE, "")]))

    def apply_epoch(self, epoch: Epoch) -> None:
        is_new = epoch.id != self.epoch.id
        super().apply_epoch(epoch)
        if is_new:
            self._announce(Change("", "", []))

    def _announce(self, change: Change) -> None:
        for listener in self.listeners:
            listener(change)


def stamp(members: Collection[Entry], status: bool, own: str | None) -> tuple[int, int]:
    """A read's `count` and `newest`. The reconciled object, `own`, is tracked by its resourceVersion instead."""
    if not members:
        return 0, 0
    sequences = [entry.sequence if status else entry.shaped for entry in members if entry.key != own]
    return len(sequences), max(sequences) if sequences else 0
