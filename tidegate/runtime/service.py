"""A worker pod: one view, and an intake for each worker whose registered version is the one that it runs."""

import asyncio
from collections.abc import Sequence

from tidegate.broker.feed import Feed
from tidegate.broker.role import Service, Session, decode_registration
from tidegate.kube.client import Kube
from tidegate.logs import log
from tidegate.runtime.intake import Intake
from tidegate.runtime.pacing import Pacer
from tidegate.runtime.reconciler import Reconciler
from tidegate.runtime.registration import registration
from tidegate.runtime.writer import Writer
from tidegate.schemas.registry import MEMBER_KEYS, Offer, Registration
from tidegate.sdk.worker import Worker
from tidegate.settings import Settings
from tidegate.tasks import first_to_end, nap
from tidegate.view.view import View, needs_of


class WorkerPod(Service):
    role = "worker"

    def __init__(self, settings: Settings, kube: Kube, workers: Sequence[Worker]) -> None:
        super().__init__(settings)
        self._workers = [(worker, registration(worker)) for worker in workers]
        needs = needs_of(own for _, own in self._workers)
        self._feed = Feed(lambda: View(needs))
        self._writer = Writer(kube)
        self._pacer = Pacer()
        self._has_led: set[str] = set()

    def offers(self) -> tuple[Offer, ...]:
        slots = self.settings.concurrency if self.active else 0
        return tuple(Offer(own.name, own.version, slots) for _, own in self._workers)

    async def serve(self, session: Session) -> None:
        async with self._feed.open(session.broker):
            self.set_active(session, True)
            log.info("active", workers=[own.name for _, own in self._workers])
            await first_to_end(self._feed.follow(), *(self._work(session, *pair) for pair in self._workers))

    async def _work(self, session: Session, worker: Worker, own: Registration) -> None:
        changed = session.registry.alarm(own.name)
        session.leases.listen(MEMBER_KEYS, changed.set)
        reconciler = Reconciler(worker, own.version, self._writer, self._pacer, session.leases.server_time)
        while True:
            while not await self._register(session, own):
                await nap(changed, None)
            self._has_led.add(own.name)
            intake = Intake(own.name, reconciler, session, self._feed, self.settings.concurrency)
            await first_to_end(intake.run(), _until_replaced(session, own, changed))
            log.info("another version has taken over; standing by", worker=own.name)

    async def _register(self, session: Session, own: Registration) -> bool:
        """A pod that starts is taken for newer than one that runs, unless their releases say otherwise."""
        current, revision = _registered(session, own.name)
        if current and current.version == own.version:
            return True
        if current:
            offers = (offer for member in session.members() for offer in member.offers)
            alive = any((offer.worker, offer.version) == (current.name, current.version) for offer in offers)
            newer = own.release > current.release or (own.release == current.release and own.name not in self._has_led)
            if alive and not newer:
                return False
        # The bucket's echo of this write is what starts the intake.
        await session.registry.replace(own.name, revision, own)
        return False


def _registered(session: Session, worker: str) -> tuple[Registration | None, int]:
    row = session.registry.rows.get(worker)
    return (decode_registration(row.data) if row and row.data else None), (row.revision if row else 0)


async def _until_replaced(session: Session, own: Registration, changed: asyncio.Event) -> None:
    while (current := _registered(session, own.name)[0]) and current.version == own.version:
        await nap(changed, None)
