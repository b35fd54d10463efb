"""Reads a stream in order, in batches of bounded size, with one standing pull request."""

import asyncio
import time
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from datetime import UTC, datetime

import msgspec
import nats.errors
from nats.aio.msg import Msg

from tidegate.broker.connection import Broker, Delivery, Interrupted, Message
from tidegate.broker.streams import SECOND
from tidegate.schemas.wire import encode
from tidegate.tasks import nap

_BATCH = 512
_BATCH_BYTES = 4 << 20
# A pull is replaced well before it expires: NATS 2.9 drops one that expires among messages without a word.
_PULL_SECONDS = 6
_RENEW_SECONDS = 3.5
_HEARTBEAT_SECONDS = 1
_PATIENCE_SECONDS = 2
_SILENT_PULLS = 3
_HEARTBEAT, _EXPIRED = "100", "408"


class Reader:
    def __init__(self, broker: Broker, stream: str) -> None:
        self._broker = broker
        self._stream = stream
        self._consumer = ""
        self._inbox = broker.client.new_inbox()
        self._pulls = 0
        self._pulled_at = 0.0
        self._credit = 0
        self._delivered = 0
        self._pending = 0
        self._quiet = False
        self._selective = False
        self._batch: list[Message] = []
        self._failure: Interrupted | None = None
        self._news = asyncio.Event()
        self.sequence = 0

    @classmethod
    @asynccontextmanager
    async def open(
        cls, broker: Broker, stream: str, start: int | None = None, subject: str = "", since: float | None = None
    ) -> AsyncIterator["Reader"]:
        """From a time or a sequence on, or else from the last message of each subject on."""
        reader = cls(broker, stream)
        reader._selective = bool(subject) or since is not None
        config: dict[str, object] = {
            "ack_policy": "none",
            "inactive_threshold": 10 * SECOND,
            "mem_storage": True,
            "num_replicas": 1,
        }
        if subject:
            config["filter_subject"] = subject
        if since is not None:
            config |= {"deliver_policy": "by_start_time", "opt_start_time": datetime.fromtimestamp(max(since, 1), UTC)}
        elif start is None:
            config |= {"deliver_policy": "last_per_subject", "filter_subject": ">"}
        else:
            config |= {"deliver_policy": "by_start_sequence", "opt_start_seq": start}
            reader.sequence = start - 1
        reply = await broker.api(f"CONSUMER.CREATE.{stream}", {"stream_name": stream, "config": config})
        reader._consumer = msgspec.json.decode(reply["name"], type=str)
        reader._pending = msgspec.json.decode(reply["num_pending"], type=int)
        subscription = await broker.client.subscribe(f"{reader._inbox}.*", cb=reader._on_message)
        try:
            yield reader
        finally:
            with suppress(nats.errors.Error):
                await subscription.unsubscribe()
                await broker.client.publish(f"$JS.API.CONSUMER.DELETE.{stream}.{reader._consumer}")

    async def _on_message(self, message: Msg) -> None:
        if not message.reply and message.subject != f"{self._inbox}.{self._pulls}":
            # Of a pull that has been replaced.
            return
        self._news.set()
        if message.reply:
            _, sequence, number, timestamp, self._pending = Delivery.of(message.reply)
            self._delivered += 1
            if number != self._delivered:
                self._failure = Interrupted(f"a message from {self._stream} went missing")
            self._credit -= 1
            self._batch.append(Message(message.subject, message.data, sequence, timestamp))
        else:
            self._on_status(message.headers or {})

    def _on_status(self, headers: dict[str, str]) -> None:
        status, description = headers.get("Status"), headers.get("Description", "")
        if status != _HEARTBEAT:
            self._credit = 0
        if status in (_HEARTBEAT, _EXPIRED):
            self._quiet = True
        elif "MaxBytes" not in description and "Batch Completed" not in description:
            self._failure = Interrupted(f"reading {self._stream} stopped: {description or 'its consumer is gone'}")

    async def _pull(self) -> None:
        self._pulls += 1
        self._credit, self._pulled_at = _BATCH, time.monotonic()
        size = max(_BATCH_BYTES, 2 * self._broker.client.max_payload)
        times = {"expires": _PULL_SECONDS * SECOND, "idle_heartbeat": _HEARTBEAT_SECONDS * SECOND}
        request = encode({"batch": _BATCH, "max_bytes": size, **times})
        subject = f"$JS.API.CONSUMER.MSG.NEXT.{self._stream}.{self._consumer}"
        await self._broker.client.publish(subject, request, f"{self._inbox}.{self._pulls}")

    async def next(self) -> list[Message]:
        """The messages that have arrived, or none after a quiet second."""
        silent = 0
        while True:
            if self._failure:
                raise self._failure
            if self._credit <= 0 or time.monotonic() - self._pulled_at > _RENEW_SECONDS:
                await self._pull()
            if self._batch or self._quiet:
                batch, self._batch, self._quiet = self._batch, [], False
                self.sequence = batch[-1].sequence if batch else self.sequence
                return batch
            self._news.clear()
            await nap(self._news, _PATIENCE_SECONDS)
            if not (self._batch or self._quiet or self._credit <= 0):
                self._credit, silent = 0, silent + 1
                if silent == _SILENT_PULLS:
                    raise Interrupted(f"NATS stopped delivering {self._stream}")

    async def until(self, end: int, trust_pending: bool = False) -> AsyncIterator[list[Message]]:
        """Batches until the one that reaches `end`, or until nothing is pending.

        The server's own count of what is pending saves a filtered reader a quiet second. A view does not rest on it.
        """
        while self.sequence < end and not (trust_pending and not self._pending and not self._batch):
            if batch := await self.next():
                yield batch
            elif await self._drained() and not await self._still_to_come(end):
                self.sequence = end

    async def catch_up(self) -> AsyncIterator[list[Message]]:
        state = await self._broker.state(self._stream)
        if state.messages:
            async for batch in self.until(state.last_seq, trust_pending=self._selective):
                yield batch
        self.sequence = max(self.sequence, state.last_seq)

    async def _still_to_come(self, sequence: int) -> bool:
        """In a cluster, a server that is catching up may be the one that delivers. The leader answers this."""
        return not self._selective and await self._broker.message(self._stream, sequence) is not None

    async def _drained(self) -> bool:
        reply = await self._broker.api(f"CONSUMER.INFO.{self._stream}.{self._consumer}")
        delivered = msgspec.json.decode(reply["delivered"])["consumer_seq"]
        return not msgspec.json.decode(reply["num_pending"]) and delivered == self._delivered and not self._batch
