"""Appends to EVENTS, fenced: each message names the sequence that it expects to follow."""

import asyncio
import secrets
from collections import deque
from collections.abc import Callable

import msgspec
from nats.aio.msg import Msg

from tidegate import metrics
from tidegate.broker.connection import WRONG_SEQUENCE, Broker, Interrupted, Refused
from tidegate.kube.objects import Cleaned
from tidegate.schemas.events import NO_OBJECT, Epoch, Horizon, KindState, SyncState
from tidegate.schemas.kinds import Kind, object_key
from tidegate.schemas.wire import encode
from tidegate.tasks import nap
from tidegate.watcher.ledger import Known, Ledger, deletion, describe

_WINDOW = 64
_ANCESTORS = 64
# Room in a message for its headers and the event's own fields, apart from the object's name.
_ENVELOPE_BYTES = 1024
_LARGEST_MESSAGE = 1 << 20


class Appender:
    """It keeps the ledger as the log will be. After any failure both must be thrown away."""

    def __init__(self, broker: Broker, ledger: Ledger, clock: Callable[[], float]) -> None:
        self._clock = clock
        self._broker = broker
        self.ledger = ledger
        self._unconfirmed: deque[asyncio.Future[Msg]] = deque()
        self._sent = asyncio.Event()
        self._turn = asyncio.Lock()

    async def begin_epoch(self) -> None:
        ledger = self.ledger
        ancestors = (ledger.position, *ledger.epoch.ancestors)[:_ANCESTORS] if ledger.epoch.id else ()
        epoch = Epoch(id=secrets.token_hex(6), ancestors=ancestors)
        # A deposed watcher may have a whole window on its way. Using up those sequences leaves it none to land on.
        for _ in range(_WINDOW):
            await self._append(self._broker.subjects.epoch, encode(epoch))
        await self._confirm(0)
        ledger.apply_epoch(epoch)

    async def supervise(self) -> None:
        """Notices a refusal even when no later message waits for the window."""
        while True:
            await nap(self._sent, None)
            await asyncio.sleep(0.1)
            async with self._turn:
                await self._confirm(0)

    async def _confirm(self, leave: int) -> None:
        try:
            while len(self._unconfirmed) > leave:
                await self._broker.stored(asyncio.shield(self._unconfirmed[0]))
                self._unconfirmed.popleft()
        except Refused as error:
            if error.code in WRONG_SEQUENCE:
                raise Interrupted("another watcher has written to the log") from None
            raise

    async def _append(self, subject: str, data: bytes) -> None:
        await self._confirm(_WINDOW - 1)
        expected = {"Nats-Expected-Last-Sequence": str(self.ledger.sequence)}
        self._unconfirmed.append(await self._broker.send(subject, data, expected))
        self.ledger.sequence += 1
        self._sent.set()

    async def put(self, kind: str, version: Cleaned, watched: bool, again: bool = False) -> None:
        """Publishes a version, unless the log has it already."""
        objects, identity = self.ledger.objects.setdefault(kind, {}), version.identity
        key = object_key(identity.namespace, identity.name)
        known = None if again else objects.get(key)
        if known and (known.uid, known.resource_version) == (identity.uid, identity.resource_version):
            return
        async with self._turn:
            room = min(self._broker.client.max_payload, _LARGEST_MESSAGE) - _ENVELOPE_BYTES - 6 * len(key)
            starts = range(0, len(version.body), room) if len(version.body) > room else range(0)
            for start in starts:
                await self._append(self._broker.subjects.part, version.body[start : start + room])
            event = describe(self.ledger.epoch.id, kind, version, known, self.ledger.sequence + 1, watched)
            if starts:
                event = msgspec.structs.replace(event, parts=len(starts), object=NO_OBJECT)
            await self._append(self._broker.subjects.event(kind, identity.namespace, identity.name), encode(event))
            metrics.EVENTS.labels(kind).inc()
            objects[key] = Known.of(version, event.shaped, self.ledger.sequence)

    async def remove(self, kind: str, key: str, checkpoint: str = "") -> None:
        objects = self.ledger.objects.setdefault(kind, {})
        async with self._turn:
            event = deletion(self.ledger.epoch.id, kind, key, objects.get(key), self.ledger.sequence + 1, checkpoint)
            await self._append(self._broker.subjects.event(kind, event.namespace, event.name), encode(event))
            metrics.EVENTS.labels(kind).inc()
            objects.pop(key, None)

    async def set_state(
        self,
        kind: str,
        state: SyncState,
        message: str = "",
        held: Kind | None = None,
        checkpoint: str = "",
        short_names: tuple[str, ...] = (),
    ) -> bool:
        """Publishes a kind's state if it differs, and returns whether it did so in more than its checkpoint.

        `synced` and `missing` vouch for the log. `held` says which objects it has, if that is new.
        """
        before = self.ledger.states.get(kind)
        earlier = before or KindState(kind=kind, state=state)
        after = KindState(
            epoch=self.ledger.epoch.id,
            kind=kind,
            state=state,
            message=message,
            api_version=held.api_version if held else earlier.api_version,
            names=(held.plural, *short_names) if held else earlier.names,
            namespaced=held.namespaced if held else earlier.namespaced,
            labels=held.labels if held else earlier.labels,
            listed=self.ledger.epoch.id if state in ("synced", "missing") else "",
            since=earlier.since,
            time=earlier.time,
            checkpoint=checkpoint,
        )
        if before == after:
            return False
        differs = not before or msgspec.structs.replace(before, epoch=after.epoch, checkpoint=checkpoint) != after
        async with self._turn:
            # It must not land unless all that it vouches for has.
            await self._confirm(0)
            if differs:
                after = msgspec.structs.replace(after, since=self.ledger.sequence + 1, time=round(self._clock(), 3))
            await self._append(self._broker.subjects.kind_state(kind), encode(after))
            self.ledger.apply_state(after)
        return not before or (before.state, before.message) != (state, message)

    async def set_horizon(self, sequence: int, time: float) -> None:
        if sequence > self.ledger.horizon:
            async with self._turn:
                horizon = Horizon(epoch=self.ledger.epoch.id, sequence=sequence, time=time)
                await self._append(self._broker.subjects.horizon, encode(horizon))
                await self._confirm(0)
                self.ledger.horizon = sequence
