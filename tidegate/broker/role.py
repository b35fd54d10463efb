"""The life of a role: connect, serve, and after any interruption start again from what NATS holds."""

import asyncio
import os
import secrets
import socket
import time
from abc import ABC, abstractmethod
from collections.abc import Coroutine
from contextlib import suppress
from functools import lru_cache
from typing import Any

import nats.errors
from structlog.contextvars import bind_contextvars

from tidegate import metrics
from tidegate.broker.access import connection_options
from tidegate.broker.bucket import Bucket
from tidegate.broker.connection import Broker, Interrupted
from tidegate.broker.lease import Leadership
from tidegate.broker.streams import PRESENCE_SECONDS, NoStreams, ensure_leases, ensure_streams
from tidegate.errors import ConfigurationError
from tidegate.logs import log
from tidegate.schemas.indexes import expression
from tidegate.schemas.registry import MEMBER_KEYS, Member, Offer, Registration, Role
from tidegate.schemas.subjects import token
from tidegate.schemas.wire import Decoder, FormatError
from tidegate.settings import Settings
from tidegate.tasks import first_to_end, nap

_HEARTBEAT_SECONDS = 1.0
_SHORTEST_PAUSE = 0.02
_LONGEST_PAUSE = 1.0
_NO_STREAMS_PAUSE = 0.2
# A session that lasts this long has got over whatever ended the last one.
_STEADY_SECONDS = 2.0

decode_member = Decoder(Member)
decode_registration = Decoder(Registration)


@lru_cache(maxsize=4096)
def _member(data: bytes) -> Member | None:
    try:
        return decode_member(data)
    except FormatError as error:
        log.warning("ignored a heartbeat", cause=str(error))
        return None


@lru_cache(maxsize=4096)
def _registration(key: str, data: bytes) -> Registration | None:
    """Any worker can write one, and a bad one must not stop the roles that read them all."""
    try:
        found = decode_registration(data)
        declared = {kind.id for kind in found.kinds}
        used = {found.kind, *found.owns, *(index.kind for index in found.indexes if expression(index.expression))} - {
            ""
        }
        if found.name != key or not used <= declared or (found.kind and "." in key):
            raise FormatError("it does not agree with its key or its own kinds")
    except ValueError as error:
        log.warning("ignored a registration", key=key, cause=str(error))
        return None
    return found


class Restart(Exception):
    """Starts the role again at once. Nothing is wrong."""


class Session:
    """What a role has for as long as one connection lasts."""

    def __init__(self, broker: Broker) -> None:
        self.broker = broker
        self.started = time.monotonic()
        self.leases = Bucket(broker, broker.subjects.leases_bucket, PRESENCE_SECONDS)
        self.registry = Bucket(broker, broker.subjects.registry_bucket)
        # When the last answered heartbeat was sent. Whatever arrives now left the server after that.
        self.in_touch = 0.0
        self.announce = asyncio.Event()

    @property
    def knows_everyone(self) -> bool:
        """After NATS has restarted, processes get time to come back before any is taken for gone."""
        return time.monotonic() > self.started + PRESENCE_SECONDS

    def members(self) -> list[Member]:
        return list(filter(None, map(_member, self.leases.values(MEMBER_KEYS))))

    async def read_members(self, role: Role) -> list[Member]:
        return list(filter(None, map(_member, await self.leases.read_all(f"{MEMBER_KEYS}{role}."))))

    def registrations(self) -> list[Registration]:
        return list(filter(None, (_registration(key, row.data) for key, row in self.registry.rows.items() if row.data)))


