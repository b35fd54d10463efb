"""What a worker tells the other roles, and what it needs from the API server."""

import inspect
from contextlib import suppress
from pathlib import Path

from tidegate.schemas import names
from tidegate.schemas.kubernetes import EVENT, Secret
from tidegate.schemas.rbac import Permission, allow
from tidegate.schemas.registry import IndexSpec, Registration
from tidegate.schemas.wire import digest
from tidegate.sdk.declaration import Declaration
from tidegate.sdk.follower import Follower
from tidegate.sdk.worker import Worker


def registration(declared: Declaration) -> Registration:
    kinds = tuple(kind for _, kind in sorted(declared.kinds.items()))
    indexes = {*declared.indexes, *((kind, names.owner_index(declared.name)) for kind in declared.owns)}
    specs = tuple(IndexSpec(*index) for index in sorted(indexes))
    optional = tuple(sorted(declared.optional))
    if not isinstance(declared, Worker):
        # Every version of a follower runs at once, so each has a registration of its own.
        name = f"{declared.name}.{digest(kinds)[:6]}"
        return Registration(name=name, version="", release=0, kind="", kinds=kinds, optional=optional, indexes=specs)
    owns = tuple(sorted(declared.owns))
    return Registration(
        name=declared.name,
        version=digest(
            declared.kind,
            kinds,
            specs,
            owns,
            declared.timeout,
            declared.debounce,
            declared.release,
            optional,
            declared.settings,
            _code(declared),
        ),
        release=declared.release,
        kind=declared.kind.id,
        kinds=kinds,
        optional=optional,
        owns=owns,
        writes=tuple(sorted(declared.writes)),
        indexes=specs,
        timeout=declared.timeout,
        debounce=declared.debounce,
    )


def _code(worker: Worker) -> list[bytes]:
    """The reconciler's file, with its neighbours if it is part of a package."""
    with suppress(TypeError, OSError):
        file = Path(inspect.getfile(inspect.unwrap(worker.reconcile)))
        files = sorted(file.parent.glob("*.py")) if "." in worker.reconcile.__module__ else [file]
        return [file.read_bytes() for file in files]
    return []


def permissions(declared: Declaration) -> set[Permission]:
    needed = set(declared.permissions)
    for kind in declared.kinds.values() if isinstance(declared, Worker) or declared.writes else ():
        # Views come from the log. These only confirm an absence before a deletion.
        needed |= allow(kind, "get", "list")
    for kind in (declared.owns | declared.writes).values():
        needed |= allow(kind, "create", "patch")
        if declared.deletes or kind.id in declared.owns:
            needed |= allow(kind, "delete")
    for kind in declared.publishes.values() if isinstance(declared, Follower) else ():
        needed |= allow(kind, "create", "patch")
    if declared.secrets:
        needed |= allow(Secret.KIND, "get")
    if isinstance(declared, Worker):
        needed |= allow(EVENT, "create")
        if not declared.read_only:
            needed |= allow(declared.kind, "patch")
            needed |= allow(declared.kind, "patch", subresource="status") if declared.has_status else set()
    return needed
