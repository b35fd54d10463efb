"""The `@tidegate.follower` decorator: the view and each change in order, with no queue."""

import inspect
from collections.abc import Awaitable, Callable, Iterable
from contextlib import AbstractAsyncContextManager
from dataclasses import dataclass
from typing import Any, Protocol, overload

from tidegate.errors import ConfigurationError
from tidegate.schemas.kinds import Kind
from tidegate.sdk.context import Acting
from tidegate.sdk.declaration import (
    Declaration,
    Index,
    Object,
    Plain,
    R,
    Source,
    T,
    check_parameters,
    default_name,
    kind_of,
    listed,
)
from tidegate.sdk.derived import Derived
from tidegate.sdk.reading import Reading, decode
from tidegate.view.store import Entry


@dataclass(frozen=True, slots=True)
class Change:
    """One object's creation, update or deletion. `old` and `new` are None if asked for another kind."""

    kind: Kind
    key: str
    _old: Entry | None
    _new: Entry | None

    @overload
    def old(self, source: type[R]) -> R | None: ...
    @overload
    def old(self, source: Kind) -> Plain | None: ...
    def old(self, source: Source) -> Any:
        return self._decode(source, self._old)

    @overload
    def new(self, source: type[R]) -> R | None: ...
    @overload
    def new(self, source: Kind) -> Plain | None: ...
    def new(self, source: Source) -> Any:
        return self._decode(source, self._new)

    def _decode(self, source: Source, entry: Entry | None) -> Any:
        return decode(source, entry) if entry and kind_of(source).id == self.kind.id else None


class Following(Protocol):
    """What a follower is given."""

    @property
    def unsynced(self) -> str:
        """Why the view cannot be trusted just now. Empty when it can."""

    async def wait(self, timeout: float | None = None) -> None:
        """Returns when the view has changed since the last call, or the time is up."""

    async def changes(self) -> list[Change]:
        """Waits for changes and returns them in order, but never from a view that is unsynced.

        The first call has every object. After a lost log, the changes are the differences from what came before.
        The list is empty only when a `requeue` has come due.
        """

    def view(self) -> Reading:
        """For reads up to the next `await`. Check `unsynced` first."""

    def derive(self, source: type[R], function: Callable[[R, Reading], T], namespace: str = "") -> Derived[T]:
        """A value for each object, which is worked out again when anything that the function read has changed."""

    def acting(self) -> AbstractAsyncContextManager[Acting]:
        """A context on one snapshot. What differs is written when the block ends; a refusal raises `RequestError`."""

    async def publish(self, desired: Object) -> None:
        """Applies an object that only this process writes. It needs no view, so it works while NATS is away."""

    async def secret(self, name: str, namespace: str) -> dict[str, bytes] | None:
        """A Secret's values, fetched now. Raises `RequestError` if the API server will not say."""


class Follower(Declaration):
    def __init__(
        self, follow: Callable[[Following], Awaitable[None]], name: str, publishes: Iterable[Source], **declared: Any
    ) -> None:
        check_parameters(follow, "following")
        if not inspect.iscoroutinefunction(follow):
            raise ConfigurationError(f"follower {name} must be declared `async def`")
        super().__init__(name, follow.__module__, **declared)
        self.follow = follow
        self.publishes = {kind.id: kind for kind in map(kind_of, listed(publishes))}


def follower(
    *,
    name: str | None = None,
    reads: Iterable[Source] = (),
    optional: Iterable[Source] = (),
    indexes: Iterable[Index[Any]] = (),
    writes: Iterable[Source] = (),
    publishes: Iterable[Source] = (),
    secrets: bool = False,
) -> Callable[[Callable[[Following], Awaitable[None]]], Follower]:
    """Runs an `async` function of one argument for as long as its process lives, and again if it ends or raises.

    Every replica runs it. `publishes` names the kinds for `Following.publish`; the rest is as for `worker`.
    """

    def declare(follow: Callable[[Following], Awaitable[None]]) -> Follower:
        declared = {"reads": reads, "optional": optional, "indexes": indexes, "writes": writes, "secrets": secrets}
        return Follower(follow, name or default_name(follow), publishes, **declared)

    return declare
