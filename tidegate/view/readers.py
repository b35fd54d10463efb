"""The reverse index: from each scope to whoever read it."""

import sys
from collections.abc import Hashable, Iterable
from typing import Generic, TypeVar

from tidegate.schemas.decisions import Read, Scope

R = TypeVar("R", bound=Hashable)


class Readers(Generic[R]):
    def __init__(self) -> None:
        # For each scope, its readers, and whether status matters to each.
        self._readers: dict[Scope, dict[R, bool]] = {}
        self._scopes: dict[R, tuple[Scope, ...]] = {}
        # One tuple for a scope, however many read it.
        self._shared: dict[Scope, Scope] = {}

    def subscribe(self, reader: R, reads: Iterable[Read]) -> None:
        """In place of what it read before."""
        self.unsubscribe(reader)
        scopes = []
        for read in reads:
            scope = (sys.intern(read.kind), sys.intern(read.by), read.value)
            readers = self._readers.setdefault(scope, {})
            if reader not in readers:
                scopes.append(self._shared.setdefault(scope, scope))
            readers[reader] = read.status or readers.get(reader, False)
        self._scopes[reader] = tuple(scopes)

    def unsubscribe(self, reader: R) -> None:
        for scope in self._scopes.pop(reader, ()):
            readers = self._readers[scope]
            del readers[reader]
            if not readers:
                del self._readers[scope], self._shared[scope]

    def woken(self, scope: Scope, status_only: bool) -> list[R]:
        readers = self._readers.get(scope)
        if not readers:
            return []
        return [reader for reader, status in readers.items() if status] if status_only else list(readers)
