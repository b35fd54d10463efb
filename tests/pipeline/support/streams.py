"""Reads NATS with a plain client that shares no code with the roles."""

import asyncio
import json
from contextlib import contextmanager, suppress

import nats
from nats.js.errors import NotFoundError

EVENTS, WORK, DECISIONS = "TIDEGATE_EVENTS", "TIDEGATE_WORK", "TIDEGATE_DECISIONS"


class Streams:
    def __init__(self, url):
        self._url = url

    def stored(self, stream):
        """Every message that the stream holds, oldest first."""

        async def read():
            async with await nats.connect(self._url, allow_reconnect=False) as connection:
                jetstream = connection.jetstream()
                state = (await jetstream.stream_info(stream)).state
                messages = []
                for sequence in range(max(state.first_seq, 1), state.last_seq + 1):
                    with suppress(NotFoundError):
                        messages.append(await jetstream.get_msg(stream, sequence))
                return messages

        return asyncio.run(read())

    def events(self, kind, namespace, name):
        return self._records(EVENTS, "tidegate.event.", kind=kind, namespace=namespace, name=name)

    def decisions(self, namespace, name):
        return self._records(DECISIONS, "tidegate.decision.", namespace=namespace, name=name)

    @contextmanager
    def tap(self, subject):
        """Gives a function that returns all that has been published to `subject` so far, stored or not."""
        heard = []

        async def listen():
            connection = await nats.connect(self._url, allow_reconnect=False)
            subscription = await connection.subscribe(subject)
            # The first flush's ping can overtake the subscription.
            await connection.flush()
            await connection.flush()
            return connection, subscription

        async def catch_up():
            await connection.flush()
            while subscription.pending_msgs:
                heard.append(await subscription.next_msg())
            return list(heard)

        with asyncio.Runner() as runner:
            connection, subscription = runner.run(listen())
            try:
                yield lambda: runner.run(catch_up())
            finally:
                runner.run(connection.close())

    @contextmanager
    def work(self):
        """Gives a function that returns the items handed out so far for one namespace."""
        with self.tap("tidegate.work.>") as heard:
            yield lambda namespace: [
                item for message in heard() if (item := json.loads(message.data))["namespace"] == namespace
            ]

    def _records(self, stream, prefix, **wanted):
        records = (json.loads(message.data) for message in self.stored(stream) if message.subject.startswith(prefix))
        return [record for record in records if wanted.items() <= record.items()]
