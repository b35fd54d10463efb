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
        # If the spec has changed since `kept` was written, an object may be as some spec in between wanted it.
        reported = api.status.condition(part)
        self._same_spec = reported is not None and reported.observed_generation == api.metadata.generation
        self._kept: list[KeptObject] = []
        self._note()

    def has(self, subject: str, revision: str) -> bool:
        return any((repair.object, repair.revision) == (subject, revision) for repair in self._repairs)

    def record(self, subject: str, revision: str, message: str, blocking: int | None = None) -> None:
        # More than the list holds would push each other out without end.
        if not self.has(subject, revision) and len(self._new) < _KEPT:
            self._new.append(ObjectRepair(f"{self._ctx.now:%Y-%m-%dT%H:%M:%SZ}", message, subject, revision, blocking))
            self._ctx.status(repairs=[*self._repairs, *self._new][-_KEPT:])
            # Other workers write this status too. After the repair, a conflict would lose the record for good.
            self._ctx.status_first()
            self._ctx.event(names.REPAIRED, message)

    def check(self, kind: Kind, desired: Mapping[str, Any], exact: Sequence[str] = ()) -> bool:
        """Notes a repair if the object, which the caller is about to keep, has drifted. Returns whether it exists."""
        name = desired["metadata"]["name"]
        found, subject = self._ctx.get(kind, name, desired["metadata"].get("namespace", "")), f"{kind.name} {name}"
        kept, last = KeptObject(self._part, subject, digest=digest(desired)), self._before.get(subject)
        # Only what was there under this very description can have drifted.
        if last and last.digest not in (None, kept.digest):
            last = None
        if found is None:
            if last and last.uid:
                self.record(subject, last.uid, f"creating {subject} again, which was gone")
            self._note(replace(kept, written_generation=1))
            return False
        metadata = found["metadata"]
        exists, generation = "deletionTimestamp" not in metadata, metadata.get("generation", 0)
        if exists and (field := self._ctx.difference(desired, exact=exact)):
            kept = replace(kept, written_generation=generation + 1)
            # What still differs after our own write was changed by admission, not by drift.
            if last and last.written_generation and generation <= last.written_generation:
                kept = last
            elif last and last.digest and self._same_spec:
                self.record(subject, metadata["resourceVersion"], f"restoring {field} of {subject}")
        self._note(replace(kept, uid=metadata["uid"]))
        return exists

    def remember(self, kind: Kind, name: str, uid: str | None) -> None:
        """For an object that is not being kept just now, so that creating it later counts as a repair."""
        subject = f"{kind.name} {name}"
        if uid := uid or self._before.get(subject, KeptObject("", "")).uid:
            self._note(KeptObject(self._part, subject, uid))

    def _note(self, *kept: KeptObject) -> None:
        self._kept += kept
        self._ctx.entries("kept", self._kept, identity=["object"], ours={"part": self._part})
