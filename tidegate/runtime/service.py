"""A worker pod: one view, and an intake for each worker whose registered version is the one that it runs."""

import asyncio
import time
from collections.abc import Callable, Sequence

import nats.errors
from structlog.contextvars import bind_contextvars

from tidegate.broker.batching import Batcher
from tidegate.broker.connection import Interrupted
from tidegate.broker.feed import Feed
from tidegate.broker.role import Service, Session, decode_registration
from tidegate.kube.client import Kube
from tidegate.logs import log
from tidegate.runtime.following import FollowerHost
from tidegate.runtime.intake import Intake
from tidegate.runtime.pacing import Pacer
from tidegate.runtime.reconciler import Reconciler
from tidegate.runtime.registration import registration
from tidegate.runtime.writer import Writer
from tidegate.schemas.registry import MEMBER_KEYS, Member, Offer, Registration, Role
from tidegate.sdk.declaration import Declaration
from tidegate.sdk.follower import Follower
from tidegate.sdk.worker import Worker
from tidegate.settings import Settings
from tidegate.tasks import first_to_end, nap
from tidegate.view.view import View, needs_of

_PATIENCE_STEP = 0.5


class WorkerPod(Service):
    def __init__(self, settings: Settings, kube: Kube, declared: Sequence[Declaration], role: Role) -> None:
        super().__init__(settings)
        self.role = role
        self._declared = [(each, registration(each)) for each in declared]
        needs = needs_of(own for _, own in self._declared)
        self._feed = Feed(lambda: View(needs))
        self._feed.on_batch = self._wake_followers
        self._writer = Writer(kube)
        self._pacer = Pacer(Batcher())
        self._intakes: dict[str, Intake] = {}
        self._server_time: Callable[[], float] = time.time
        self._has_led: set[str] = set()
        self._outranked: set[str] = set()
        followers = [each for each in declared if isinstance(each, Follower)]
        self._followers = [FollowerHost(each, self._feed, self._writer, self._offline) for each in followers]

    def offers(self) -> tuple[Offer, ...]:
        slots = self.settings.concurrency if self.active else 0
        return tuple(Offer(own.name, own.version, slots) for _, own in self._declared)

    def trouble(self) -> str:
        problems = [self.problem, *(each.problem for each in self._intakes.values())]
        return "; ".join(dict.fromkeys(filter(None, [*problems, *(each.problem for each in self._followers)])))

    def measure(self) -> None:
        super().measure()
        self.measure_log(self._feed.log.sequence, self._feed.lag(self._server_time()))

    def _offline(self) -> str:
        return "" if self.active else self.problem or "not connected to NATS yet"

    def _wake_followers(self) -> None:
        for follower in self._followers:
            follower.wake()

    async def run(self) -> None:
        bind_contextvars(role=self.role)
        await first_to_end(super().run(), *(follower.run() for follower in self._followers))

    async def serve(self, session: Session) -> None:
        async with self._feed.open(session.broker):
            self.ready, self._intakes, self._server_time = True, {}, session.leases.server_time
            self.set_active(session, True)
            self._wake_followers()
            log.info("active", workers=[each.name for each, _ in self._declared])
            duties = (
                self._work(session, each, own) if isinstance(each, Worker) else self._stay_registered(session, own)
                for each, own in self._declared
            )
            await first_to_end(self._feed.follow(), *duties)

    async def _stay_registered(self, session: Session, own: Registration) -> None:
        changed = session.registry.alarm(own.name)
        while True:
            await self._register(session, own)
            await nap(changed, None)

    async def _work(self, session: Session, worker: Worker, own: Registration) -> None:
        changed = session.registry.alarm(own.name)
        session.leases.listen(MEMBER_KEYS, changed.set)
        reconciler = Reconciler(worker, own.version, self._writer, self._pacer, session.leases.server_time)
        while True:
            while not await self._register(session, own):
                # The server says nothing when the other version's last heartbeat expires.
                await nap(changed, _PATIENCE_STEP if own.name in self._outranked else None)
            self._has_led.add(own.name)
            self._outranked.discard(own.name)
            intake = self._intakes[own.name] = Intake(
                own.name, reconciler, session, self._feed, self.settings.concurrency
            )
            try:
                await first_to_end(intake.run(), _until_replaced(session, own, changed))
                log.info("another version has taken over; standing by", worker=own.name)
            except (Interrupted, nats.errors.Error):
                raise
            except Exception:
                log.exception("a worker crashed; starting it again", worker=own.name)
                await asyncio.sleep(1)

    async def _register(self, session: Session, own: Registration) -> bool:
        """A pod that starts is taken for newer than one that runs, unless their releases say otherwise."""
        current, revision = _registered(session, own.name)
        if current and current.version == own.version:
            return True
        if current and (current.release, own.name in self._has_led) > (own.release, False):
            self._outranked.add(own.name)
            # After a stall, the mirror may show the registration before the pod that made it.
            if _is_offered(current, session.members()) or _is_offered(current, await session.read_members("worker")):
                return False
        if own.name in self._outranked and not session.knows_everyone:
            return False
        # The bucket's echo of this write is what starts the intake.
        await session.registry.replace(own.name, revision, own)
        return False


def _is_offered(wanted: Registration, members: list[Member]) -> bool:
    offers = (offer for member in members for offer in member.offers)
    return any((offer.worker, offer.version) == (wanted.name, wanted.version) for offer in offers)


def _registered(session: Session, worker: str) -> tuple[Registration | None, int]:
    row = session.registry.rows.get(worker)
    return (decode_registration(row.data) if row and row.data else None), (row.revision if row else 0)


async def _until_replaced(session: Session, own: Registration, changed: asyncio.Event) -> None:
    while (current := _registered(session, own.name)[0]) and current.version == own.version:
        await nap(changed, None)
