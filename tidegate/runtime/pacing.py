"""When a pod's reconciles run: together in a burst, but never so many in a row that its heartbeats starve."""

import asyncio
import time

from tidegate.broker.batching import Batcher

_LONGEST_RUN = 0.05
_BREATH = 0.005


class Pacer:
    def __init__(self, batcher: Batcher | None = None) -> None:
        self._batcher = batcher
        self._run_began = 0.0
        self._last_ended = 0.0
        self._breathing: asyncio.Future[None] | None = None

    async def turn(self) -> None:
        while self._breathing and not self._breathing.done():
            await asyncio.shield(self._breathing)
        now = time.monotonic()
        if now - self._last_ended > _BREATH / 5:
            self._run_began = now

    async def after_writes(self) -> None:
        """Replies come one by one. What follows them costs less in a batch."""
        if self._batcher:
            await self._batcher.gather()

    def ran(self) -> None:
        self._last_ended = time.monotonic()
        if self._last_ended - self._run_began > _LONGEST_RUN and (not self._breathing or self._breathing.done()):
            self._breathing = asyncio.ensure_future(asyncio.sleep(_BREATH))
