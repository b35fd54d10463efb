"""History from NATS. It is synchronous: its loop runs only while it fetches, so a debugger or a pager can stop it."""

import asyncio
import time
from collections import deque
from collections.abc import AsyncGenerator, Coroutine, Iterator
from contextlib import AsyncExitStack, closing, suppress
from typing import Any, TypeVar

import msgspec
import nats.errors
import uvloop

from tidegate.broker.bucket import Bucket
from tidegate.broker.connection import NO_STREAM, Broker, Interrupted, Message, Refused
from tidegate.broker.feed import body_of, decode_epoch, decode_event, decode_horizon, decode_state
from tidegate.broker.reader import Reader
from tidegate.broker.role import decode_registration
from tidegate.broker.streams import SECOND
from tidegate.errors import TidegateError
from tidegate.inspection.history import Decided, History, Logged, LogRecord, Selection
from tidegate.schemas.control import Answer, Request
from tidegate.schemas.decisions import Decision
from tidegate.schemas.events import Event, Horizon
from tidegate.schemas.kinds import object_key, split_key
from tidegate.schemas.registry import MEMBER_KEYS, Member
from tidegate.schemas.subjects import kind_tokens, token, untoken
from tidegate.schemas.wire import Decoder, Garbled, encode
from tidegate.settings import Settings

T = TypeVar("T")

_decode_decision = Decoder(Decision)


