"""What the router remembers of each worker and each of its keys."""

from collections import Counter
from dataclasses import dataclass, field
from heapq import nsmallest

from tidegate.router.backlog import Backlog, Lane
from tidegate.schemas.decisions import Outcome
from tidegate.schemas.events import Position
from tidegate.schemas.registry import Registration
from tidegate.schemas.status import StuckKey, WorkerStatus
from tidegate.schemas.work import Cause

_SAMPLE = 50
_SAMPLE_MESSAGE = 300
# A write conflict is routine. It is only worth reporting when it keeps coming back.
_ROUTINE_CONFLICTS = 3
_FREE_ECHOES = 3
_FIRST_ECHO_DELAY = 0.2
_LONGEST_ECHO_DELAY = 1.0


@dataclass(slots=True, eq=False)
class Key:
    queue: "Queue"
    name: str
    namespace: str

    # From the last decision.
    decided_item: str = ""
    position: Position = field(default_factory=Position)
    seen: tuple[str, ...] = ()
    digest: str = ""
    outcome: Outcome = "done"
    reason: str = ""
    message: str = ""
    failures: int = 0
    decided_at: float = 0
    # How many reconciles in a row a child has woken it for, with nothing to write.
    idle_echoes: int = 0
    # A timer, and its cause if that is a change that waits for others.
    due: float | None = None
    debounced: Cause | None = None

    # Set while it waits in the backlog.
    cause: Cause | None = None
    # Set while an item is outstanding.
    item: str = ""
    deadline: float = 0
    # A wake-up that came meanwhile and that the decision's reads cannot reveal.
    again: Cause | None = None

    def is_child_event(self, cause: Cause) -> bool:
        return cause.trigger == "event" and cause.kind in self.queue.registration.owns

    def echo_delay(self, now: float) -> float:
        """An owner whose many children are all making progress need not look at each step of each."""
        if self.idle_echoes < _FREE_ECHOES or now - self.decided_at > _LONGEST_ECHO_DELAY:
            return 0
        return min(_FIRST_ECHO_DELAY * 2.0 ** min(self.idle_echoes - _FREE_ECHOES, 8), _LONGEST_ECHO_DELAY)

    @property
    def failing(self) -> bool:
        return self.outcome == "failed" or (self.outcome == "conflict" and self.failures > _ROUTINE_CONFLICTS)


@dataclass(slots=True)
class Echo:
    """The event of a key's own write, which has yet to come. Until then a reconcile would only meet a conflict."""

    superseded: tuple[str, ...]
    deadline: float
    wake: tuple[Cause, Lane] | None = None


@dataclass(eq=False)
class Queue:
    """One worker's keys."""

    registration: Registration
    keys: dict[str, Key] = field(default_factory=dict)
    backlog: Backlog[Key] = field(default_factory=Backlog)
    outstanding: set[Key] = field(default_factory=set)
    unechoed: dict[Key, Echo] = field(default_factory=dict)
    pods: int = 0
    slots: int = 0
    # The current round of the resync: the keys that are left, when it began, and how many it began with.
    resyncing: list[str] = field(default_factory=list)
    resync_start: float = 0
    resync_total: int = 0

    def room(self) -> int:
        """A busy API server answers writes long before its watches report them.

        If bulk work ran ahead of that, a fresh change would queue behind all its events.
        """
        room = self.slots - len(self.outstanding) - len(self.unechoed)
        # While it is paced like that, it goes in batches, which cost less.
        return 0 if self.unechoed and room < min(self.slots // 2, len(self.backlog)) else room

    def newcomer(self) -> Key | None:
        """A few places beyond the window are kept for namespaces that have no share of it."""
        if len(self.outstanding) < self.slots + self.slots // 4:
            return self.backlog.pop_newcomer({key.namespace for key in (*self.outstanding, *self.unechoed)})
        return None

    def status(self) -> WorkerStatus:
        failing = [key for key in self.keys.values() if key.failing]
        parked = [key for key in self.keys.values() if key.outcome == "parked"]
        return WorkerStatus(
            name=self.registration.name,
            pods=self.pods,
            keys=len(self.keys),
            backlog=len(self.backlog) + sum(echo.wake is not None for echo in self.unechoed.values()),
            working=len(self.outstanding),
            failing=_sample(failing),
            parked=_sample(parked),
            failing_by_reason=dict(Counter(key.reason for key in failing)),
            parked_by_reason=dict(Counter(key.reason for key in parked)),
        )


def _sample(keys: list[Key]) -> list[StuckKey]:
    return [
        StuckKey(key.name, key.reason, key.message[:_SAMPLE_MESSAGE], key.failures)
        for key in nsmallest(_SAMPLE, keys, key=lambda key: key.name)
    ]
