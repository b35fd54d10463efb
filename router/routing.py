"""Which keys wake, and when they are handed out. No I/O and no clock: the shell passes both in.

An idle key is in the reverse index under each scope that it read. A woken key is not: when its decision comes, the
reads are compared with the view, so whatever changed meanwhile wakes it again, once.

Until it is activated, a router only follows. That is both how it rebuilds and how a standby stays warm.
"""

import math
import sys
from collections.abc import Callable, Iterable
from itertools import count

from tidegate.router.backlog import Lane
from tidegate.router.keys import Echo, Key, Queue
from tidegate.router.staleness import outdated, superseded
from tidegate.router.timers import Timers
from tidegate.schemas.decisions import BY_INDEX, Decision
from tidegate.schemas.kinds import object_key, split_key
from tidegate.schemas.names import owner_index
from tidegate.schemas.registry import Registration
from tidegate.schemas.work import Cause, Item
from tidegate.view.readers import Readers
from tidegate.view.view import Change, View

# An event that wakes more keys than this is bulk work.
_LARGEST_FRESH_FAN_OUT = 16
# An item can wait behind one reconcile, wait for its view, and then run.
_TIMEOUTS_PER_DEADLINE = 3
_RESYNC_STEP = 0.5
_ECHO_SECONDS = 2

_LANES = {"start": Lane.BULK, "lost-log": Lane.BULK, "retry": Lane.BULK, "requeue": Lane.BULK}
_LANES |= {"upgrade": Lane.BACKGROUND, "resync": Lane.BACKGROUND}


def _is_key(text: str) -> bool:
    """Anyone may write an owner annotation."""
    return 0 < len(text) <= 2048 and text.count("/") <= 1 and text == text.strip("/")


