"""Compares what should be with what is."""

from collections.abc import Iterable, Mapping
from functools import reduce
from typing import Any

from tidegate.sdk.declaration import Plain
from tidegate.sdk.intent import Entries, Intent

_EMPTY: tuple[Any, ...] = (None, [], {})


def difference(desired: Any, actual: Any) -> str | None:
    """The path of a desired field that is not there. Defaults and other people's fields make no difference."""
    if desired == actual or (actual is None and desired in _EMPTY):
        return None
    pairs: Iterable[tuple[object, Any, Any]]
    if isinstance(desired, dict) and isinstance(actual, dict | None):
        pairs = ((key, value, (actual or {}).get(key)) for key, value in desired.items())
    elif isinstance(desired, list) and isinstance(actual, list) and len(desired) == len(actual):
        pairs = zip(range(len(desired)), desired, actual, strict=True)
    else:
        return ""
    for step, wanted, found in pairs:
        if (below := difference(wanted, found)) is not None:
            return f"{step}.{below}".removesuffix(".")
    return None


def is_subset(desired: Any, actual: Any) -> bool:
    return difference(desired, actual) is None


def exact_patch(paths: Iterable[str], desired: Plain, actual: Plain) -> Plain:
    """The merge patch that leaves nothing but what is desired at each of these dotted paths."""
    patch: Plain = {}
    for path in paths:
        *above, last = path.split(".")
        wanted, found = desired, actual
        for step in above:
            wanted, found = wanted.get(step, {}), found.get(step, {})
        if changes := merge_patch({last: wanted.get(last)}, found):
            reduce(lambda part, step: part.setdefault(step, {}), above, patch).update(changes)
    return patch


def merge_patch(desired: Mapping[str, Any], actual: Mapping[str, Any]) -> Plain:
    """The JSON merge patch that makes each desired field exactly that, and touches no other."""
    patch = {}
    for key, value in desired.items():
        current = actual.get(key)
        if isinstance(value, dict) and isinstance(current, dict):
            if inner := merge_patch(dict.fromkeys(current) | value, current):
                patch[key] = inner
        elif value != current and not (current is None and value in _EMPTY):
            patch[key] = value
    return patch


def _stamped(condition: Plain, current: Iterable[Plain], generation: int, now: str) -> Plain:
    same = (old for old in current if (old.get("type"), old.get("status")) == (condition["type"], condition["status"]))
    since = next(same, {}).get("lastTransitionTime") or now
    return condition | {"observedGeneration": generation, "lastTransitionTime": since}


def _items(holder: Mapping[str, Any], field: str) -> list[Plain]:
    found = holder.get(field)
    return [item for item in found if isinstance(item, dict)] if isinstance(found, list) else []


def _merge_conditions(desired: Mapping[str, Plain | None], current: list[Plain], generation: int, now: str) -> Any:
    """Other controllers' conditions stay, and each condition keeps its place."""
    merged = {condition.get("type"): condition for condition in current}
    for type, condition in desired.items():
        if condition is None:
            merged.pop(type, None)
        else:
            merged[type] = _stamped(condition, current, generation, now)
    return list(merged.values())


def _merge_entries(entries: Entries, current: list[Plain], generation: int, now: str) -> list[Plain]:
    unplaced = list(entries.items)

    def completed(item: Plain, old: Plain) -> Plain:
        if "conditions" not in item:
            return item
        conditions = [_stamped(new, _items(old, "conditions"), generation, now) for new in item["conditions"]]
        return item | {"conditions": conditions}

    merged = []
    for old in current:
        if not is_subset(dict(entries.ours), old):
            merged.append(old)
            continue
        identity = [old.get(field) for field in entries.identity]
        for item in unplaced:
            if [item.get(field) for field in entries.identity] == identity:
                unplaced.remove(item)
                merged.append(completed(item, old))
                break
    return merged + [completed(item, {}) for item in unplaced]


def status_patch(intent: Intent, current: Mapping[str, Any], generation: int, now: str) -> Plain:
    desired = dict(intent.status)
    if intent.conditions:
        desired["conditions"] = _merge_conditions(intent.conditions, _items(current, "conditions"), generation, now)
    for field, entries in intent.entries.items():
        desired[field] = _merge_entries(entries, _items(current, field), generation, now)
    return merge_patch(desired, current)
