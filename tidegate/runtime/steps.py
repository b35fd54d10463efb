"""What a plan is made of."""

from enum import IntEnum
from typing import Any, NamedTuple

import msgspec

from tidegate.schemas.decisions import Verb
from tidegate.schemas.kinds import Kind, Metadata
from tidegate.sdk.declaration import Plain


class Phase(IntEnum):
    """A phase runs only if all before it went through."""

    OWN_METADATA = 0
    EARLY_STATUS = 1
    CLAIMS = 2
    OBJECTS = 3
    REMOVALS = 4
    STATUS = 5
    RELEASE = 6
    NOTICES = 7


class Step(NamedTuple):
    phase: Phase
    verb: Verb
    kind: Kind
    key: str
    body: Plain
    # Whose fields these are, if not the worker's as a whole.
    author: str = ""

    @property
    def on_own_object(self) -> bool:
        return self.phase in (Phase.OWN_METADATA, Phase.EARLY_STATUS, Phase.STATUS, Phase.RELEASE)

    @property
    def destructive(self) -> bool:
        return self.phase in (Phase.REMOVALS, Phase.RELEASE)


class Head(msgspec.Struct, gc=False):
    """What the runtime needs of any object, even one that does not fit its worker's type."""

    metadata: Metadata
    status: Any = None


head_of = msgspec.json.Decoder(Head).decode


def reference(kind: Kind, head: Head) -> Plain:
    return {"apiVersion": kind.api_version, "kind": kind.name, "name": head.metadata.name, "uid": head.metadata.uid}
