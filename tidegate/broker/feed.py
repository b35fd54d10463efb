"""Keeps a process's copy of the log current, across reconnections and whatever NATS lost meanwhile."""

import asyncio
import time
from collections.abc import AsyncIterator, Callable
from contextlib import AsyncExitStack, asynccontextmanager
from typing import Generic, TypeVar

from tidegate.broker.connection import Broker, Interrupted, Message
from tidegate.broker.reader import Reader
from tidegate.broker.streams import SECOND
from tidegate.logs import log as logger
from tidegate.schemas.events import Epoch, Event, Horizon, KindState
from tidegate.schemas.subjects import untoken
from tidegate.schemas.wire import Decoder, Garbled
from tidegate.view.log import Log

L = TypeVar("L", bound=Log)

decode_event = Decoder(Event)
decode_state = Decoder(KindState)
decode_epoch = Decoder(Epoch)
decode_horizon = Decoder(Horizon)

# How long to wait for a position before asking whether the log has it at all.
_PATIENCE = 1.0


async def body_of(broker: Broker, event: Event, sequence: int) -> bytes | None:
    """An event's object, joined from its parts if it has any. None if those have been compacted away."""
    if not event.parts:
        return bytes(event.object)
    parts = [await broker.get(broker.subjects.events_stream, at) for at in range(sequence - event.parts, sequence)]
    return None if None in parts else b"".join(filter(None, parts))


class Feed(Generic[L]):
    def __init__(self, new_log: Callable[[], L]) -> None:
        self._new_log = new_log
        self.log = new_log()
        # Called after each batch that `follow` applies.
        self.on_batch: Callable[[], None] = lambda: None
        self._last: Message | None = None
        self.last_stored: float | None = None
        self._applied_at = 0.0
        self._waiting: list[tuple[int, asyncio.Future[None]]] = []
        self._kinds: dict[tuple[str, str], str] = {}
        self._broker: Broker
        self._reader: Reader

    @asynccontextmanager
    async def open(self, broker: Broker) -> AsyncIterator[L]:
        """Catches up, in the same log if it is still valid and else in a new one. Then call `follow`."""
        self._broker = broker
        async with AsyncExitStack() as stack:
            if not await self._resume(stack):
                await self._load(stack)
            yield self.log

    async def _resume(self, stack: AsyncExitStack) -> bool:
        """The last message applied must still be there, or NATS has lost its tail. Each record names its epoch."""
        last, stream = self._last, self._broker.subjects.events_stream
        if last is None or await self._broker.get(stream, last.sequence) != last.data:
            return False
        self._reader = await stack.enter_async_context(Reader.open(self._broker, stream, last.sequence + 1))
        async for batch in self._reader.catch_up():
            await self._advance(batch)
        return True

    async def _load(self, stack: AsyncExitStack) -> None:
        broker, log, self._last = self._broker, self._new_log(), None
        stream, last = broker.subjects.events_stream, None
        start = (await broker.state(stream)).last_seq
        self._reader = await stack.enter_async_context(Reader.open(broker, stream))
        async for batch in self._reader.catch_up():
            for last in batch:
                await self._apply(log, last)
        horizon = await broker.get(stream, broker.subjects.horizon)
        if horizon and decode_horizon(horizon).sequence > start:
            raise Interrupted("the log was compacted while it was being read; raise --grace if this recurs")
        log.sequence = self._reader.sequence
        log.succeed(self.log)
        self.log, self._last = log, last

    async def follow(self) -> None:
        while True:
            batch = await self._reader.next()
            self.last_stored = batch[-1].timestamp / SECOND if batch else None
            if batch:
                await self._advance(batch)
                self._applied_at = time.monotonic()
                self.on_batch()

    async def _advance(self, batch: list[Message]) -> None:
        log = self.log
        # Half a batch is no place to resume from.
        self._last = None
        for message in batch:
            # The log has gaps only up to its horizon.
            if message.sequence != log.sequence + 1:
                raise Interrupted("fell behind the log's horizon; rebuilding the view")
            if message.subject == self._broker.subjects.epoch and log.epoch.id:
                epoch = decode_epoch(message.data)
                if epoch.id != log.epoch.id and all(end.epoch != log.epoch.id for end in epoch.ancestors):
                    raise Interrupted("the log has begun anew; rebuilding the view")
            await self._apply(log, message)
        self._last = batch[-1]
        if self._waiting:
            for sequence, future in self._waiting:
                if sequence <= log.sequence and not future.done():
                    future.set_result(None)
            self._waiting = [waiter for waiter in self._waiting if not waiter[1].done()]

    async def _apply(self, log: L, message: Message) -> None:
        try:
            await self._apply_record(log, message)
        except Garbled as error:
            # It takes the place of whatever was last on its subject, so all must see the log as a new reader does.
            if log is self.log:
                raise Interrupted(f"a stranger has written to {message.subject}; rebuilding the view") from None
            logger.warning("ignored a message in the log", subject=message.subject, cause=str(error))
            log.garbled_at = message.sequence
        log.sequence = message.sequence

    async def _apply_record(self, log: L, message: Message) -> None:
        subjects, subject = self._broker.subjects, message.subject
        if subject.startswith(subjects.events):
            if log.wants(self._kind_of(subject)):
                event = decode_event(message.data)
                body = await body_of(self._broker, event, message.sequence)
                if body is None:
                    raise Interrupted("fell behind the log's horizon; rebuilding the view")
                log.sequence = message.sequence
                log.apply_event(event, body, message.timestamp / SECOND)
        elif subject.startswith(subjects.kind_states):
            log.sequence = message.sequence
            log.apply_state(decode_state(message.data))
        elif subject == subjects.epoch:
            log.sequence = message.sequence
            log.apply_epoch(decode_epoch(message.data))
        elif subject == subjects.horizon:
            log.horizon = decode_horizon(message.data).sequence

    def _kind_of(self, subject: str) -> str:
        _, _, group, name, *_ = f"{subject}.".split(".", 4)
        kind = self._kinds.get((group, name))
        if kind is None:
            kind = self._kinds[group, name] = f"{untoken(name)}.{untoken(group)}".removesuffix(".")
        return kind

    def lag(self, server_time: float) -> float:
        if self.last_stored is None:
            return 0
        return max(0, server_time - (time.monotonic() - self._applied_at) - self.last_stored)

    async def reach(self, sequence: int) -> None:
        """Waits until that sequence is applied, or turns out to be beyond the end of the log."""
        while self.log.sequence < sequence:
            future = asyncio.get_running_loop().create_future()
            self._waiting.append((sequence, future))
            try:
                await asyncio.wait_for(future, _PATIENCE)
            except TimeoutError:
                sequence = min(sequence, (await self._broker.state(self._broker.subjects.events_stream)).last_seq)
