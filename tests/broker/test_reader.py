import asyncio
import time

from tidegate.broker import reader
from tidegate.broker.bucket import Bucket
from tidegate.broker.connection import Broker
from tidegate.broker.streams import ensure_streams
from tidegate.schemas.registry import Lease
from tidegate.settings import Settings


def test_a_trickle_flows_on_past_the_end_of_a_pull(nats, monkeypatch):
    # So that a lost pull stops the test for good, in place of delaying it.
    monkeypatch.setattr(reader, "_PATIENCE_SECONDS", 3600)
    monkeypatch.setattr(reader, "_BATCH", 1 << 20)

    async def trickle():
        async with asyncio.timeout(60), Broker.connect(Settings(nats_url=nats.url)) as broker:
            await ensure_streams(broker, create=True)
            async with reader.Reader.open(broker, broker.subjects.events_stream, 1) as opened:
                end = time.monotonic() + reader._PULL_SECONDS + 0.5
                while time.monotonic() < end:
                    sequence = await broker.publish(f"{broker.subjects.events}a", b"")
                    while not (batch := await opened.next()):
                        pass
                    assert [message.sequence for message in batch] == [sequence]
                assert await opened.next() == [], "it also says when all is quiet"

    asyncio.run(trickle())


def test_a_bucket_mirrors_only_the_keys_that_were_asked_for(nats):
    async def mirrored(keys):
        async with Broker.connect(Settings(nats_url=nats.url)) as broker:
            await ensure_streams(broker, create=True)
            bucket = Bucket(broker, broker.subjects.registry_bucket)
            for key in ("a.1", "b.1", "a.2", "b.2"):
                await bucket.put(key, Lease(holder=key))
            async with bucket.open(keys):
                return list(bucket.rows)

    assert asyncio.run(mirrored("a.>")) == ["a.1", "a.2"]
    assert asyncio.run(mirrored("c.>")) == []
    assert len(asyncio.run(mirrored(""))) == 4
