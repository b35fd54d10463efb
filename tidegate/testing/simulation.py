"""The real router and runtime around an API server in memory, on a clock that moves only when told to."""

from __future__ import annotations

import asyncio
import builtins
import copy
from collections.abc import Iterable, Mapping
from datetime import UTC, datetime, timedelta
from pathlib import Path
from typing import Any, overload

import msgspec

from tidegate.inspection.export import FileHistory
from tidegate.inspection.history import Logged, Selection
from tidegate.kube.objects import clean
from tidegate.router.routing import Routing
from tidegate.runtime.pacing import Pacer
from tidegate.runtime.reconciler import Reconciler
from tidegate.runtime.registration import registration
from tidegate.runtime.writer import Writer
from tidegate.schemas.decisions import Decision
from tidegate.schemas.events import Epoch, Event, KindState, SyncState
from tidegate.schemas.kinds import Kind, Resource, object_key, split_key
from tidegate.schemas.kubernetes import Secret
from tidegate.schemas.wire import encode
from tidegate.sdk.declaration import Object, Plain, R, Source, kind_of
from tidegate.sdk.intent import plain
from tidegate.testing.memory import MemoryApi
from tidegate.testing.selection import Named, workers_of
from tidegate.view.view import View, needs_of
from tidegate.watcher.ledger import Known, deletion, describe

_EPOCH = "simulation"
_START = datetime(2030, 1, 1, tzinfo=UTC)
_MOST_ROUNDS = 200


