"""The watcher's process: it follows the log until it holds the lease, and then writes it."""

import asyncio
import time

import msgspec

from tidegate import metrics
from tidegate.broker.compaction import Compactor
from tidegate.broker.connection import Interrupted, Message, Refused
from tidegate.broker.feed import Feed, decode_event
from tidegate.broker.lease import Leadership
from tidegate.broker.role import Service, Session
from tidegate.kube.client import ApiError, Kube
from tidegate.kube.discovery import Discoverer, Discovery
from tidegate.schemas.kinds import Kind
from tidegate.schemas.registry import WorkerState
from tidegate.settings import Settings
from tidegate.tasks import cancel, first_to_end, nap
from tidegate.watcher.appender import Appender
from tidegate.watcher.census import Census
from tidegate.watcher.ledger import Ledger
from tidegate.watcher.mirror import Mirror
from tidegate.watcher.selection import choose

_SURVEY_SECONDS = 2.0
_FULL_DISK_SECONDS = 5.0


class Watcher(Service):
    role = "watcher"

    def __init__(self, settings: Settings, kube: Kube) -> None:
        super().__init__(settings)
        self._kube = kube
        self._discoverer = Discoverer(kube)
        self._feed = Feed(Ledger)
        self._written = Ledger()
        self._no_room = ""

    def trouble(self) -> str:
        return self._no_room or self.problem

    def measure(self) -> None:
        super().measure()
        self.measure_log((self._written if self.active else self._feed.log).sequence, 0)
        metrics.KIND_STATE.clear()
        for state in self._written.states.values() if self.active else ():
            if state.state != "unwatched":
                metrics.KIND_STATE.labels(state.kind, state.state).set(1)

    async def serve(self, session: Session) -> None:
        leadership = Leadership(session.leases, self.role, self.instance)
        async with self._feed.open(session.broker):
            self.ready = True
            await first_to_end(self._feed.follow(), self._take_over(session, leadership))
        self._written, self._feed = self._feed.log, Feed(Ledger)
        appender = Appender(session.broker, self._written, session.leases.server_time)
        await self.lead(session, leadership, self._write(session, appender))

    async def _take_over(self, session: Session, leadership: Leadership) -> None:
        await leadership.acquire()
        await self._feed.reach((await session.broker.state(session.broker.subjects.events_stream)).last_seq)

    async def _write(self, session: Session, appender: Appender) -> None:
        broker, subjects = session.broker, session.broker.subjects

        def is_tombstone(message: Message) -> bool:
            return message.subject.startswith(subjects.events) and decode_event(message.data).deleted

        clock = session.leases.server_time
        try:
            await appender.begin_epoch()
            compactor = Compactor(broker, subjects.events_stream, clock, is_tombstone, appender.set_horizon)
            await first_to_end(appender.supervise(), compactor.run(), self._mirror_kinds(session, appender))
        except Refused as error:
            if error.out_of_storage:
                await self._make_room(session, error)
            raise

    async def _make_room(self, session: Session, error: Refused) -> None:
        """Each new attempt reads the whole log, so it waits first, and goes on saying why."""
        broker, self._no_room = session.broker, str(error)
        session.announce.set()
        try:
            # No horizon can be published, so deletions must stay, but superseded versions can go.
            compactor = Compactor(broker, broker.subjects.events_stream, session.leases.server_time, lambda _: False)
            await compactor.compact(size_limit=0)
            await asyncio.sleep(_FULL_DISK_SECONDS)
        finally:
            self._no_room = ""

    async def _mirror_kinds(self, session: Session, appender: Appender) -> None:
        """Runs a mirror for each kind that is wanted now."""
        changed = session.registry.alarm()
        mirrors: dict[Kind, tuple[Mirror | Census, asyncio.Task[None]]] = {}
        not_found: dict[Kind, float] = {}
        served = Discovery({}, set())
        marker = appender.ledger.sequence
        try:
            while True:
                if self.settings.all_kinds:
                    served = await self._discover(served, appender)
                for kind, (mirror, task) in mirrors.items():
                    if task.done():
                        task.result()
                    not_found[kind] = time.monotonic() if mirror.not_found else 0
                live = {offer.worker for member in session.members() for offer in member.offers}
                wanted = choose(session.registrations(), live, served.kinds, not_found)
                await cancel(*(mirrors.pop(kind)[1] for kind in set(mirrors) - set(wanted.values())))
                for name in list(appender.ledger.states):
                    if name not in wanted and name.removeprefix("*.") not in served.silent_groups:
                        await appender.set_state(name, "unwatched", "no worker declares it")
                for kind in wanted.values():
                    if kind not in mirrors:
                        mirror = (
                            Census(session, appender)
                            if kind == WorkerState.KIND
                            else Mirror(kind, self._kube, self._discoverer, appender, self.settings)
                        )
                        mirrors[kind] = (mirror, asyncio.create_task(mirror.run()))
                if await session.broker.get(session.broker.subjects.events_stream, marker) is None:
                    raise Interrupted("the log has been purged")
                if (
                    await session.broker.state(session.broker.subjects.events_stream)
                ).last_seq > appender.ledger.sequence:
                    raise Interrupted("someone else has written to the log")
                await nap(changed, _SURVEY_SECONDS)
        finally:
            await cancel(*(task for _, task in mirrors.values()))

    async def _discover(self, before: Discovery, appender: Appender) -> Discovery:
        try:
            found = await self._discoverer.discover()
        except (ApiError, msgspec.DecodeError) as error:
            await appender.set_state("*.*", "unavailable", f"cannot discover the cluster's kinds: {error}")
            return Discovery(before.kinds, before.silent_groups | {"*"})
        for group in found.silent_groups:
            await appender.set_state(f"*.{group}", "unavailable", f"the API server for {group} does not answer")
        # A group that is silent has not lost its kinds.
        kept = {name: kind for name, kind in before.kinds.items() if kind.group in found.silent_groups}
        return Discovery(kept | found.kinds, found.silent_groups)
