"""Trades a few milliseconds for far fewer wake-ups, but only during a burst.

Passing a message between two processes costs more in system calls and scheduling than in work. Messages that leave
together stay together through NATS and through every reader behind it.
"""

import asyncio
import time

_PAUSE_SECONDS = 0.008
# A burst is this many messages within this long.
_BURST_MESSAGES = 24
_BURST_SECONDS = 0.1


class Batcher:
    def __init__(self) -> None:
        self._level = 0.0
        self._updated = 0.0
        self._waiting: list[asyncio.Future[None]] = []

    async def gather(self, messages: int = 1) -> None:
        """Returns at once when it is quiet. In a burst, all who call it within a moment return together."""
        now = time.monotonic()
        drained = (now - self._updated) * _BURST_MESSAGES / _BURST_SECONDS
        self._level, self._updated = min(max(self._level - drained, 0) + messages, 2 * _BURST_MESSAGES), now
        if self._level > _BURST_MESSAGES:
            loop = asyncio.get_running_loop()
            if not self._waiting:
                loop.call_later(_PAUSE_SECONDS, self._release)
            self._waiting.append(loop.create_future())
            await self._waiting[-1]

    def _release(self) -> None:
        waiting, self._waiting = self._waiting, []
        for future in waiting:
            if not future.done():
                future.set_result(None)
