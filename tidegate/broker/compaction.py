"""Thins a stream before its horizon to the last message of each live subject.

It walks the stream once, just behind the window, so its memory follows the live subjects and not the history.
"""

import asyncio
from collections.abc import Awaitable, Callable
from contextlib import suppress

from tidegate import metrics
from tidegate.broker.connection import Broker, Message, Refused
from tidegate.broker.reader import Reader
from tidegate.broker.streams import SECOND
from tidegate.logs import log
from tidegate.schemas.wire import FormatError

_LONGEST_PAUSE = 30.0
_DELETIONS_AT_ONCE = 32
_ALREADY_DELETED = (10043, 10057)


class Compactor:
    def __init__(
        self,
        broker: Broker,
        stream: str,
        server_time: Callable[[], float],
        is_tombstone: Callable[[Message], bool],
        announce: Callable[[int, float], Awaitable[None]] | None = None,
    ) -> None:
        self._broker = broker
        self._stream = stream
        self._server_time = server_time
        self._is_tombstone = is_tombstone
        self._announce = announce
        self._horizon = 0
        self._horizon_time = 0.0
        # The sequences of each subject's last message before the horizon, and of its parts.
        self._kept: dict[str, tuple[int, ...]] = {}
        self._parts: tuple[int, ...] = ()
        # When the first message after the horizon was written, if that is known.
        self._next_time = 0.0

    async def run(self, disk_is_full: Callable[[], bool] = lambda: False) -> None:
        settings = self._broker.settings
        while True:
            await asyncio.sleep(min(_LONGEST_PAUSE, max(min(settings.window, settings.grace) / 4, 0.25)))
            await self.compact(0 if disk_is_full() else settings.max_log_bytes)

    async def compact(self, size_limit: float) -> None:
        settings, state = self._broker.settings, await self._broker.state(self._stream)
        metrics.STREAM_BYTES.labels(self._stream).set(state.bytes)
        excess = state.bytes - size_limit
        recent = self._server_time() - settings.grace
        old = min(recent, self._server_time() - settings.window)
        if self._next_time > (recent if excess > 0 else old) or self._horizon + 1 >= state.last_seq:
            return
        average_size = state.bytes / max(state.messages, 1)
        async with Reader.open(self._broker, self._stream, self._horizon + 1) as reader:
            async for batch in reader.until(state.last_seq):
                doomed: list[int] = []
                for message in batch:
                    self._next_time = message.timestamp / SECOND
                    limit = recent if excess > len(doomed) * average_size else old
                    # The last message stays: a loading reader knows the end by it.
                    if self._next_time > limit or message.sequence >= state.last_seq:
                        await self._delete(doomed)
                        return
                    doomed += self._pass(message)
                await self._delete(doomed)
                excess -= round(len(doomed) * average_size)

    def _pass(self, message: Message) -> tuple[int, ...]:
        """Moves the horizon past a message, and returns what that makes obsolete."""
        self._horizon, self._horizon_time = message.sequence, message.timestamp / SECOND
        sequences, self._parts = (*self._parts, message.sequence), ()
        if message.subject == self._broker.subjects.part:
            self._parts = sequences
            return ()
        superseded = self._kept.pop(message.subject, ())
        with suppress(FormatError):
            if self._is_tombstone(message):
                return superseded + sequences
        self._kept[message.subject] = sequences
        return superseded

    async def _delete(self, sequences: list[int]) -> None:
        if not sequences:
            return
        if self._announce:
            await self._announce(self._horizon, self._horizon_time)
        # In order, so that a tombstone never goes before the version that it buries.
        for start in range(0, len(sequences), _DELETIONS_AT_ONCE):
            await asyncio.gather(*map(self._delete_one, sequences[start : start + _DELETIONS_AT_ONCE]))
        log.debug("compacted", stream=self._stream, deleted=len(sequences), horizon=self._horizon)

    async def _delete_one(self, sequence: int) -> None:
        try:
            await self._broker.api(f"STREAM.MSG.DELETE.{self._stream}", {"seq": sequence, "no_erase": True})
        except Refused as error:
            if error.code not in _ALREADY_DELETED:
                raise
