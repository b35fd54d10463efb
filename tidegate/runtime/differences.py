"""Compares what should be with what is."""

from collections.abc import Iterable, Mapping
from typing import Any

from tidegate.sdk.declaration import Plain
from tidegate.sdk.intent import Entries, Intent

_EMPTY: tuple[Any, ...] = (None, [], {})


def is_subset(desired: Any, actual: Any) -> bool:
    """Whether every desired field is there. Defaults and other people's fields make no difference."""
    if actual is None:
        return desired in _EMPTY
    if isinstance(desired, dict):
        return isinstance(actual, dict) and all(is_subset(value, actual.get(key)) for key, value in desired.items())
    if isinstance(desired, list):
        if not isinstance(actual, list) or len(desired) != len(actual):
            return False
        return desired == actual or all(map(is_subset, desired, actual))
    return bool(desired == actual)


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
