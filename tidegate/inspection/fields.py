"""Field-level differences between two versions of an object."""

import re
from collections.abc import Iterable, Iterator
from typing import Any

import msgspec

# They change at every write and say nothing.
_NOISE = ("metadata.resourceVersion", "lastTransitionTime")
# What names an object, or follows from its other changes.
_BOOKKEEPING = re.compile(
    r"^(apiVersion$|kind$|metadata\.(name$|namespace$|uid$|generation$|ownerReferences))"
    r"|\['(owner|applied)\.tidegate\.dev/|\.observedGeneration$"
)


class FieldChange(msgspec.Struct, frozen=True):
    """None stands for absent."""

    path: str
    old: Any
    new: Any

    def __str__(self) -> str:
        if is_condition(self.new):
            message = f": {self.new['message']}" if self.new.get("message") else ""
            before = f"{_gist(self.old)} → " if is_condition(self.old) and _gist(self.old) != _gist(self.new) else ""
            return f"{self.path}: {before}{_gist(self.new)}{message}"
        old = _gist(self.old) if is_condition(self.old) else brief(self.old)
        return f"{self.path}: {'' if self.old is None else f'{old} → '}{brief(self.new)}"


def is_condition(value: Any) -> bool:
    return isinstance(value, dict) and "type" in value and value.get("status") in ("True", "False", "Unknown")


def _gist(condition: dict[str, Any]) -> str:
    return f"{condition['status']} {condition.get('reason') or ''}".rstrip()


def _reads_differently(old: Any, new: Any) -> bool:
    """Whether these are conditions whose one line shows a difference."""
    if not all(each is None or is_condition(each) for each in (old, new)):
        return False
    return not (old and new) or any(old.get(field) != new.get(field) for field in ("status", "reason", "message"))


def telling(found: Iterable[FieldChange]) -> list[FieldChange]:
    """Without the bookkeeping, unless that is all there is."""
    every = list(found)
    return [change for change in every if not _BOOKKEEPING.search(change.path)] or every


def brief(value: Any, longest: int = 160) -> str:
    text = "(none)" if value is None else msgspec.json.encode(value).decode()
    return text if len(text) <= longest else f"{text[: longest - 1]}…"


def _names_all(field: str, items: list[Any]) -> bool:
    names = [item.get(field) if isinstance(item, dict) and len(item) > 1 else None for item in items]
    return all(isinstance(name, str) for name in names) and len(set(names)) == len(names)


def _keyed(old: list[Any], new: list[Any]) -> str | None:
    """The field that names a list's items, so that an insertion does not look like a change to all that follow."""
    fields = ("type", "name", "node", "address") if old or new else ()
    return next((field for field in fields if _names_all(field, old) and _names_all(field, new)), None)


def changes(old: Any, new: Any, path: str = "") -> Iterator[FieldChange]:
    if old == new or path.endswith(_NOISE):
        return
    if path.endswith("]") and _reads_differently(old, new):
        yield FieldChange(path, old, new)
    elif isinstance(old, dict | None) and isinstance(new, dict | None) and (old or new):
        before, after = old or {}, new or {}
        for key in before | after:
            step = f".{key}" if key.replace("-", "_").isidentifier() else f"[{key!r}]"
            yield from changes(before.get(key), after.get(key), f"{path}{step}".removeprefix("."))
    elif isinstance(old, list | None) and isinstance(new, list | None) and (field := _keyed(old or [], new or [])):
        before, after = ({item[field]: item for item in items or []} for items in (old, new))
        if before == after:
            yield FieldChange(f"{path} (order)", list(before), list(after))
        for name in before | after:
            below = changes(before.get(name), after.get(name), f"{path}[{name}]")
            yield from (change for change in below if change.path != f"{path}[{name}].{field}")
    elif isinstance(old, list) and isinstance(new, list) and len(old) == len(new):
        for number, pair in enumerate(zip(old, new, strict=True)):
            yield from changes(*pair, f"{path}[{number}]")
    else:
        yield FieldChange(path, old, new)
