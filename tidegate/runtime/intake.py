"""Takes one worker's items from WORK, as many at once as it has slots, and publishes their decisions."""

import asyncio
import time
from contextlib import suppress

import msgspec
from nats.aio.msg import Msg
from nats.aio.subscription import Subscription

from tidegate import metrics
from tidegate.broker.connection import Delivery, Refused
from tidegate.broker.feed import Feed
from tidegate.broker.role import Session
from tidegate.broker.streams import ACK_SECONDS, SECOND
from tidegate.logs import log
from tidegate.runtime.reconciler import Reconciler, backoff
from tidegate.schemas import names
from tidegate.schemas.decisions import Decision
from tidegate.schemas.wire import Decoder, FormatError, encode
from tidegate.schemas.work import Item
from tidegate.tasks import cancel, nap
from tidegate.view.view import View

# All pull requests of a round expire together, so none has to be counted, and a frozen pod soon stops getting items.
_ROUND_SECONDS = 1.0
_OVERLAP_SECONDS = 0.02
# An item that has outlived this many pods is probably what kills them.
_MOST_DELIVERIES = 4
_DRAIN_SECONDS = 0.5

_decode_item = Decoder(Item)
_decode_decision = Decoder(Decision)


class Intake:
    def __init__(self, worker: str, reconciler: Reconciler, session: Session, feed: Feed[View], slots: int) -> None:
        self._worker = worker
        self._reconciler = reconciler
        self._session = session
        self._broker = session.broker
        self._feed = feed
        self._slots = slots
        self._turns = asyncio.Semaphore(slots)
        self._asked = 0
        self._round_end = 0.0
        self.problem = ""
        self._seconds = metrics.RECONCILE_SECONDS.labels(worker)
        self._freed = asyncio.Event()
        # By the item's sequence in WORK: its task, and the subject that acknowledges it.
        self._held: dict[int, tuple[asyncio.Task[None], str]] = {}
        self._error: BaseException | None = None

    async def run(self) -> None:
        client, stream = self._broker.client, self._broker.subjects.work_stream
        inbox, pull = client.new_inbox(), f"$JS.API.CONSUMER.MSG.NEXT.{stream}.{self._worker}"
        subscription = await client.subscribe(inbox, cb=self._on_message)
        try:
            while self._error is None:
                now = time.monotonic()
                if now >= self._round_end:
                    # On the second, so that all of a pod's workers wake together.
                    self._round_end, self._asked = (now // _ROUND_SECONDS + 1) * _ROUND_SECONDS, 0
                    for _, ack in list(self._held.values()):
                        await client.publish(ack, b"+WPI")
                if (free := self._slots - len(self._held) - self._asked) > 0:
                    self._asked += free
                    expires = int((self._round_end + _OVERLAP_SECONDS - now) * SECOND)
                    await client.publish(pull, encode({"batch": free, "expires": expires}), inbox)
                await nap(self._freed, self._round_end - now)
            raise self._error
        except asyncio.CancelledError:
            if client.is_connected:
                await self._hand_back(subscription)
            raise
        finally:
            await cancel(*(task for task, _ in self._held.values()))

    async def _hand_back(self, subscription: Subscription) -> None:
        """Finishes what is about to finish, and gives the rest to other pods at once."""
        # An item that is dropped on its way here waits for its acknowledgement to lapse.
        with suppress(TimeoutError):
            async with asyncio.timeout(_DRAIN_SECONDS):
                await subscription.drain()  # type: ignore[no-untyped-call]
        if self._held:
            await asyncio.wait([task for task, _ in self._held.values()], timeout=_DRAIN_SECONDS)
        unfinished = list(self._held.values())
        await cancel(*(task for task, _ in unfinished))
        for _, ack in unfinished:
            await self._broker.client.publish(ack, b"-NAK")

    async def _on_message(self, message: Msg) -> None:
        if not message.reply:
            if message.headers and message.headers.get("Status") == "503":
                # The router has yet to create the consumer.
                self._round_end = min(self._round_end, time.monotonic() + _ROUND_SECONDS / 10)
                self._freed.set()
            return
        self._asked = max(0, self._asked - 1)
        deliveries, sequence, *_ = Delivery.of(message.reply)
        if sequence in self._held:
            self._freed.set()
        else:
            task = asyncio.create_task(self._handle(message, sequence, deliveries, self._session.in_touch))
            self._held[sequence] = (task, message.reply)

    def _fail(self, error: BaseException) -> None:
        self._error = self._error or error
        self._freed.set()

    async def _handle(self, message: Msg, sequence: int, deliveries: int, sent_after: float) -> None:
        try:
            item = _decode_item(message.data)
            # A pod that was frozen resumes with items that have long since gone to others.
            stale = time.monotonic() - sent_after > ACK_SECONDS
            if (stale or deliveries > 1) and await self._is_decided(item, sequence):
                await self._broker.client.publish(message.reply)
            elif not stale:
                async with self._turns:
                    await self._feed.reach(item.position.sequence)
                    abandoned = deliveries - 1 if deliveries > _MOST_DELIVERIES else 0
                    started = time.monotonic()
                    decision = await self._reconciler.decide(item, self._feed.log, abandoned)
                    self._seconds.observe(time.monotonic() - started)
                    metrics.RECONCILES.labels(self._worker, decision.outcome).inc()
                    await self._publish(item, decision)
                await self._broker.client.publish(message.reply)
        except FormatError as error:
            log.warning("left an item to other pods", worker=self._worker, cause=str(error))
        except Exception as error:
            self._fail(error)
        finally:
            del self._held[sequence]
            self._freed.set()

    async def _is_decided(self, item: Item, sequence: int) -> bool:
        subjects = self._broker.subjects
        last = await self._broker.get(
            subjects.decisions_stream, subjects.decision(item.worker, item.namespace, item.name)
        )
        if last and _decode_decision(last).item == item.id:
            return True
        return await self._broker.get(subjects.work_stream, sequence) is None

    async def _publish(self, item: Item, decision: Decision) -> None:
        subjects, client = self._broker.subjects, self._broker.client
        data = encode(decision)
        if len(data) > client.max_payload:
            data = encode(decision := _abridged(decision))
        if len(data) > client.max_payload:
            data = encode(decision := _refused(decision, client.max_payload))
        wrote = any(write.result != "unchanged" for write in decision.writes)
        if item.cause.trigger == "resync" and decision.digest == item.previous and not wrote:
            await client.publish(subjects.unchanged + item.worker, data)
        else:
            await self._store(subjects.decision(item.worker, item.namespace, item.name), data)

    async def _store(self, subject: str, data: bytes) -> None:
        """While the disk is full it holds the item. Giving it up would only have it reconciled again and again."""
        while True:
            try:
                await self._broker.publish(subject, data)
                self.problem = ""
                return
            except Refused as error:
                if not error.out_of_storage:
                    raise
                if not self.problem:
                    log.warning("cannot store a decision; retrying", worker=self._worker, cause=str(error))
                self.problem = str(error)
                await asyncio.sleep(_ROUND_SECONDS)


def _abridged(decision: Decision) -> Decision:
    """Keeps what wakes the key, and gives up being replayable."""
    return msgspec.structs.replace(decision, writes=(), calls=(), abridged=True)


def _refused(decision: Decision, limit: int) -> Decision:
    message = f"its reads do not fit in a NATS message of {limit} bytes; raise max_payload"
    return msgspec.structs.replace(
        decision,
        reads=(),
        outcome="failed",
        reason=names.RECONCILE_ERROR,
        message=message,
        due=backoff(decision.attempt),
    )
