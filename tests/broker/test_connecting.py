import asyncio

from tidegate.broker.connection import Broker
from tidegate.settings import Settings


def test_a_cancellation_is_obeyed_at_every_step_of_connecting(nats):
    async def connect_and_stay():
        async with Broker.connect(Settings(nats_url=nats.url)):
            await asyncio.Event().wait()

    async def is_obeyed(steps):
        task = asyncio.create_task(connect_and_stay())
        for _ in range(steps):
            await asyncio.sleep(0.001)
        task.cancel()
        await asyncio.wait([task], timeout=10)
        return task.cancelled()

    assert all(asyncio.run(is_obeyed(steps % 20)) for steps in range(100))
