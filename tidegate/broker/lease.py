"""Makes one replica of a role the active one."""

import asyncio
import time

from tidegate.broker.bucket import Bucket
from tidegate.broker.connection import Interrupted
from tidegate.schemas.registry import LEASE_KEYS, Lease
from tidegate.schemas.wire import Decoder
from tidegate.tasks import nap

_RENEW_SECONDS = 0.5
_LAPSE_SECONDS = 3.0

_decode = Decoder(Lease)


class Leadership:
    def __init__(self, leases: Bucket, role: str, instance: str) -> None:
        self._leases = leases
        self._key = LEASE_KEYS + role
        self._instance = instance
        self._revision = 0
        self._renewed = 0.0

    @property
    def certain(self) -> bool:
        """False after a stall so long that another replica may have taken over, until the next renewal."""
        return time.monotonic() - self._renewed < _LAPSE_SECONDS

    async def acquire(self) -> None:
        changed = self._leases.alarm(self._key)
        while True:
            row = self._leases.rows.get(self._key)
            wait = 0.0
            if row and _decode(row.data).holder not in ("", self._instance):
                wait = row.seen + _LAPSE_SECONDS - time.monotonic()
            # The server may have dropped the row that we know.
            if wait <= 0 and (await self._write(row.revision if row else 0) or (row and await self._write(0))):
                return
            await nap(changed, max(wait, 0.05))

    async def hold(self) -> None:
        while True:
            await asyncio.sleep(_RENEW_SECONDS)
            if not await self._write(self._revision):
                raise Interrupted("lost the lease after a stall; standing by")

    async def release(self) -> None:
        """Lets a standby take over at once."""
        # A renewal may be stored after its task was cancelled, so only the server knows the revision.
        while (stored := await self._leases.read(self._key)) and _decode(stored.data).holder == self._instance:
            if await self._leases.replace(self._key, stored.sequence, Lease(holder="")):
                return

    async def _write(self, revision: int) -> bool:
        started = time.monotonic()
        written = await self._leases.replace(self._key, revision, Lease(holder=self._instance))
        if written:
            self._revision, self._renewed = written, started
        return bool(written)
