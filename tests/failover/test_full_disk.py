"""NATS runs out of storage while everything is running, and nobody restarts anything."""

import asyncio
import time
from contextlib import closing, suppress

import nats as client
import pytest
from nats.js.errors import APIError

from tests.pipeline.support.reports import wait_for_problem
from tests.support.objects import is_parked, network_rule
from tests.support.waiting import eventually
from tidegate.sandbox import programs
from tidegate.sandbox.broker import NatsServer
from tidegate.sandbox.scratch import scratch_directory

ROOM = 2 << 20


@pytest.fixture(params=[programs.nats_server, programs.recent_nats_server], ids=["system", "recent"])
def nats(request):
    with scratch_directory() as directory, closing(NatsServer(directory, program=request.param())) as server:
        server.max_file_store = ROOM
        server.start()
        yield server


def as_neighbour(nats, action):
    async def run():
        async with await client.connect(nats.url, allow_reconnect=False) as connection:
            await action(connection.jetstream())

    asyncio.run(run())


async def fill(jetstream):
    await jetstream.add_stream(name="NEIGHBOUR", subjects=["neighbour"])
    with suppress(APIError):
        for _ in range(ROOM // 8192 + 1):
            await jetstream.publish("neighbour", bytes(8192))


def test_it_is_named_and_waited_out(tidegate, nats, streams, scene):
    tidegate.start_pipeline("rules")
    scene.begin()
    with streams.tap("$JS.API.CONSUMER.CREATE.TIDEGATE_EVENTS") as readings:
        started = time.monotonic()
        as_neighbour(nats, fill)
        scene.change()
        assert "--max-log-bytes" in wait_for_problem(tidegate, "out of storage")
        # Each attempt reads the whole log twice. A slow machine only makes for fewer.
        eventually(lambda: len(readings()) >= 3)
        assert len(readings()) <= 4 + (time.monotonic() - started) / 2
    as_neighbour(nats, lambda jetstream: jetstream.delete_stream("NEIGHBOUR"))
    scene.wait_until_converged()
    tidegate.wait_until_healthy()


def test_its_own_history_gives_way(tidegate, api, namespace):
    tidegate.configure(grace="1s")
    tidegate.start_pipeline("rules")
    api.create(network_rule("web", namespace))
    for number in range(30):
        api.patch("NetworkRule", "web", namespace, {"metadata": {"annotations": {"a": f"{number:0100000}"}}})
    eventually(lambda: "out of storage" in tidegate["watcher"].log())
    api.create(network_rule("later", namespace))
    api.wait_for("NetworkRule", "later", namespace, is_parked)