class Simulation:
    """Each change runs the workers until they settle. A reconcile that fails raises, unless `allow_failures` is set."""

    def __init__(
        self,
        *named: Named,
        objects: Iterable[Object] = (),
        settings: Mapping[str, str] | None = None,
        allow_failures: bool = False,
    ) -> None:
        # Copies, so that these settings stay out of other tests.
        workers = [copy.copy(worker) for worker in workers_of(named)]
        for worker in workers:
            worker.settings = dict(worker.settings)
            worker.configure(settings or {})
        self.allow_failures = allow_failures
        self.decisions: builtins.list[Decision] = []
        self._time = _START.timestamp()
        self._kinds = {Secret.KIND.id: Secret.KIND} | {
            name: kind for worker in workers for name, kind in worker.kinds.items()
        }
        self._api = MemoryApi(self._kinds.values(), lambda: self._time, self._publish)
        self._known: dict[tuple[str, str], Known] = {}
        registrations = [registration(worker) for worker in workers]
        self._view = View(needs_of(registrations))
        self._routing = Routing(self._view, _EPOCH, resync=0)
        self._view.listeners.append(self._routing.changed)
        self._workers = {worker.name: (worker, own.version) for worker, own in zip(workers, registrations, strict=True)}
        self._writer = Writer(self._api)
        self._append(Epoch(id=_EPOCH))
        for kind in self._kinds.values():
            self.set_state(kind, "synced")
        for own in registrations:
            self._routing.register(own)
            self._routing.queues[own.name].slots = 1 << 20
        self._routing.activate([], self._time)
        self.apply(*objects)

    @classmethod
    def from_export(
        cls, export: str | Path, *workers: Named, sequence: int | None = None, **options: Any
    ) -> Simulation:
        """Starts from the objects that an export has at a sequence of its log, or at its end."""
        simulation, objects = cls(*workers, **options), {}
        with FileHistory(Path(export)) as history:
            for logged in history.events(Selection()):
                event = logged.record
                if logged.sequence <= (sequence or logged.sequence) and isinstance(event, Event):
                    simulation._time = logged.time
                    if event.kind in simulation._kinds:
                        body = None if event.deleted else msgspec.json.decode(event.object)
                        objects[event.kind, event.namespace, event.name] = body
        simulation.apply(*filter(None, objects.values()))
        return simulation

    @property
    def now(self) -> datetime:
        return datetime.fromtimestamp(self._time, UTC)

    @property
    def events(self) -> builtins.list[Plain]:
        """The Kubernetes Events that were recorded."""
        return self._api.events

    def apply(self, *objects: Object) -> None:
        """Creates objects, or merges these fields into them. In a dict, None removes a field."""
        __tracebackhide__ = True
        for each in objects:
            body: Plain = plain(each) if isinstance(each, Resource) else msgspec.to_builtins(each)
            if isinstance(each, Resource):
                kind = each.KIND
                body["metadata"] = {key: value for key, value in body["metadata"].items() if value}
                if getattr(each, "status", None) == _default_status(type(each)):
                    body.pop("status", None)
            else:
                kind = self._kind(Kind(body["apiVersion"], body["kind"]).id)
            key = self._key(kind, body["metadata"]["name"], body["metadata"].get("namespace", ""))
            if kind.namespaced:
                body["metadata"]["namespace"] = split_key(key)[0]
            self._api.patch(self._kind(kind.id), key, {"apiVersion": kind.api_version, "kind": kind.name} | body)
        self._settle()

    def delete(self, source: Source, name: str, namespace: str = "") -> None:
        """Finalizers hold it, as they would in a cluster."""
        kind = kind_of(source)
        if self.get(kind, name, namespace) is None:
            raise KeyError(f"there is no {kind.name} {self._key(kind, name, namespace)}")
        self._api.delete(kind, self._key(kind, name, namespace))
        self._settle()

    @overload
    def get(self, source: type[R], name: str, namespace: str = "") -> R | None: ...
    @overload
    def get(self, source: Kind, name: str, namespace: str = "") -> Plain | None: ...
    def get(self, source: Source, name: str, namespace: str = "") -> Any:
        kind = kind_of(source)
        body = self._api.objects.get((kind.id, self._key(kind, name, namespace)))
        return body and msgspec.json.decode(encode(body), type=Any if isinstance(source, Kind) else source)

    @overload
    def list(self, source: type[R]) -> builtins.list[R]: ...
    @overload
    def list(self, source: Kind) -> builtins.list[Plain]: ...
    def list(self, source: Any) -> builtins.list[Any]:
        keys = sorted(split_key(key) for kind, key in self._api.objects if kind == kind_of(source).id)
        return [self.get(source, name, namespace) for namespace, name in keys]

    def advance(self, by: float | timedelta) -> None:
        """Moves the clock, and runs each retry and requeue at its time."""
        end = self._time + (by.total_seconds() if isinstance(by, timedelta) else by)
        while (due := self._routing.timers.earliest) is not None and due <= end:
            self._time = max(self._time, due)
            self._settle()
        self._time = end
        self._settle()

    def set_state(self, source: Source, state: SyncState) -> None:
        """Makes a kind `missing`, `forbidden`, `unavailable` or `synced`."""
        kind, since = kind_of(source), self._view.sequence + 1
        known = KindState(kind=kind.id, state=state, message="simulated", api_version=kind.api_version, listed=_EPOCH)
        self._append(msgspec.structs.replace(known, since=since, time=self._time))
        self._settle()

    def _kind(self, name: str) -> Kind:
        if name not in self._kinds:
            raise KeyError(f"none of these workers declares {name}")
        return self._kinds[name]

    @staticmethod
    def _key(kind: Kind, name: str, namespace: str) -> str:
        return object_key(namespace or "default" if kind.namespaced else "", name)

    def _append(self, record: Event | KindState | Epoch) -> None:
        Logged(self._view.sequence + 1, self._time, record).apply_to(self._view)

    def _publish(self, kind: Kind, key: str, body: Plain | None) -> None:
        known, sequence = self._known.pop((kind.id, key), None), self._view.sequence + 1
        if body is None:
            self._append(deletion(_EPOCH, kind.id, key, known, sequence))
            return
        version = clean(kind, encode(body))
        event = describe(_EPOCH, kind.id, version, known, sequence)
        self._known[kind.id, key] = Known.of(version, event.shaped, sequence)
        self._append(event)

    def _settle(self) -> None:
        __tracebackhide__ = True
        first = len(self.decisions)
        asyncio.run(self._work())
        for decision in self.decisions[first:]:
            if decision.outcome == "failed" and not self.allow_failures:
                raise AssertionError(
                    f"{decision.worker} failed on {object_key(decision.namespace, decision.name)}: {decision.message}"
                )

    async def _work(self) -> None:
        pacer = Pacer()
        self._routing.tick(self._time)
        for _ in range(_MOST_ROUNDS):
            items = self._routing.issue(self._time)
            if not items:
                return
            for item in items:
                reconciler = Reconciler(*self._workers[item.worker], self._writer, pacer, lambda: self._time)
                self.decisions.append(await reconciler.decide(item, self._view))
                self._routing.decided(self.decisions[-1], self._time)
        last = self.decisions[-1]
        raise AssertionError(
            f"{last.worker} never settles on {last.name}; it keeps writing {[write.body for write in last.writes]}"
        )


def _default_status(resource: type[Resource]) -> object:
    return next((field.default for field in msgspec.structs.fields(resource) if field.name == "status"), None)
