"""The order in which waiting keys get their turn."""

from collections import OrderedDict
from collections.abc import Hashable
from enum import IntEnum
from itertools import cycle
from typing import Generic, TypeVar

K = TypeVar("K", bound=Hashable)


class Lane(IntEnum):
    FRESH = 0
    BULK = 1
    BACKGROUND = 2


# Each lane has turns of its own, so none starves. A turn that its lane cannot use goes to the most urgent one.
_TURNS = (Lane.FRESH,) * 4 + (Lane.BULK,) + (Lane.FRESH,) * 4 + (Lane.BULK, Lane.BACKGROUND)


class Backlog(Generic[K]):
    """Within a lane namespaces take turns, and within a namespace keys go in the order they came."""

    def __init__(self) -> None:
        self._lanes: list[OrderedDict[str, OrderedDict[K, None]]] = [OrderedDict() for _ in Lane]
        self._places: dict[K, tuple[Lane, str]] = {}
        self._turns = cycle(_TURNS)

    def __len__(self) -> int:
        return len(self._places)

    def add(self, key: K, namespace: str, lane: Lane) -> bool:
        """Queues the key, or moves it to a more urgent lane. Returns whether it did either."""
        if place := self._places.get(key):
            if place[0] <= lane:
                return False
            self.discard(key)
        self._places[key] = (lane, namespace)
        queues = self._lanes[lane]
        if namespace not in queues:
            queues[namespace] = OrderedDict()
        queues[namespace][key] = None
        return True

    def discard(self, key: K) -> None:
        if place := self._places.pop(key, None):
            lane, namespace = place
            queues = self._lanes[lane]
            del queues[namespace][key]
            if not queues[namespace]:
                del queues[namespace]

    def pop(self) -> K:
        queues = self._lanes[next(self._turns)] or next(queues for queues in self._lanes if queues)
        namespace, queue = next(iter(queues.items()))
        queues.move_to_end(namespace)
        key = next(iter(queue))
        self.discard(key)
        return key

    def pop_newcomer(self, crowded: set[str]) -> K | None:
        """A fresh key from a namespace that is not among the crowded ones."""
        for namespace, queue in self._lanes[Lane.FRESH].items():
            if namespace not in crowded:
                key = next(iter(queue))
                self.discard(key)
                return key
        return None
