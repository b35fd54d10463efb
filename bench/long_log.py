"""Makes a real installation's log long, by publishing copies of a rule's last event and decision to NATS."""

import asyncio
import time
from collections import deque

import msgspec
from msgspec.structs import replace
from nats.aio.msg import Msg

from tidegate.broker.connection import Broker
from tidegate.inspection.explanation import event_of
from tidegate.inspection.live import LiveHistory
from tidegate.schemas.decisions import Decision
from tidegate.schemas.events import Event, Position
from tidegate.schemas.resources import NetworkRule
from tidegate.schemas.wire import encode
from tidegate.schemas.work import Cause
from tidegate.settings import Settings

NAMESPACE = "filler"
EVENTS_PER_DECISION = 10
_IN_FLIGHT = 512


class LongLog:
    """The roles must have stopped. However long the log gets, it is about the same `objects` further rules."""

    def __init__(self, settings: Settings, model: str, objects: int) -> None:
        self._settings = settings
        self._objects = objects
        self._previous: dict[str, int] = {}
        with LiveHistory(settings) as history:
            last = history.last_event(NetworkRule.KIND.id, model)
            assert last is not None
            self._event = event_of(last)
            self._decision = history.last_decisions("rules", model, 1)[0].decision
            self._length = history.last_sequence

    def grow_to(self, length: int) -> None:
        asyncio.run(self._grow_to(length))

    async def _grow_to(self, length: int) -> None:
        unanswered: deque[asyncio.Future[Msg]] = deque()
        async with Broker.connect(self._settings) as broker:
            while self._length < length:
                self._length += 1
                event = self._next_event()
                unanswered.append(
                    await broker.send(broker.subjects.event(event.kind, NAMESPACE, event.name), encode(event))
                )
                if self._length % EVENTS_PER_DECISION == 0:
                    subject = broker.subjects.decision("rules", NAMESPACE, event.name)
                    unanswered.append(await broker.send(subject, encode(self._decision_on(event))))
                while len(unanswered) > (_IN_FLIGHT if self._length < length else 0):
                    await broker.stored(unanswered.popleft())

    def _next_event(self) -> Event:
        name, model = f"rule-{self._length % self._objects}", self._event
        previous, self._previous[name] = self._previous.get(name, 0), self._length
        body = msgspec.json.decode(model.object)
        body["metadata"] |= {"name": name, "namespace": NAMESPACE, "resourceVersion": str(self._length)}
        return replace(
            model,
            namespace=NAMESPACE,
            name=name,
            resource_version=str(self._length),
            changed=("spec",),
            shaped=self._length,
            previous=previous,
            object=msgspec.Raw(encode(body)),
        )

    def _decision_on(self, event: Event) -> Decision:
        """The namespace has no gateway, so the real worker would park the rule. This claims that it did nothing."""
        return replace(
            self._decision,
            namespace=NAMESPACE,
            name=event.name,
            cause=Cause("event", event.kind, f"{NAMESPACE}/{event.name}", self._length),
            position=Position(event.epoch, self._length),
            time=time.time(),
            seen=(event.resource_version,),
            reads=(),
            writes=(),
        )
