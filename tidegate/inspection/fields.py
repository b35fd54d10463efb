"""Field-level differences between two versions of an object."""

from collections.abc import Iterator
from typing import Any

import msgspec

# They change at every write and say nothing.
_NOISE = ("metadata.resourceVersion", "lastTransitionTime")


class FieldChange(msgspec.Struct, frozen=True):
    """None stands for absent."""

    path: str
    old: Any
    new: Any

    def __str__(self) -> str:
        old, new = (brief(value) for value in (self.old, self.new))
        return f"{self.path}: {new if self.old is None else f'{old} → {new}'}"


def brief(value: Any, longest: int = 160) -> str:
    text = "(none)" if value is None else msgspec.json.encode(value).decode()
    return text if len(text) <= longest else f"{text[: longest - 1]}…"


def _keyed(*versions: list[Any]) -> str | None:
    """The field that names a list's items, so that an insertion does not look like a change to all that follow."""
    for field in ("type", "name", "node", "address"):
        names = [[item.get(field) if isinstance(item, dict) else None for item in items] for items in versions]
        if any(names) and all(
            all(isinstance(name, str) for name in each) and len(set(each)) == len(each) for each in names
        ):
            return field
    return None


def changes(old: Any, new: Any, path: str = "") -> Iterator[FieldChange]:
    if old == new or path.endswith(_NOISE):
        return
    if isinstance(old, dict | None) and isinstance(new, dict | None) and (old or new):
        before, after = old or {}, new or {}
        for key in before | after:
            step = f".{key}" if key.replace("-", "_").isidentifier() else f"[{key!r}]"
            yield from changes(before.get(key), after.get(key), f"{path}{step}".removeprefix("."))
    elif isinstance(old, list | None) and isinstance(new, list | None) and (field := _keyed(old or [], new or [])):
        before, after = ({item[field]: item for item in items or []} for items in (old, new))
        for name in before | after:
            below = changes(before.get(name), after.get(name), f"{path}[{name}]")
            yield from (
                change
                for change in below
                if change.path != f"{path}[{name}].{field}" or len(before.get(name) or after[name]) == 1
            )
    elif isinstance(old, list) and isinstance(new, list) and len(old) == len(new):
        for number, pair in enumerate(zip(old, new, strict=True)):
            yield from changes(*pair, f"{path}[{number}]")
    else:
        yield FieldChange(path, old, new)
