"""Asks the API server whether what a view lacks is really absent, before anything is deleted on that ground."""

import asyncio
from collections import defaultdict
from collections.abc import Mapping
from typing import NamedTuple

import msgspec

from tidegate.kube.client import Kube
from tidegate.runtime.evaluation import Absences
from tidegate.schemas.decisions import BY_INDEX, BY_NAMESPACE, BY_OBJECT, Scope
from tidegate.schemas.indexes import expression
from tidegate.schemas.kinds import Kind, object_key


class _Query(NamedTuple):
    kind: Kind
    namespace: str
    labels: str
    expression: str


def _query(kind: Kind, by: str, value: str) -> _Query:
    """The narrowest list that holds the scope."""
    if not by.startswith(BY_INDEX):
        return _Query(kind, value if by == BY_NAMESPACE else "", "", "")
    text, namespace, labels = by.removeprefix(BY_INDEX), "", []
    index = expression(text)
    for field, part in zip(index.fields, index.parts(value, len(index.fields)), strict=True):
        if field.path == ("metadata", "namespace"):
            namespace = part
        elif field.path[:2] == ("metadata", "labels") and field.default is None and field.normalise is str:
            is_label_value = len(part) <= 63 and part.isascii() and part.replace("-", "").replace(".", "").isalnum()
            labels.append(f"{field.path[2]}={part}" if is_label_value else field.path[2])
    return _Query(kind, namespace, ",".join(labels), text)


class Confirmer:
    def __init__(self, kube: Kube) -> None:
        self._kube = kube
        # Reconciles that need the same list share one, but never one that began before they asked.
        self._running: dict[_Query, asyncio.Task[dict[str, set[str]]]] = {}
        self._queued: dict[_Query, asyncio.Task[dict[str, set[str]]]] = {}

    async def unseen(self, absences: Absences, kinds: Mapping[str, Kind]) -> str | None:
        """Names an object that the view has yet to show, if there is one."""
        found = await asyncio.gather(*(self._live(kinds[scope[0]], scope) for scope in absences))
        for (scope, seen), live in zip(absences.items(), found, strict=True):
            if live - seen:
                return f"{kinds[scope[0]].name} {min(live - seen)}"
        return None

    async def _live(self, kind: Kind, scope: Scope) -> set[str]:
        _, by, value = scope
        if by == BY_OBJECT:
            return {value} if await self._kube.get(kind, value) else set()
        query = _query(kind, by, value)
        if query not in self._queued:
            self._queued[query] = asyncio.create_task(self._list_in_turn(query))
        return (await asyncio.shield(self._queued[query])).get(value if query.expression else "", set())

    async def _list_in_turn(self, query: _Query) -> dict[str, set[str]]:
        if earlier := self._running.get(query):
            await asyncio.wait([earlier])
        self._running[query] = self._queued.pop(query)
        keys: dict[str, set[str]] = defaultdict(set)
        try:
            async for page in self._kube.pages(query.kind, query.namespace, query.labels):
                for raw in page.items or ():
                    body = msgspec.json.decode(raw)
                    key = object_key(body["metadata"].get("namespace", ""), body["metadata"]["name"])
                    for value in expression(query.expression).values(body) if query.expression else ("",):
                        keys[value].add(key)
        finally:
            del self._running[query]
        return keys
