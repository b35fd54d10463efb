"""Running coroutines side by side."""

import asyncio
from collections.abc import Coroutine
from contextlib import suppress
from typing import Any


async def first_to_end(*coroutines: Coroutine[Any, Any, Any]) -> None:
    """Runs all until one returns or raises, cancels the rest, and ends as that one did."""
    tasks = [asyncio.ensure_future(coroutine) for coroutine in coroutines]
    try:
        done, _ = await asyncio.wait(tasks, return_when=asyncio.FIRST_COMPLETED)
    finally:
        await cancel(*tasks)
    next(task for task in tasks if task in done).result()


async def cancel(*tasks: asyncio.Future[Any]) -> None:
    for task in tasks:
        task.cancel()
    await asyncio.gather(*tasks, return_exceptions=True)


async def nap(alarm: asyncio.Event, seconds: float | None) -> None:
    """Sleeps until the alarm is set or the time is up, and clears the alarm."""
    if not alarm.is_set():
        with suppress(TimeoutError):
            async with asyncio.timeout(seconds):
                await alarm.wait()
    alarm.clear()
