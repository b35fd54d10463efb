"""The record of what the operator has put right."""

from collections.abc import Mapping, Sequence
from typing import Any

from msgspec.structs import replace

from tidegate import Context, Kind
from tidegate.schemas import names
from tidegate.schemas.resources import GatewayAPI
from tidegate.schemas.resources.installation import KeptObject, ObjectRepair
from tidegate.schemas.wire import digest

_KEPT = 10


class Repairs:
    """For the worker of one part, whose condition on the GatewayAPI is `part`."""

    def __init__(self, api: GatewayAPI, part: str, ctx: Context) -> None:
        self._ctx = ctx
        self._repairs = list(api.status.repairs)
        self._new: list[ObjectRepair] = []
        self._part = part
        self._before = {each.object: each for each in api.status.kept}
        self._kept: list[KeptObject] = []
        condition = api.status.condition(part)
        is_ready = condition is not None and condition.reason == names.READY
        self._was_whole = is_ready and api.status.is_true(part, api.metadata.generation)

    def has(self, subject: str, revision: str) -> bool:
        return any((repair.object, repair.revision) == (subject, revision) for repair in self._repairs)

    def record(self, subject: str, revision: str, message: str, blocking: int | None = None) -> None:
        # More than the list holds would push each other out without end.
        if not self.has(subject, revision) and len(self._new) < _KEPT:
            self._new.append(ObjectRepair(f"{self._ctx.now:%Y-%m-%dT%H:%M:%SZ}", message, subject, revision, blocking))
            self._ctx.status(repairs=[*self._repairs, *self._new][-_KEPT:])
            self._ctx.event(names.REPAIRED, message)

    def check(self, kind: Kind, desired: Mapping[str, Any], exact: Sequence[str] = ()) -> bool:
        """Notes a repair if the object has drifted, and returns whether it exists."""
        name = desired["metadata"]["name"]
        found, subject = self._ctx.get(kind, name, desired["metadata"].get("namespace", "")), f"{kind.name} {name}"
        kept = KeptObject(self._part, subject, digest(desired))
        if found is None:
            if self._was_whole:
                self.record(subject, f"absent at {self._ctx.now:%H:%M:%S}", f"created {subject} again, which was gone")
            self._note(replace(kept, written_generation=1))
            return False
        metadata = found["metadata"]
        if "deletionTimestamp" in metadata:
            return False
        if field := self._ctx.difference(desired, exact=exact):
            last, generation = self._before.get(subject), metadata.get("generation", 0)
            kept = replace(kept, written_generation=generation + 1)
            # Only what was written for this very description can have drifted.
            if last and last.digest == kept.digest:
                # What still differs after our own write was changed by admission, not by drift.
                if last.written_generation and generation <= last.written_generation:
                    kept = last
                else:
                    self.record(subject, metadata["resourceVersion"], f"restored {field} of {subject}")
        self._note(kept)
        return True

    def _note(self, kept: KeptObject) -> None:
        self._kept.append(kept)
        self._ctx.entries("kept", self._kept, identity=["object"], ours={"part": self._part})
