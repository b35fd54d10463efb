"""The log and the decisions, whether they are in NATS or in a file."""

from abc import ABC, abstractmethod
from collections.abc import Iterator
from typing import NamedTuple

from tidegate.schemas.decisions import Decision
from tidegate.schemas.events import Epoch, Event, Horizon, KindState
from tidegate.schemas.registry import Registration
from tidegate.view.log import Log

LogRecord = Event | KindState | Epoch | Horizon


class Logged(NamedTuple):
    """An event here always holds its whole object."""

    sequence: int
    time: float
    record: LogRecord

    def apply_to(self, log: Log) -> None:
        log.sequence, record = self.sequence, self.record
        if isinstance(record, Event):
            if log.wants(record.kind):
                log.apply_event(record, bytes(record.object), self.time)
        elif isinstance(record, KindState):
            log.apply_state(record)
        elif isinstance(record, Epoch):
            log.apply_epoch(record)


class Decided(NamedTuple):
    sequence: int
    time: float
    decision: Decision


class Selection(NamedTuple):
    """Of events. None is any."""

    kind: str | None = None
    namespace: str | None = None
    name: str | None = None

    def matches(self, event: Event) -> bool:
        return all(
            wanted in (None, found)
            for wanted, found in zip(self, (event.kind, event.namespace, event.name), strict=True)
        )


class History(ABC):
    """As it was when it was opened."""

    workers: list[Registration]
    kinds: dict[str, KindState]
    horizon: Horizon
    last_sequence: int
    decision_count: int
    # The present, or the time of an export.
    now: float

    def stopped_workers(self) -> set[str]:
        """Those known to have no live pod. An export does not know."""
        return set()

    @abstractmethod
    def log(self) -> Iterator[Logged]:
        """Every record, in order."""

    @abstractmethod
    def events(self, selection: Selection, since: float | None = None, follow: bool = False) -> Iterator[Logged]: ...

    @abstractmethod
    def event(self, sequence: int) -> Logged | None: ...

    @abstractmethod
    def last_event(self, kind: str, key: str) -> Logged | None: ...

    @abstractmethod
    def keys(self, kind: str) -> list[str]:
        """Of every object that the log mentions."""

    @abstractmethod
    def decisions(
        self, worker: str | None = None, key: str | None = None, since: float | None = None
    ) -> Iterator[Decided]:
        """In order. A key needs a worker."""

    @abstractmethod
    def last_decisions(self, worker: str, key: str, count: int) -> list[Decided]:
        """The oldest first."""
