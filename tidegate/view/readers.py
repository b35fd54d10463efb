"""The reverse index: from each scope to whoever read it."""

from collections.abc import Collection, Hashable
from typing import Generic, TypeVar

from tidegate.schemas.decisions import Read, Scope

R = TypeVar("R", bound=Hashable)
_Table = dict[str, tuple[R, bool] | dict[R, bool]]


class Readers(Generic[R]):
    def __init__(self) -> None:
        # By (kind, by) and then by value: the readers, and whether status matters to each. Most scopes have one
        # reader, which is kept as a bare pair, since a dict for each would be most of a router's memory.
        self._tables: dict[tuple[str, str], _Table[R]] = {}
        self._scopes: dict[R, tuple[tuple[_Table[R], ...], tuple[str, ...]]] = {}

    def subscribe(self, reader: R, reads: Collection[Read]) -> None:
        """In place of what it read before."""
        self.unsubscribe(reader)
        tables, alone = [], ((reader, False), (reader, True))
        for read in reads:
            table = self._tables.get((read.kind, read.by))
            if table is None:
                table = self._tables[read.kind, read.by] = {}
            tables.append(table)
            readers = table.get(read.value)
            if readers is None:
                table[read.value] = alone[read.status]
                continue
            if not isinstance(readers, dict):
                readers = table[read.value] = dict([readers])
            readers[reader] = read.status or readers.get(reader, False)
        self._scopes[reader] = (tuple(tables), tuple([read.value for read in reads]))

    def unsubscribe(self, reader: R) -> None:
        if scopes := self._scopes.pop(reader, None):
            for table, value in zip(*scopes, strict=True):
                readers = table.get(value)
                if isinstance(readers, dict):
                    readers.pop(reader, None)
                if not readers or not isinstance(readers, dict):
                    table.pop(value, None)

    def woken(self, scope: Scope, status_only: bool) -> list[R]:
        table = self._tables.get(scope[:2])
        readers = table.get(scope[2]) if table else None
        if readers is None:
            return []
        pairs = readers.items() if isinstance(readers, dict) else (readers,)
        return [reader for reader, status in pairs if status or not status_only]
