"""Prints objects and their changes as JSON Lines, with a NATS client and nothing of Tidegate's.

    NATS_URL=nats://127.0.0.1:4222 python examples/plain_subscriber.py 'tidegate.event.tidegate_dev.NetworkRule.>'

It sees only kinds that some worker declares, and must be started again if NATS loses its log.
"""

import asyncio
import json
import os
import sys

import nats
from nats.js.api import DeliverPolicy

STREAM = "TIDEGATE_EVENTS"


async def main(subject: str) -> None:
    async with await nats.connect(os.environ["NATS_URL"]) as connection:
        jetstream = connection.jetstream()
        subscription = await jetstream.subscribe(
            subject, stream=STREAM, ordered_consumer=True, deliver_policy=DeliverPolicy.LAST_PER_SUBJECT
        )
        async for message in subscription.messages:
            event, sequence = json.loads(message.data), message.metadata.sequence.stream
            if event["format"] > 1:
                sys.exit(f"format {event['format']} is newer than this program")
            # An object too large for one message is in the messages just before its event.
            if event["parts"]:
                parts = [await jetstream.get_msg(STREAM, at) for at in range(sequence - event["parts"], sequence)]
                event["object"] = json.loads(b"".join(part.data or b"" for part in parts))
            fields = ("kind", "namespace", "name", "deleted", "object")
            print(json.dumps({field: event[field] for field in fields}), flush=True)


if __name__ == "__main__":
    if len(sys.argv) != 2 or "NATS_URL" not in os.environ:
        sys.exit(__doc__)
    asyncio.run(main(sys.argv[1]))