class Service(ABC):
    role: Role

    def __init__(self, settings: Settings) -> None:
        connection_options(settings)
        self.settings = settings
        self.instance = f"{socket.gethostname()}-{secrets.token_hex(3)}"
        self.ready = False
        self.active = False
        self.problem = ""

    @abstractmethod
    async def serve(self, session: Session) -> None:
        """Does the role's work until it is cancelled or raises."""

    def offers(self) -> tuple[Offer, ...]:
        return ()

    def trouble(self) -> str:
        return self.problem

    def measure(self) -> None:
        """Brings the gauges up to date, just before they are scraped."""
        metrics.ROLE_READY.labels(self.role).set(self.ready)
        metrics.ROLE_ACTIVE.labels(self.role).set(self.active)
        metrics.ROLE_TROUBLE.labels(self.role).set(bool(self.trouble()))

    def measure_log(self, sequence: int, lag: float) -> None:
        metrics.LOG_SEQUENCE.labels(self.role).set(sequence)
        metrics.LOG_LAG.labels(self.role).set(lag)

    def set_active(self, session: Session, active: bool) -> None:
        self.active = active
        session.announce.set()

    async def run(self) -> None:
        bind_contextvars(role=self.role)
        log.info("starting", instance=self.instance)
        pause = _SHORTEST_PAUSE
        while True:
            started = time.monotonic()
            try:
                async with Broker.connect(self.settings) as broker:
                    await first_to_end(broker.until_closed(), self._session(Session(broker)))
            except Restart:
                continue
            except NoStreams as error:
                self._report(str(error))
                await asyncio.sleep(_NO_STREAMS_PAUSE)
                continue
            except ConfigurationError:
                raise
            except (Interrupted, FormatError) as error:
                self._report(str(error))
            except Exception as error:
                self._report(f"internal error: {error!r}", exc_info=True)
            finally:
                self.ready = self.active = False
            pause = _SHORTEST_PAUSE if time.monotonic() - started > _STEADY_SECONDS else min(pause * 2, _LONGEST_PAUSE)
            await asyncio.sleep(pause)

    def _report(self, problem: str, exc_info: bool = False) -> None:
        metrics.INTERRUPTIONS.labels(self.role).inc()
        if problem != self.problem:
            log.warning("interrupted; retrying", cause=problem, exc_info=exc_info)
        self.problem = problem

    async def _session(self, session: Session) -> None:
        create = self.role in ("watcher", "router")
        await ensure_leases(session.broker, create)
        await self._beat(session)
        try:
            await ensure_streams(session.broker, create)
            async with session.leases.open(self._heeded_keys), session.registry.open():
                following = (session.leases.follow(), session.registry.follow())
                await first_to_end(*following, self._heartbeat(session), self.serve(session))
        except asyncio.CancelledError:
            if session.broker.client.is_connected:
                await _farewell(session.leases.delete(self._member_key))
            raise

    @property
    def _member_key(self) -> str:
        return f"{MEMBER_KEYS}{self.role}.{token(self.instance)}"

    @property
    def _heeded_keys(self) -> str:
        """If all heard all, heartbeats would cost the square of the number of nodes. A node needs only the time."""
        return {"node": self._member_key, "worker": f"{MEMBER_KEYS}worker.>"}.get(self.role, "")

    async def _heartbeat(self, session: Session) -> None:
        started = time.monotonic()
        while True:
            await nap(session.announce, _HEARTBEAT_SECONDS)
            if self.problem and time.monotonic() - started > _STEADY_SECONDS:
                self.problem = ""
                if not self.trouble():
                    log.info("recovered")
            await self._beat(session)

    async def _beat(self, session: Session) -> None:
        sent = time.monotonic()
        member = Member(
            role=self.role,
            instance=self.instance,
            pid=os.getpid(),
            active=self.active,
            ready=self.ready,
            problem=self.trouble(),
            offers=self.offers(),
        )
        await session.leases.put(self._member_key, member)
        session.in_touch = sent

    async def lead(self, session: Session, leadership: Leadership, work: Coroutine[Any, Any, None]) -> None:
        """Does the work while it holds the lease, which it gives up if it is told to stop."""
        log.info("active")
        metrics.LEASES.labels(self.role).inc()
        self.set_active(session, True)
        try:
            await first_to_end(leadership.hold(), work)
        except asyncio.CancelledError:
            if session.broker.client.is_connected:
                await _farewell(leadership.release())
            raise


async def _farewell(last_write: Coroutine[Any, Any, None]) -> None:
    """If this fails, what it would have removed lapses by itself."""
    with suppress(Interrupted, TimeoutError, nats.errors.Error):
        await asyncio.wait_for(last_write, 0.5)