class LiveHistory(History):
    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self._runner = asyncio.Runner(loop_factory=uvloop.new_event_loop)
        self._stack = AsyncExitStack()
        self._broker: Broker

    def __enter__(self) -> "LiveHistory":
        try:
            self._run(self._connect())
            self._run(self._survey())
        except BaseException as error:
            self.__exit__()
            if isinstance(error, Refused) and error.code == NO_STREAM:
                raise TidegateError(
                    f"this NATS has no log under the prefix {self._settings.prefix}; start Tidegate or set --prefix"
                ) from None
            raise
        return self

    def __exit__(self, *exception: object) -> None:
        with self._runner:
            self._runner.run(self._stack.aclose())

    def _run(self, coroutine: Coroutine[Any, Any, T]) -> T:
        try:
            return self._runner.run(coroutine)
        except nats.errors.Error as error:
            raise Interrupted(f"the connection to NATS failed: {error}") from None

    async def _connect(self) -> None:
        self._broker = await self._stack.enter_async_context(Broker.connect(self._settings))
        self._subjects = self._broker.subjects

    async def _survey(self) -> None:
        broker, subjects = self._broker, self._subjects
        # Decisions first, so that the log reaches the position of each.
        decisions = await broker.state(subjects.decisions_stream)
        self.decision_count, self._last_decision = decisions.messages, decisions.last_seq
        self.last_sequence = (await broker.state(subjects.events_stream)).last_seq
        self.workers = [decode_registration(data) for data in await Bucket(broker, subjects.registry_bucket).read_all()]
        states = map(decode_state, await broker.last_of_each(subjects.events_stream, f"{subjects.kind_states}>"))
        self.kinds = {state.kind: state for state in states}
        horizon = await broker.get(subjects.events_stream, subjects.horizon)
        self.horizon = decode_horizon(horizon) if horizon else Horizon(epoch="", sequence=0)
        self.now = time.time()

    def _messages(
        self, stream: str, subject: str, end: int | None, start: int = 1, since: float | None = None
    ) -> Iterator[Message]:
        """It reconnects and goes on, since a consumer lapses while whoever reads these is slow."""
        failed_at = None
        while True:
            batches = self._batches(stream, subject, end, start, since)
            self._stack.push_async_callback(batches.aclose)
            try:
                while (batch := self._run(_next(batches))) is not None:
                    for message in batch:
                        if end is not None and message.sequence > end:
                            return
                        start, since = message.sequence + 1, None
                        yield message
                return
            except Interrupted:
                if failed_at == start:
                    raise
                failed_at = start
                if not self._broker.client.is_connected:
                    self._run(self._connect())
            finally:
                # A reader that stopped early may let go of this only after the loop has been closed.
                with suppress(Interrupted, RuntimeError), closing(_close(batches)) as closer:
                    self._run(closer)

    async def _batches(
        self, stream: str, subject: str, end: int | None, start: int, since: float | None
    ) -> AsyncGenerator[list[Message]]:
        async with Reader.open(self._broker, stream, start, subject, since) as reader:
            while end is None:
                yield await reader.next()
            async for batch in reader.until(end, trust_pending=True):
                yield batch

    def _logged(self, message: Message) -> Logged | None:
        try:
            return self._decoded(message)
        except Garbled:
            return None

    def _decoded(self, message: Message) -> Logged | None:
        subjects, subject = self._subjects, message.subject
        record: LogRecord
        if subject.startswith(subjects.events):
            record = decode_event(message.data)
            if record.parts:
                body = self._run(body_of(self._broker, record, message.sequence))
                if body is None:
                    return None
                record = msgspec.structs.replace(record, parts=0, object=msgspec.Raw(body))
        elif subject.startswith(subjects.kind_states):
            record = decode_state(message.data)
        elif subject in (subjects.epoch, subjects.horizon):
            record = decode_epoch(message.data) if subject == subjects.epoch else decode_horizon(message.data)
        else:
            return None
        return Logged(message.sequence, message.timestamp / SECOND, record)

    def log(self) -> Iterator[Logged]:
        return filter(None, map(self._logged, self._messages(self._subjects.events_stream, "", self.last_sequence)))

    def events(self, selection: Selection, since: float | None = None, follow: bool = False) -> Iterator[Logged]:
        kind = kind_tokens(selection.kind) if selection.kind else "*.*"
        namespace, name = ("*" if part is None else token(part) for part in selection[1:])
        subject, end = f"{self._subjects.events}{kind}.{namespace}.{name}", None if follow else self.last_sequence
        return filter(None, map(self._logged, self._messages(self._subjects.events_stream, subject, end, since=since)))

    def _one_event(self, which: int | str) -> Logged | None:
        message = self._run(self._broker.message(self._subjects.events_stream, which))
        logged = self._logged(message) if message else None
        return logged if logged and isinstance(logged.record, Event) else None

    def event(self, sequence: int) -> Logged | None:
        return self._one_event(sequence) if sequence else None

    def last_event(self, kind: str, key: str) -> Logged | None:
        return self._one_event(self._subjects.event(kind, *split_key(key)))

    def keys(self, kind: str) -> list[str]:
        state = self._run(self._broker.state(self._subjects.events_stream, f"{self._subjects.kind_events(kind)}>"))
        return [object_key(*map(untoken, subject.split(".")[-2:])) for subject in state.subjects]

    def _decided(self, subject: str, start: int = 1, since: float | None = None) -> Iterator[Decided]:
        for message in self._messages(self._subjects.decisions_stream, subject, self._last_decision, start, since):
            yield Decided(message.sequence, message.timestamp / SECOND, _decode_decision(message.data))

    def decisions(
        self, worker: str | None = None, key: str | None = None, since: float | None = None
    ) -> Iterator[Decided]:
        subject = f"{self._subjects.decisions}{worker}.>" if worker else ""
        return self._decided(
            self._subjects.decision(worker, *split_key(key)) if worker and key else subject, since=since
        )

    def last_decisions(self, worker: str, key: str, count: int) -> list[Decided]:
        """JetStream reads only forwards, so this looks back ever further from the key's last decision."""
        subject, stream = self._subjects.decision(worker, *split_key(key)), self._subjects.decisions_stream
        stored = self._run(self._broker.state(stream, subject)).subjects.get(subject, 0)
        last = self._run(self._broker.message(stream, subject)) if stored else None
        if last is None:
            return []
        self._last_decision = max(self._last_decision, last.sequence)
        reach = last.sequence if stored <= 20 * count else 100 * count
        while True:
            start = max(last.sequence - reach, 1)
            messages = deque(self._messages(stream, subject, last.sequence, start), maxlen=count)
            if len(messages) == count or start == 1:
                return [
                    Decided(each.sequence, each.timestamp / SECOND, _decode_decision(each.data)) for each in messages
                ]
            reach *= 16

    def stopped_workers(self) -> set[str]:
        beats: list[bytes] = []
        # Heartbeats are kept in memory, so after NATS has restarted there may be no bucket.
        with suppress(Refused):
            beats = self._run(Bucket(self._broker, self._subjects.leases_bucket).read_all(MEMBER_KEYS))
        live = {offer.worker for member in map(Decoder(Member), beats) for offer in member.offers}
        return {worker.name for worker in self.workers if worker.kind} - live

    def ask_router(self, request: Request) -> int:
        async def ask() -> bytes:
            return await self._broker.answer(await self._broker.send(self._subjects.router_control, encode(request)))

        try:
            answer = Decoder(Answer)(self._run(ask()))
        except Refused:
            raise TidegateError("no router is active; start `tidegate router`") from None
        if answer.error:
            raise TidegateError(answer.error)
        return answer.keys


async def _next(batches: AsyncGenerator[list[Message]]) -> list[Message] | None:
    return await anext(batches, None)


async def _close(batches: AsyncGenerator[list[Message]]) -> None:
    await batches.aclose()
