"""The `@tidegate.worker` decorator."""

import inspect
from collections.abc import Awaitable, Callable, Iterable, Mapping
from typing import TYPE_CHECKING, Any, get_type_hints

from tidegate.schemas import names
from tidegate.schemas.kinds import Conditions, Resource, Status
from tidegate.schemas.rbac import Permission
from tidegate.sdk.declaration import (
    Declaration,
    Index,
    Source,
    check_parameters,
    default_name,
    kind_of,
    listed,
    sees_status,
)

if TYPE_CHECKING:
    from tidegate.sdk.context import Context

Reconciler = Callable[[Any, "Context"], Awaitable[None] | None]


class Worker(Declaration):
    """A reconciler with its declaration."""

    def __init__(
        self,
        reconcile: Reconciler,
        source: Source,
        name: str,
        *,
        reads: Iterable[Source],
        finalizer: str | None,
        read_only: bool,
        timeout: float,
        debounce: float,
        release: int,
        **declared: Any,
    ) -> None:
        check_parameters(reconcile, "object", "ctx")
        super().__init__(name, reconcile.__module__, reads=[source, *listed(reads)], **declared)
        self.reconcile = reconcile
        self.source = source
        self.kind = kind_of(source)
        self.finalizer = finalizer or names.finalizer(name)
        self.read_only = read_only
        self.timeout = timeout
        self.debounce = debounce
        self.release = release
        self.is_async = inspect.iscoroutinefunction(reconcile)
        self.has_status = sees_status(source)
        status = get_type_hints(source).get("status") if isinstance(source, type) else None
        # Only then is it known that the kind has room for these.
        self.has_conditions = isinstance(status, type) and issubclass(status, Conditions)
        self.has_observed_generation = isinstance(status, type) and issubclass(status, Status)


def worker(
    source: Source,
    *,
    name: str | None = None,
    reads: Iterable[Source] = (),
    optional: Iterable[Source] = (),
    indexes: Iterable[Index[Any]] = (),
    owns: Iterable[Source] = (),
    writes: Iterable[Source] = (),
    defines: Iterable[type[Resource]] = (),
    deletes: bool = True,
    read_only: bool = False,
    permissions: Iterable[Permission] = (),
    secrets: bool = False,
    settings: Mapping[str, str] | None = None,
    finalizer: str | None = None,
    timeout: float = 60,
    debounce: float = 0,
    release: int = 1,
) -> Callable[[Reconciler], Worker]:
    """Makes a function `(object, ctx)` the reconciler of every object of a kind.

    name       defaults to the function's, with dashes for underscores
    reads      other kinds that it reads
    optional   kinds whose CRD may be missing; they then read as empty
    indexes    what it passes to `ctx.lookup` and `ctx.oldest`
    owns       the kinds of its children
    writes     kinds that it changes or deletes without owning them
    defines    the types whose CRDs `tidegate crds` prints for it
    deletes    False leaves the right to delete those out of its RBAC
    read_only  True leaves out the right to change the reconciled object
    permissions  further RBAC, for what it does through `ctx.call` or grants to others
    secrets    whether it calls `ctx.secret`
    settings   names and defaults for `ctx.setting`; the variable TIDEGATE_<NAME> overrides one
    finalizer  the name that `ctx.hold` uses, in place of tidegate.dev/<name>
    timeout    seconds that one reconcile may take, with its writes
    debounce   seconds for which changes to other objects are gathered before a key wakes; for wide reads
    release    a pod never takes work from a live pod with a higher one
    """
    # Now, so that a bare `@tidegate.worker` fails on its own line.
    kind_of(source)

    def declare(reconcile: Reconciler) -> Worker:
        return Worker(
            reconcile,
            source,
            name or default_name(reconcile),
            reads=reads,
            optional=optional,
            indexes=indexes,
            owns=owns,
            writes=writes,
            defines=defines,
            deletes=deletes,
            read_only=read_only,
            permissions=permissions,
            secrets=secrets,
            settings=settings,
            finalizer=finalizer,
            timeout=timeout,
            debounce=debounce,
            release=release,
        )

    return declare
