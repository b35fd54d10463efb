"""The record of what the operator has put right."""

from collections.abc import Mapping, Sequence
from typing import Any

from tidegate import Context, Kind
from tidegate.schemas import names
from tidegate.schemas.resources import GatewayAPI
from tidegate.schemas.resources.installation import ObjectRepair

_KEPT = 10


class Repairs:
    """For the worker of one part, whose condition on the GatewayAPI is `part`."""

    def __init__(self, api: GatewayAPI, part: str, ctx: Context) -> None:
        self._ctx = ctx
        self._repairs = list(api.status.repairs)
        self._new: list[ObjectRepair] = []
        # Only what was right for this very spec can have drifted.
        self._was_right = api.status.is_true(part, api.metadata.generation)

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
        if found is None:
            if self._was_right:
                self.record(subject, f"absent at {self._ctx.now:%H:%M:%S}", f"created {subject} again, which was gone")
            return False
        metadata = found["metadata"]
        # What still differs just after its creation was changed by admission, not by drift.
        fresh = metadata.get("generation") == 1 or "deletionTimestamp" in metadata
        if self._was_right and not fresh and (field := self._ctx.difference(desired, exact=exact)):
            revision = f"{metadata['uid']}/{metadata.get('generation') or metadata['resourceVersion']}"
            self.record(subject, revision, f"restored {field} of {subject}")
        return "deletionTimestamp" not in metadata
