"""The router's process: the I/O around `Routing`."""

import asyncio
import secrets
import time
from collections import deque

from nats.aio.msg import Msg

from tidegate import metrics
from tidegate.broker.compaction import Compactor
from tidegate.broker.connection import OUT_OF_STORAGE, Message
from tidegate.broker.feed import Feed
from tidegate.broker.lease import Leadership
from tidegate.broker.reader import Reader
from tidegate.broker.role import Restart, Service, Session
from tidegate.broker.streams import ACK_SECONDS, SECOND, ensure_consumer
from tidegate.errors import TidegateError
from tidegate.logs import log
from tidegate.router.retirement import retire
from tidegate.router.routing import Routing
from tidegate.schemas.control import Answer, Request
from tidegate.schemas.decisions import Decision
from tidegate.schemas.kinds import split_key
from tidegate.schemas.registry import MEMBER_KEYS
from tidegate.schemas.status import RouterStatus
from tidegate.schemas.wire import Decoder, FormatError, encode
from tidegate.schemas.work import Item
from tidegate.tasks import first_to_end, nap
from tidegate.view.view import View, needs_of

_TICK_SECONDS = 0.5
_POLL_SECONDS = 0.01
_MOST_UNCONFIRMED = 1024

_decode_decision = Decoder(Decision)
_decode_item = Decoder(Item)


class Router(Service):
    role = "router"
    _shift: "_Shift | None" = None

    def measure(self) -> None:
        super().measure()
        for gauge in (metrics.BACKLOG, metrics.WORKING, metrics.PODS, metrics.PARKED, metrics.FAILING):
            gauge.clear()
        if self._shift:
            self._shift.measure()

    async def serve(self, session: Session) -> None:
        needs = needs_of(registration for registration in session.registrations() if registration.kind)
        feed = Feed(lambda: View(needs, keep_bodies=False))
        broker = session.broker
        async with feed.open(broker), Reader.open(broker, broker.subjects.decisions_stream) as decisions:
            self._shift = _Shift(self, session, feed, decisions)
            try:
                await first_to_end(feed.follow(), self._shift.run())
            finally:
                self._shift = None


