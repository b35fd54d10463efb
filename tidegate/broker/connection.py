"""One connection to NATS. It never reconnects: a message buffered across a restart could land in a different log."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from datetime import datetime
from itertools import count
from typing import Any, NamedTuple

import msgspec
import nats.errors
from nats.aio.client import Client
from nats.aio.msg import Msg

from tidegate.broker.access import connection_options, without_credentials
from tidegate.errors import ConfigurationError, TidegateError
from tidegate.schemas.subjects import Subjects
from tidegate.schemas.wire import encode
from tidegate.settings import Settings

REPLY_TIMEOUT = 5.0

OUT_OF_STORAGE = "out of storage"

NO_STREAM = 10059
NO_MESSAGE = 10037
# A cluster gives the second while another write to the subject is still being replicated.
WRONG_SEQUENCE = (10071, 10164)
NO_RESPONDERS = 503
_STORAGE_CODES = (10023, 10028, 10047, 10077)


class Interrupted(TidegateError):
    """The work on this connection cannot go on. A role starts again on a new one."""


class Refused(Interrupted):
    """JetStream answered with an error."""

    def __init__(self, code: int, description: str) -> None:
        self.code = code
        self.out_of_storage = code in _STORAGE_CODES
        if self.out_of_storage:
            description = f"{OUT_OF_STORAGE} ({description}); give JetStream more disk or lower --max-log-bytes"
        super().__init__(f"NATS: {description}")


class Message(NamedTuple):
    subject: str
    data: bytes
    sequence: int
    # Nanoseconds since 1970 by the server's clock.
    timestamp: int


class StreamState(msgspec.Struct):
    messages: int
    bytes: int
    first_seq: int
    last_seq: int
    subjects: dict[str, int] = {}


class _Error(msgspec.Struct):
    description: str = ""
    err_code: int = 0


class _Reply(msgspec.Struct):
    error: _Error | None = None
    seq: int = 0


class _Stored(msgspec.Struct):
    subject: str
    seq: int
    time: datetime
    data: bytes = b""


_decode_reply = msgspec.json.Decoder(_Reply).decode


class Delivery(NamedTuple):
    """What JetStream says of a message in the subject that acknowledges it."""

    attempts: int
    sequence: int
    number: int
    timestamp: int
    pending: int

    @classmethod
    def of(cls, reply: str) -> "Delivery":
        tokens = reply.split(".")
        return cls(*map(int, tokens[4:] if len(tokens) == 9 else tokens[6:11]))


class Broker:
    def __init__(self, settings: Settings) -> None:
        self.settings = settings
        self.subjects = Subjects(settings.prefix)
        self.client = Client()
        self._closed = asyncio.Event()
        self._last_error: Exception | None = None
        self._denied = ""
        self._inbox = ""
        self._numbers = count()
        self._replies: dict[str, asyncio.Future[Msg]] = {}

    @classmethod
    @asynccontextmanager
    async def connect(cls, settings: Settings) -> AsyncIterator["Broker"]:
        broker = cls(settings)
        try:
            await broker._open()
            # The client connects through `asyncio.wait_for`, which in Python 3.11 can swallow a cancellation.
            if (task := asyncio.current_task()) and task.cancelling():
                raise asyncio.CancelledError
            yield broker
        except nats.errors.Error as error:
            raise Interrupted(f"the connection to NATS failed: {error}") from None
        finally:
            with suppress(Exception):
                await asyncio.wait_for(broker.client.close(), 1)

    async def _open(self) -> None:
        async def on_error(error: Exception) -> None:
            self._last_error = error
            if "permissions violation" in str(error).lower():
                self._denied = f"NATS denies this user something that it needs ({error}); correct its permissions"
                self._closed.set()

        async def on_close() -> None:
            self._closed.set()

        try:
            options = connection_options(self.settings)
        except ConfigurationError as error:
            # A file may be half replaced.
            raise Interrupted(str(error)) from None
        try:
            await self.client.connect(
                **options,
                name="tidegate",
                allow_reconnect=False,
                max_reconnect_attempts=1,
                reconnect_time_wait=0,
                ping_interval=5,
                # A forced flush would swallow a cancellation; every publisher has a window of its own instead.
                pending_size=0,
                skip_subject_validation=True,
                error_cb=on_error,
                closed_cb=on_close,
            )
        except (nats.errors.Error, OSError) as error:
            cause = str(self._last_error or error) or "no answer"
            where = without_credentials(self.settings.nats_url)
            if "authorization" in f"{cause} {error}".lower():
                raise Interrupted(f"NATS at {where} refuses these credentials; correct them") from None
            if "certificate" in cause.lower():
                raise Interrupted(
                    f"TLS with NATS at {where} failed ({cause}); check --nats-ca and --nats-cert"
                ) from None
            # A server that dislikes our certificate may just hang up.
            suspects = "NATS_URL or --nats-cert" if "tls" in options else "NATS_URL"
            raise Interrupted(f"cannot reach NATS at {where} ({cause}); start it, or correct {suspects}") from None
        self._inbox = self.client.new_inbox()
        await self.client.subscribe(f"{self._inbox}.*", cb=self._on_reply)

    async def until_closed(self) -> None:
        await self._closed.wait()
        raise Interrupted(self._denied or f"lost the connection to NATS ({self.client.last_error or 'closed'})")

    async def _on_reply(self, message: Msg) -> None:
        future = self._replies.pop(message.subject, None)
        if future and not future.done():
            future.set_result(message)

    async def send(self, subject: str, data: bytes, headers: dict[str, str] | None = None) -> asyncio.Future[Msg]:
        """Sends without waiting, so that many requests can be under way. All share one reply subscription."""
        inbox = f"{self._inbox}.{next(self._numbers)}"
        future = self._replies[inbox] = asyncio.get_running_loop().create_future()
        await self.client.publish(subject, data, inbox, headers)
        return future

    async def answer(self, future: asyncio.Future[Msg]) -> bytes:
        if not future.done():
            try:
                async with asyncio.timeout(REPLY_TIMEOUT):
                    await future
            except TimeoutError:
                raise Interrupted(self._denied or f"NATS did not answer ({self._last_error or 'timed out'})") from None
        message = future.result()
        if not message.data and message.headers and message.headers.get("Status") == str(NO_RESPONDERS):
            remedy = "JetStream must be on (nats-server --jetstream), and a cluster must have elected its leaders"
            raise Refused(NO_RESPONDERS, f"no stream answers; {remedy}")
        return message.data

    async def stored(self, future: asyncio.Future[Msg]) -> int:
        """The sequence that a sent message was stored at."""
        return _checked(await self.answer(future)).seq

    async def publish(self, subject: str, data: bytes, headers: dict[str, str] | None = None) -> int:
        return await self.stored(await self.send(subject, data, headers))

    async def api(self, call: str, request: object = None) -> dict[str, msgspec.Raw]:
        data = await self.answer(await self.send(f"$JS.API.{call}", b"" if request is None else encode(request)))
        _checked(data)
        return msgspec.json.decode(data, type=dict[str, msgspec.Raw])

    async def state(self, stream: str, subjects: str | None = None) -> StreamState:
        reply = await self.api(f"STREAM.INFO.{stream}", {"subjects_filter": subjects} if subjects else None)
        return msgspec.json.decode(reply["state"], type=StreamState)

    async def get(self, stream: str, which: int | str) -> bytes | None:
        message = await self.message(stream, which)
        return message.data if message else None

    async def message(self, stream: str, which: int | str) -> Message | None:
        """The message at a sequence, or the last one on a subject."""
        request: dict[str, Any] = {"seq" if isinstance(which, int) else "last_by_subj": which}
        try:
            reply = await self.api(f"STREAM.MSG.GET.{stream}", request)
        except Refused as error:
            if error.code == NO_MESSAGE:
                return None
            raise
        stored = msgspec.json.decode(reply["message"], type=_Stored)
        return Message(stored.subject, stored.data, stored.seq, int(stored.time.timestamp() * 1e9))

    async def last_of_each(self, stream: str, subjects: str) -> list[bytes]:
        """For a few subjects only: it makes one request for each."""
        names = (await self.state(stream, subjects)).subjects
        return [data for data in await asyncio.gather(*(self.get(stream, name) for name in names)) if data]


def _checked(data: bytes) -> _Reply:
    reply = _decode_reply(data)
    if reply.error:
        raise Refused(reply.error.err_code, reply.error.description)
    return reply
