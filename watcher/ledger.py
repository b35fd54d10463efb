"""What the log holds of each object: just enough to tell what a new version changes."""

from typing import NamedTuple

import msgspec

from tidegate.kube.objects import Cleaned, clean
from tidegate.schemas.events import Changed, Event, KindState
from tidegate.schemas.kinds import object_key, split_key
from tidegate.schemas.kubernetes import Secret
from tidegate.view.log import Log


class Known(NamedTuple):
    uid: str
    resource_version: str
    sequence: int
    shaped: int
    spec: int
    metadata: int
    status: int

    @classmethod
    def of(cls, version: Cleaned, shaped: int, sequence: int) -> "Known":
        identity = version.identity
        return cls(
            identity.uid, identity.resource_version, sequence, shaped, version.spec, version.metadata, version.status
        )


def differences(kind: str, known: Known | None, version: Cleaned) -> tuple[Changed, ...]:
    if known is None or known.uid != version.identity.uid:
        return ("existence",)
    changed: list[Changed] = []
    # A Secret's values are not in the log, so any new version may have new ones.
    if known.spec != version.spec or kind == Secret.KIND.id:
        changed.append("spec")
    if known.metadata != version.metadata:
        changed.append("metadata")
    if known.status != version.status:
        changed.append("status")
    return tuple(changed)


def describe(
    epoch: str, kind: str, version: Cleaned, known: Known | None, sequence: int, watched: bool = False
) -> Event:
    """The event for a version that is to be stored at that sequence."""
    identity, changed = version.identity, differences(kind, known, version)
    return Event(
        epoch=epoch,
        kind=kind,
        namespace=identity.namespace,
        name=identity.name,
        resource_version=identity.resource_version,
        created=identity.creation_timestamp or "",
        changed=changed,
        shaped=known.shaped if known and changed in ((), ("status",)) else sequence,
        previous=known.sequence if known else 0,
        watched=watched,
        object=msgspec.Raw(version.body),
    )


def deletion(epoch: str, kind: str, key: str, known: Known | None, sequence: int, checkpoint: str = "") -> Event:
    """One that a watch reported brings the resourceVersion to resume from."""
    namespace, name = split_key(key)
    return Event(
        epoch=epoch,
        kind=kind,
        namespace=namespace,
        name=name,
        resource_version=checkpoint,
        created="",
        changed=("existence",),
        shaped=sequence,
        previous=known.sequence if known else 0,
        deleted=True,
        watched=bool(checkpoint),
    )


class Ledger(Log):
    def __init__(self) -> None:
        super().__init__()
        self.objects: dict[str, dict[str, Known]] = {}
        self._checkpoints: dict[str, tuple[str, int]] = {}

    def apply_event(self, event: Event, body: bytes, time: float) -> None:
        objects, key = self.objects.setdefault(event.kind, {}), object_key(event.namespace, event.name)
        if event.deleted:
            objects.pop(key, None)
        else:
            objects[key] = Known.of(clean(None, body), event.shaped, self.sequence)
        # Every watched event is a checkpoint. Resuming from an earlier one would publish old versions over new.
        self._checkpoints[event.kind] = (event.resource_version if event.watched else "", self.sequence)

    def apply_state(self, state: KindState) -> None:
        super().apply_state(state)
        self._checkpoints[state.kind] = (state.checkpoint, self.sequence)

    def checkpoint(self, kind: str) -> str:
        """Where a watch can resume, or nothing if the kind must be listed."""
        checkpoint, sequence = self._checkpoints.get(kind, ("", 0))
        # Before the horizon, later events may have been compacted away.
        return checkpoint if sequence > self.horizon and self.state(kind).state == "synced" else ""