class _Shift:
    """A router's work on one connection."""

    def __init__(self, router: Router, session: Session, feed: Feed[View], decisions: Reader) -> None:
        self._router = router
        self._session = session
        self._broker = session.broker
        self._subjects = session.broker.subjects
        self._feed = feed
        self._decisions = decisions
        self._routing = Routing(feed.log, secrets.token_hex(4), router.settings.resync, gather_echoes=True)
        self._leadership = Leadership(session.leases, router.role, router.instance)
        self._work_to_do = asyncio.Event()
        self._timer_set = asyncio.Event()
        self._routing.clock, self._routing.timers.on_earlier = time.monotonic, self._timer_set.set
        self._decided_up_to = 0
        self._consumers: set[str] = set()

    async def run(self) -> None:
        registry_changed = self._session.registry.alarm()
        self._register()
        self._feed.log.listeners.append(self._routing.changed)
        self._feed.on_batch = self._work_to_do.set
        self._session.leases.listen(MEMBER_KEYS, self._count_slots)
        await self._broker.client.subscribe(f"{self._subjects.unchanged}*", cb=self._on_unchanged)
        await first_to_end(self._follow_registry(registry_changed), self._follow_decisions(), self._take_over())

    def measure(self) -> None:
        self._router.measure_log(self._feed.log.sequence, self._feed.lag(self._session.leases.server_time()))
        for worker in (queue.status() for queue in self._routing.queues.values() if self._routing.active):
            metrics.BACKLOG.labels(worker.name).set(worker.backlog)
            metrics.WORKING.labels(worker.name).set(worker.working)
            metrics.PODS.labels(worker.name).set(worker.pods)
            for gauge, counts in (
                (metrics.PARKED, worker.parked_by_reason),
                (metrics.FAILING, worker.failing_by_reason),
            ):
                for reason, count in counts.items():
                    gauge.labels(worker.name, reason).set(count)

    def _register(self) -> None:
        workers = {found.name: found for found in self._session.registrations() if found.kind}
        if not self._feed.log.covers(needs_of(workers.values())):
            raise Restart
        for name in set(self._routing.queues) - set(workers):
            self._routing.retire(name)
            self._consumers.discard(name)
        for registration in workers.values():
            self._routing.register(registration)
        self._count_slots()

    async def _follow_registry(self, changed: asyncio.Event) -> None:
        while True:
            await nap(changed, None)
            self._register()

    def _count_slots(self) -> None:
        offers = [offer for member in self._session.members() for offer in member.offers if offer.slots]
        for name, queue in self._routing.queues.items():
            slots = [
                offer.slots for offer in offers if (offer.worker, offer.version) == (name, queue.registration.version)
            ]
            queue.pods, queue.slots = len(slots), sum(slots)
        self._work_to_do.set()

    async def _follow_decisions(self) -> None:
        async for batch in self._decisions.catch_up():
            await self._take(batch)
        self._router.ready = True
        while True:
            self._decided_up_to = self._decisions.sequence
            await self._take(await self._decisions.next())

    async def _take(self, batch: list[Message]) -> None:
        for message in batch:
            # Timers run from when the decision was stored, by the server's clock and not the worker's.
            await self._decide(
                message.subject, message.data, max(0, self._session.leases.server_time() - message.timestamp / SECOND)
            )

    async def _on_unchanged(self, message: Msg) -> None:
        await self._decide(message.subject, message.data, 0)

    async def _decide(self, subject: str, data: bytes, age: float) -> None:
        try:
            decision = _decode_decision(data)
        except FormatError as error:
            log.warning("ignored a decision", subject=subject, cause=str(error))
            return
        # A worker's credential covers only its own subjects.
        if subject.split(".")[2] != decision.worker:
            return
        if decision.position.sequence > self._feed.log.sequence:
            await self._feed.reach(decision.position.sequence)
        self._routing.decided(decision, time.monotonic() - age)
        self._work_to_do.set()

    async def _take_over(self) -> None:
        await self._leadership.acquire()
        await self._router.lead(self._session, self._leadership, self._route())

    async def _route(self) -> None:
        broker, subjects = self._broker, self._subjects
        # WORK first: an item that leaves it after this has its decision among those that are then awaited.
        left_over = await broker.last_of_each(subjects.work_stream, f"{subjects.work}>")
        end = (await broker.state(subjects.decisions_stream)).last_seq
        while self._decided_up_to < end:
            await nap(self._work_to_do, _POLL_SECONDS)
        self._routing.activate(map(_decode_item, left_over), time.monotonic())
        await broker.client.subscribe(subjects.router_status, cb=self._on_status)
        await broker.client.subscribe(subjects.router_control, cb=self._on_request)
        await first_to_end(self._dispatch(), self._keep_time(), self._find_lost_items(), self._compact())

    async def _dispatch(self) -> None:
        # Bounded, since a cluster never answers what it drops during an election. `_find_lost_items` reissues that.
        unconfirmed: deque[asyncio.Future[Msg]] = deque(maxlen=_MOST_UNCONFIRMED)
        while True:
            await nap(self._work_to_do, None)
            while unconfirmed and unconfirmed[0].done():
                await self._broker.stored(unconfirmed.popleft())
            for worker in self._routing.queues.keys() - self._consumers:
                await ensure_consumer(self._broker, worker)
                self._consumers.add(worker)
            if self._leadership.certain:
                for item in self._routing.issue(time.monotonic()):
                    subject = self._subjects.item(item.worker, item.namespace, item.name)
                    unconfirmed.append(await self._broker.send(subject, encode(item)))

    async def _keep_time(self) -> None:
        while True:
            self._routing.tick(time.monotonic())
            self._work_to_do.set()
            due = self._routing.timers.earliest
            await nap(self._timer_set, _TICK_SECONDS if due is None else min(_TICK_SECONDS, due - time.monotonic()))

    async def _find_lost_items(self) -> None:
        """Reissues an item that left WORK without a decision reaching us, well before its deadline."""
        seen: set[str] = set()
        absent: set[str] = set()
        while True:
            await asyncio.sleep(ACK_SECONDS / 2)
            outstanding = {key.item: key for queue in self._routing.queues.values() for key in queue.outstanding}
            for item in absent & outstanding.keys():
                self._routing.give_up(outstanding.pop(item))
            slow, seen, absent = seen & outstanding.keys(), set(outstanding), set()
            if slow:
                # In case it is a consumer that has been lost.
                self._consumers.clear()
                present = (await self._broker.state(self._subjects.work_stream, f"{self._subjects.work}>")).subjects
                for item in slow:
                    key = outstanding[item]
                    if self._subjects.item(key.queue.registration.name, *split_key(key.name)) not in present:
                        absent.add(item)

    async def _compact(self) -> None:
        def is_tombstone(message: Message) -> bool:
            return _decode_decision(message.data).outcome == "gone"

        def disk_is_full() -> bool:
            return any(OUT_OF_STORAGE in member.problem for member in self._session.members())

        clock = self._session.leases.server_time
        await Compactor(self._broker, self._subjects.decisions_stream, clock, is_tombstone).run(disk_is_full)

    async def _on_status(self, message: Msg) -> None:
        await message.respond(encode(RouterStatus(workers=[queue.status() for queue in self._routing.queues.values()])))

    async def _on_request(self, message: Msg) -> None:
        try:
            request = Decoder(Request)(message.data)
            if request.action == "retire":
                await retire(self._session, request.worker)
                answer = Answer()
            elif request.worker in self._routing.queues:
                answer = Answer(keys=self._routing.wake_by_hand(request.worker, request.key))
                self._work_to_do.set()
            else:
                answer = Answer(error=f"no worker named {request.worker} is registered")
        except (FormatError, TidegateError) as error:
            answer = Answer(error=str(error))
        await message.respond(encode(answer))