class Routing:
    def __init__(self, view: View, name: str, resync: float, gather_echoes: bool = False) -> None:
        self.view = view
        self.queues: dict[str, Queue] = {}
        self.active = False
        self._resync = resync
        self._gather_echoes = gather_echoes
        self._item_ids = (f"{name}-{number}" for number in count(1))
        self._readers: Readers[Key] = Readers()
        self._now = 0.0
        # For a shell that does not tick all the time.
        self.clock: Callable[[], float] = lambda: self._now
        self.timers = Timers()
        self._by_kind: dict[str, list[Queue]] = {}
        self._by_owner_index: dict[str, Queue] = {}

    def register(self, registration: Registration) -> None:
        """Adds a worker or switches its version. Either way all its keys wake."""
        queue = self.queues.get(registration.name)
        if queue and queue.registration == registration:
            return
        if queue and queue.registration.kind != registration.kind:
            self.retire(registration.name)
            queue = None
        cause = Cause("upgrade" if queue else "start")
        queue = self.queues.setdefault(registration.name, queue or Queue(registration))
        queue.registration = registration
        self._map_queues()
        owners = BY_INDEX + owner_index(registration.name)
        names = [*queue.keys, *self.view.stores[registration.kind].entries]
        for kind in registration.owns:
            names += [value for by, value in self.view.stores[kind].groups if by == owners and _is_key(value)]
        for name in names:
            self._wake(self._key(queue, name), cause)

    def retire(self, worker: str) -> None:
        for key in self.queues.pop(worker).keys.values():
            self._readers.unsubscribe(key)
            key.due = None
        self._map_queues()

    def _map_queues(self) -> None:
        self._by_kind = {}
        for queue in self.queues.values():
            self._by_kind.setdefault(queue.registration.kind, []).append(queue)
        self._by_owner_index = {BY_INDEX + owner_index(name): queue for name, queue in self.queues.items()}

    def activate(self, outstanding: Iterable[Item], now: float) -> None:
        """Takes over, along with the items that an earlier router left in WORK."""
        self.active = True
        for item in outstanding:
            if queue := self.queues.get(item.worker):
                key = self._key(queue, object_key(item.namespace, item.name))
                if key.decided_item != item.id:
                    self._hand_out(key, item.id, now)

    def changed(self, change: Change) -> None:
        if not change.kind:
            self._wake_lost()
            return
        cause = Cause("event", change.kind, change.key, self.view.sequence)
        own = set()
        if change.key:
            for queue in self._by_kind.get(change.kind, ()):
                key = self._key(queue, change.key)
                own.add(key)
                echo = queue.unechoed.get(key)
                if echo and (change.new is None or change.new.resource_version not in echo.superseded):
                    self._release(key)
                if not key.item and (change.new is None or change.new.resource_version not in key.seen):
                    self._wake(key, cause)
        status_only = change.status_only
        for by, value in change.touched:
            if (owner := self._by_owner_index.get(by)) and change.kind in owner.registration.owns and _is_key(value):
                key = self._key(owner, value)
                if not key.item and not self._put_off(key, cause):
                    self._wake(key, cause)
            woken = self._readers.woken((change.kind, by, value), status_only)
            if not woken:
                continue
            lane = Lane.FRESH if len(woken) <= _LARGEST_FRESH_FAN_OUT else Lane.BULK
            for key in woken:
                if key not in own and not self._put_off(key, cause):
                    self._wake_reader(key, cause, lane)

    def _put_off(self, key: Key, cause: Cause) -> bool:
        """Delays a wake-up by a child. The key goes on listening, so any other change wakes it at once."""
        if not (self._gather_echoes and key.idle_echoes and key.is_child_event(cause)):
            return False
        if key.debounced is None and (delay := key.echo_delay(self.clock())):
            self._wake_later(key, cause, delay)
        return key.debounced is not None

    def _wake_reader(self, key: Key, cause: Cause, lane: Lane | None = None) -> None:
        """A worker can ask that changes to other objects be gathered for a while."""
        delay = key.queue.registration.debounce
        if delay and cause.trigger == "event" and (cause.kind, cause.key) != (key.queue.registration.kind, key.name):
            self._readers.unsubscribe(key)
            self._wake_later(key, cause, delay)
        else:
            self._wake(key, cause, lane)

    def _wake_later(self, key: Key, cause: Cause, delay: float) -> None:
        self.timers.set(key, min(self.clock() + delay, key.due or math.inf))
        key.debounced = cause

    def _wake_lost(self) -> None:
        for queue in self.queues.values():
            for key in queue.keys.values():
                if not key.item and key.cause is None and not self.view.contains(key.position):
                    self._wake(key, Cause("lost-log"))

    def decided(self, decision: Decision, now: float) -> None:
        """Takes a decision made at `now`. The view has reached its position, or has nothing pending."""
        queue = self.queues.get(decision.worker)
        if queue is None:
            return
        key = self._key(queue, object_key(decision.namespace, decision.name))
        if self.active and decision.item != key.item:
            # Two pods have had this key at once, and the other one's writes may be the last.
            self._wake(key, Cause("overlap"))
            return
        queue.outstanding.discard(key)
        queue.backlog.discard(key)
        self._readers.unsubscribe(key)
        again, key.again, key.cause, key.item, key.due = key.again, None, None, "", None
        key.decided_item, key.position, key.seen = decision.item, decision.position, decision.seen
        key.digest, key.outcome, key.debounced = decision.digest, decision.outcome, None
        key.reason, key.message = sys.intern(decision.reason), decision.message
        key.failures = decision.attempt if decision.outcome in ("failed", "conflict") else 0

        is_idle_echo = key.is_child_event(decision.cause) and not decision.writes and decision.outcome != "gone"
        key.decided_at, key.idle_echoes = now, key.idle_echoes + 1 if is_idle_echo else 0

        if self.active and (versions := superseded(self.view, key, decision)):
            queue.unechoed[key] = Echo(versions, now + _ECHO_SECONDS)

        again = again if self.active else None
        cause = outdated(self.view, key, decision) or again
        if cause and not again and decision.due is None and self._put_off(key, cause):
            self._readers.subscribe(key, decision.reads)
        elif cause:
            self._wake_reader(key, cause)
        elif decision.outcome == "gone":
            del queue.keys[key.name]
        else:
            self._readers.subscribe(key, decision.reads)
            if decision.due is not None:
                self.timers.set(key, now + decision.due)

    def tick(self, now: float) -> None:
        """Fires the timers that are due."""
        self._now = now
        for key in self.timers.due(now):
            self._wake(key, key.debounced or Cause("retry" if key.failures else "requeue"))
        if not self.active:
            return
        for queue in self.queues.values():
            for key in [key for key, echo in queue.unechoed.items() if echo.deadline <= now]:
                self._release(key)
            for key in [key for key in queue.outstanding if key.deadline <= now]:
                # With no pod alive the item is only waiting in WORK, and a second one would pile on top of it.
                if queue.slots:
                    self.give_up(key)
                else:
                    key.deadline = now + queue.registration.timeout
            if self._resync:
                self._advance_resync(queue, now)

    def wake_by_hand(self, worker: str, name: str) -> int:
        """One key, or with no name all of them. Returns how many."""
        queue = self.queues[worker]
        keys = [self._key(queue, name)] if name else list(queue.keys.values())
        for key in keys:
            self._wake(key, Cause("manual"), Lane.FRESH if name else Lane.BULK)
        return len(keys)

    def give_up(self, key: Key) -> None:
        """Stops waiting for the key's outstanding item, and issues a new one."""
        key.queue.outstanding.remove(key)
        key.item = ""
        self._wake(key, Cause("overdue"))

    def _advance_resync(self, queue: Queue, now: float) -> None:
        # In steps, because keys cost far less in a batch than one by one.
        elapsed = (now - queue.resync_start) // _RESYNC_STEP * _RESYNC_STEP
        left = queue.resync_total * (1 - elapsed / self._resync)
        while queue.resyncing and len(queue.resyncing) >= left + 1:
            key = queue.keys.get(queue.resyncing.pop())
            if key and not key.item and not key.failures:
                self._wake(key, Cause("resync"))
        if not queue.resyncing and (not queue.resync_total or left <= 0):
            queue.resyncing = list(reversed(queue.keys))
            queue.resync_start, queue.resync_total = now, len(queue.keys)

    def issue(self, now: float) -> list[Item]:
        """Fills each worker's window in WORK from its backlog."""
        items = []
        for queue in self.queues.values():
            room = queue.room() if queue.backlog else 0
            while queue.backlog and (key := queue.backlog.pop() if room > 0 else queue.newcomer()):
                room -= 1
                assert key.cause is not None
                item = Item(
                    id=next(self._item_ids),
                    worker=queue.registration.name,
                    version=queue.registration.version,
                    namespace=key.namespace,
                    name=split_key(key.name)[1],
                    cause=key.cause,
                    position=self.view.position,
                    attempt=key.failures + 1,
                    failure=key.reason if key.failures else "",
                    previous=key.digest,
                )
                self._hand_out(key, item.id, now)
                items.append(item)
        return items

    def _hand_out(self, key: Key, item: str, now: float) -> None:
        self._readers.unsubscribe(key)
        key.queue.backlog.discard(key)
        key.queue.outstanding.add(key)
        key.cause, key.due, key.item = None, None, item
        key.deadline = now + key.queue.registration.timeout * _TIMEOUTS_PER_DEADLINE

    @staticmethod
    def _key(queue: Queue, name: str) -> Key:
        key = queue.keys.get(name)
        if key is None:
            key = queue.keys[name] = Key(queue, name, split_key(name)[0])
        return key

    def _release(self, key: Key) -> None:
        if wake := key.queue.unechoed.pop(key).wake:
            self._wake(key, *wake)

    def _wake(self, key: Key, cause: Cause, lane: Lane | None = None) -> None:
        if key.item:
            key.again = cause
            return
        lane = _LANES.get(cause.trigger, Lane.FRESH) if lane is None else lane
        if echo := key.queue.unechoed.get(key):
            if echo.wake is None or lane < echo.wake[1]:
                echo.wake = (cause, lane)
            return
        # A key in the background keeps listening, so that a real change still moves it forward.
        if lane != Lane.BACKGROUND:
            self._readers.unsubscribe(key)
        if key.queue.backlog.add(key, key.namespace, lane):
            key.cause = cause
