"""What one reconcile has said should be."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Literal, NamedTuple

import msgspec

from tidegate.schemas.kinds import Kind
from tidegate.schemas.wire import without_nulls
from tidegate.sdk.declaration import Object, Plain


class Wanted(NamedTuple):
    how: Literal["child", "claim", "fields"]
    kind: Kind
    key: str
    body: Plain
    exact: Sequence[str] = ()


class Entries(NamedTuple):
    """Our items in a list in the status."""

    items: list[Plain]
    identity: tuple[str, ...]
    ours: Mapping[str, Any]


class Notice(NamedTuple):
    type: Literal["Normal", "Warning"]
    reason: str
    message: str


@dataclass(slots=True)
class Intent:
    # None removes a condition, a status field, a label or an annotation.
    conditions: dict[str, Plain | None] = field(default_factory=dict)
    status: Plain = field(default_factory=dict)
    entries: dict[str, Entries] = field(default_factory=dict)
    metadata: dict[str, dict[str, str | None]] = field(default_factory=dict)
    hold: bool = False
    status_first: bool = False
    wanted: dict[tuple[str, str], Wanted] = field(default_factory=dict)
    finalizers: dict[tuple[Kind, str], dict[str, bool]] = field(default_factory=dict)
    deletions: list[tuple[Kind, str]] = field(default_factory=list)
    notices: list[Notice] = field(default_factory=list)
    requeue: float | None = None

    def all_conditions(self) -> Iterator[Plain]:
        yield from filter(None, self.conditions.values())
        for entries in self.entries.values():
            yield from (condition for item in entries.items for condition in item.get("conditions", ()))


def plain(value: Any) -> Any:
    """As JSON would hold it, without the fields that are None."""
    return value if isinstance(value, str | int | None) else without_nulls(msgspec.to_builtins(value, str_keys=True))


def manifest(desired: Object, kind: Kind, namespace: str) -> Plain:
    """What we may say about an object: not its status, nor the metadata that the API server keeps."""
    body: Plain = plain(desired)
    body.pop("status", None)
    metadata = {
        key: value
        for key in ("name", "labels", "annotations", "ownerReferences")
        if (value := body["metadata"].get(key))
    }
    if namespace:
        metadata["namespace"] = namespace
    return body | {"apiVersion": kind.api_version, "kind": kind.name, "metadata": metadata}
