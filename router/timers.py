"""When keys are due. Each has at most one timer, and clearing its `due` cancels that."""

import heapq
from collections.abc import Callable, Iterator
from itertools import count

from tidegate.router.keys import Key

_SLACK = 1024


class Timers:
    def __init__(self) -> None:
        self.on_earlier: Callable[[], None] = lambda: None
        self._heap: list[tuple[float, int, Key]] = []
        self._order = count()
        self._most = _SLACK

    @property
    def earliest(self) -> float | None:
        return self._heap[0][0] if self._heap else None

    def set(self, key: Key, due: float) -> None:
        key.due = due
        if not self._heap or due < self._heap[0][0]:
            self.on_earlier()
        heapq.heappush(self._heap, (due, next(self._order), key))
        # Replaced timers stay in the heap until they are due, and on a standby for good.
        if len(self._heap) > self._most:
            self._heap = sorted(timer for timer in self._heap if timer[2].due == timer[0])
            self._most = _SLACK + 2 * len(self._heap)

    def due(self, now: float) -> Iterator[Key]:
        while self._heap and self._heap[0][0] <= now:
            due, _, key = heapq.heappop(self._heap)
            if key.due == due:
                yield key
