"""A key-value bucket, mirrored in memory."""

import asyncio
import time
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager
from itertools import takewhile
from typing import NamedTuple

from tidegate.broker.connection import WRONG_SEQUENCE, Broker, Message, Refused
from tidegate.broker.reader import Reader
from tidegate.broker.streams import SECOND
from tidegate.schemas.wire import Record, encode


class Row(NamedTuple):
    data: bytes
    revision: int
    # When this process saw it written, by its own monotonic clock.
    seen: float


class Bucket:
    def __init__(self, broker: Broker, name: str, expiry: float | None = None) -> None:
        self._broker = broker
        self._stream = f"KV_{name}"
        self._prefix = f"$KV.{name}."
        self._expiry = expiry
        self.rows: dict[str, Row] = {}
        self._last_heard = self._listening_since = 0.0
        self._clock_offset = time.time() - time.monotonic()
        self._listeners: list[tuple[str, Callable[[], None]]] = []
        self._reader: Reader

    def server_time(self) -> float:
        """The time by the server's clock, which all processes share. Good in a bucket that is written to steadily."""
        return time.monotonic() + self._clock_offset

    def listen(self, prefix: str, listener: Callable[[], None]) -> None:
        """Calls the listener when a key with that prefix gets a different value or expires."""
        self._listeners.append((prefix, listener))

    def alarm(self, prefix: str = "") -> asyncio.Event:
        event = asyncio.Event()
        self.listen(prefix, event.set)
        return event

    def values(self, prefix: str = "") -> list[bytes]:
        return [row.data for key, row in self.rows.items() if row.data and key.startswith(prefix)]

    @asynccontextmanager
    async def open(self, keys: str = "") -> AsyncIterator["Bucket"]:
        """Mirrors the keys that match a NATS pattern, or all."""
        # From the start, since a bucket holds only the last value of each key anyway.
        async with Reader.open(self._broker, self._stream, 1, keys and self._prefix + keys) as self._reader:
            async for batch in self._reader.catch_up():
                self._apply(batch)
            yield self

    async def follow(self) -> None:
        while True:
            self._apply(await self._reader.next())

    def _apply(self, batch: list[Message]) -> None:
        now, changed = time.monotonic(), []
        for message in batch:
            key = message.subject.removeprefix(self._prefix)
            # Taken out first, so that the rows stay in the order in which they expire.
            before = self.rows.pop(key, None)
            if before is None or before.data != message.data:
                changed.append(key)
            self.rows[key] = Row(message.data, message.sequence, now)
        if batch:
            self._clock_offset = batch[-1].timestamp / SECOND - now
        if self._expiry and now - self._last_heard > self._expiry / 2:
            # It is this process or NATS that was silent, which says nothing of those who write the rows.
            self._listening_since = now
        self._last_heard = now
        if self._expiry and now - self._listening_since > self._expiry:
            oldest = now - self._expiry
            for key in list(takewhile(lambda key: self.rows[key].seen < oldest, self.rows)):
                del self.rows[key]
                changed.append(key)
        for prefix, listener in self._listeners:
            if any(key.startswith(prefix) for key in changed):
                listener()

    async def read(self, key: str) -> Message | None:
        """Straight from the server."""
        return await self._broker.message(self._stream, self._prefix + key)

    async def read_all(self, prefix: str = "") -> list[bytes]:
        """Straight from the server, with no need to open the bucket."""
        return await self._broker.last_of_each(self._stream, f"{self._prefix}{prefix}>")

    async def put(self, key: str, value: Record) -> int:
        return await self._broker.publish(self._prefix + key, encode(value))

    async def delete(self, key: str) -> None:
        await self._broker.publish(self._prefix + key, b"", {"KV-Operation": "DEL"})

    async def replace(self, key: str, revision: int, value: Record) -> int | None:
        """Writes only over that revision, 0 meaning none. Returns the new one, or None if someone else was first."""
        expected = {"Nats-Expected-Last-Subject-Sequence": str(revision)}
        try:
            return await self._broker.publish(self._prefix + key, encode(value), expected)
        except Refused as error:
            if error.code in WRONG_SEQUENCE:
                return None
            raise
