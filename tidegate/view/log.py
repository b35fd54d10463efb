"""What every reader of EVENTS keeps track of, whatever it does with the objects."""

from abc import ABC, abstractmethod

from tidegate.schemas.events import Epoch, Event, KindState, Position

LOST = "NATS lost recent events, and the watcher has not listed it since"


def _lineage(epoch: Epoch) -> set[str]:
    return {epoch.id, *(end.epoch for end in epoch.ancestors)}


class Log(ABC):
    def __init__(self) -> None:
        self.sequence = 0
        self.horizon = 0
        # The last message that was no record. It may hide an object until its kind is listed again.
        self.garbled_at = 0
        self.epoch = Epoch(id="")
        self.states: dict[str, KindState] = {}
        # Epochs whose lists vouch for this log, and those that a reader has seen further into than this log goes.
        self._trusted: set[str] = set()
        self._outlived: set[str] = set()

    @property
    def position(self) -> Position:
        return Position(self.epoch.id, self.sequence)

    def contains(self, position: Position) -> bool:
        """Whether this log has passed through that position, rather than lost it or not yet reached it."""
        if position.epoch == self.epoch.id:
            return position.sequence <= self.sequence
        return any(end.epoch == position.epoch and position.sequence <= end.sequence for end in self.epoch.ancestors)

    def succeed(self, earlier: "Log") -> None:
        """Takes the place of a reader's earlier log.

        If what that one saw has been lost, this one shows the past. It is not trusted until each kind has been
        listed again, or the reader would undo newer changes.
        """
        self._outlived = earlier._outlived
        if earlier.sequence and not self.contains(earlier.position):
            self._outlived = _lineage(earlier.epoch)
        self._trusted -= self._outlived

    def state(self, kind: str) -> KindState:
        state = self.states.get(kind)
        if state is None:
            return KindState(kind=kind, state="unwatched", message="the watcher has not listed it yet")
        if state.state in ("synced", "missing") and (
            state.listed not in self._trusted or state.since < self.garbled_at
        ):
            return KindState(kind=kind, state="unavailable", message=LOST, since=state.since)
        return state

    def wants(self, kind: str) -> bool:
        return True

    def apply_epoch(self, epoch: Epoch) -> None:
        self.epoch = epoch
        self._trusted = _lineage(epoch) - self._outlived

    def apply_state(self, state: KindState) -> None:
        self.states[state.kind] = state

    @abstractmethod
    def apply_event(self, event: Event, body: bytes, time: float) -> None:
        """Takes the event at `self.sequence`. `body` is its object, joined from parts if it had any."""
