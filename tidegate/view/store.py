"""The objects of one kind, grouped by namespace and by index."""

import sys
from collections.abc import Collection
from typing import Any

import msgspec

from tidegate.schemas.decisions import BY_INDEX, BY_KIND, BY_NAMESPACE, BY_OBJECT, BY_OLDEST
from tidegate.schemas.indexes import expression

Group = tuple[str, str]


class Entry(msgspec.Struct, gc=False):
    """One version of one object."""

    key: str
    namespace: str
    resource_version: str
    created: str
    sequence: int
    shaped: int
    time: float
    body: bytes
    groups: tuple[Group, ...] = ()
    decoded: dict[type, Any] | None = None

    @property
    def seniority(self) -> tuple[str, str, str]:
        return (self.created, self.namespace, self.key)

    def is_in(self, by: str, value: str) -> bool:
        return by == BY_KIND or (self.key == value if by == BY_OBJECT else (by, value) in self.groups)


def index_of(oldest: str) -> str:
    return BY_INDEX + oldest.removeprefix(BY_OLDEST)


class Store:
    def __init__(self, expressions: Collection[str] = ()) -> None:
        self.entries: dict[str, Entry] = {}
        # Most groups have one member, and a dict for each would be most of a view's memory.
        self.groups: dict[Group, Entry | dict[str, Entry]] = {}
        self._indexes = {sys.intern(BY_INDEX + text): expression(text) for text in expressions}
        self._oldest_of = {BY_INDEX + text: BY_OLDEST + text for text in expressions}
        self._index_of = {oldest: index for index, oldest in self._oldest_of.items()}
        self._oldest: dict[Group, Entry] = {}
        self.status_indexes = {by for by, index in self._indexes.items() if index.reads_status}

    def classify(self, entry: Entry, old: Entry | None = None) -> None:
        """Finds the groups that an entry belongs to, reusing those of its last version where it can."""
        groups: list[Group] = [(BY_NAMESPACE, entry.namespace)]
        indexes: Collection[str] = self._indexes
        if old is not None and old.shaped == entry.shaped:
            indexes = self.status_indexes
            groups = [group for group in old.groups if group[0] not in indexes]
        if indexes:
            body = msgspec.json.decode(entry.body)
            groups += [(by, value) for by in indexes for value in self._indexes[by].values(body)]
        entry.groups = tuple(groups)

    def replace(self, key: str, old: Entry | None, new: Entry | None) -> list[Group]:
        """Returns every scope that the object left, entered or is in."""
        before = old.groups if old else ()
        after = new.groups if new else ()
        touched = [(BY_OBJECT, key), (BY_KIND, "")]
        if new is None:
            self.entries.pop(key, None)
        else:
            self.entries[key] = new
            for group in after:
                members = self.groups.get(group)
                if isinstance(members, dict):
                    members[key] = new
                else:
                    self.groups[group] = (
                        new if members is None or members.key == key else {members.key: members, key: new}
                    )
                self._touch(group, key, new, touched)
        for group in set(before).difference(after):
            members = self.groups[group]
            if isinstance(members, dict) and len(members) > 1:
                del members[key]
            else:
                del self.groups[group]
            self._touch(group, key, None, touched)
        return touched

    def _touch(self, group: Group, key: str, new: Entry | None, touched: list[Group]) -> None:
        touched.append(group)
        if group[0] == BY_NAMESPACE:
            return
        oldest = self._oldest.get(group)
        if oldest is not None:
            if new is not None and new.seniority <= oldest.seniority:
                self._oldest[group] = new
            elif key == oldest.key:
                del self._oldest[group]
            else:
                return
        touched.append((self._oldest_of[group[0]], group[1]))

    def members(self, by: str, value: str) -> Collection[Entry]:
        if by == BY_OBJECT:
            entry = self.entries.get(value)
            return (entry,) if entry else ()
        if by == BY_KIND:
            return self.entries.values()
        index = self._index_of.get(by)
        members = self.groups.get((index or by, value))
        if not isinstance(members, dict):
            return (members,) if members else ()
        if index is None:
            return members.values()
        if (index, value) not in self._oldest:
            self._oldest[index, value] = min(members.values(), key=lambda entry: entry.seniority)
        return (self._oldest[index, value],)
