import asyncio

import nats as nats_client

from tests.support.objects import acceptance, is_accepted, network_gateway, network_rule
from tests.support.waiting import eventually


def test_a_strangers_message_in_the_log_never_makes_an_object_count_as_absent(tidegate, api, namespace, nats, writes):
    tidegate.start_pipeline("rules")
    api.create(network_gateway("edge", namespace))
    api.create(network_rule("old", namespace))
    api.wait_for("NetworkRule", "old", namespace, is_accepted)
    tidegate.wait_until_idle()
    tidegate["watcher"].freeze()

    async def bury_the_gateway():
        async with await nats_client.connect(nats.url) as client:
            await client.jetstream().publish(f"tidegate.event.tidegate_dev.NetworkGateway.{namespace}.edge", b"junk")

    writes.reset()
    asyncio.run(bury_the_gateway())
    eventually(
        lambda: any(key["reason"] == "KindNotSynced" for each in tidegate.status()["workers"] for key in each["parked"])
    )
    tidegate["watcher"].thaw()
    api.create(network_rule("new", namespace))
    assert is_accepted(api.wait_for("NetworkRule", "new", namespace, acceptance))
    assert writes.since_reset(name="old") == []
