"""What the key-value buckets hold: workers' declarations, leases, and the processes that are alive."""

from typing import Literal

from tidegate.schemas.kinds import Kind, Model, Resource
from tidegate.schemas.wire import Part, Record

Role = Literal["watcher", "router", "worker", "node"]

LEASE_KEYS = "lease."
MEMBER_KEYS = "member."


class IndexSpec(Part, frozen=True):
    kind: str
    expression: str


class Registration(Record, frozen=True, kw_only=True):
    """The version of a worker that gets work."""

    name: str
    # A fingerprint of the declaration and the code.
    version: str
    # Declared by the worker; a pod never takes over from a live one with a higher number.
    release: int
    # The kind whose objects are its keys; empty for a follower, which takes no work.
    kind: str
    kinds: tuple[Kind, ...]
    optional: tuple[str, ...] = ()
    owns: tuple[str, ...] = ()
    writes: tuple[str, ...] = ()
    indexes: tuple[IndexSpec, ...] = ()
    timeout: float = 60
    debounce: float = 0


class Lease(Record, frozen=True, kw_only=True):
    """It holds no time: a lease is judged by when each process saw it renewed."""

    holder: str


class Offer(Part, frozen=True):
    """A worker that a pod runs."""

    worker: str
    version: str
    slots: int


class Member(Record, frozen=True, kw_only=True):
    """A live process's heartbeat."""

    role: Role
    instance: str
    pid: int
    active: bool
    # It has caught up with the log; a standby can then take over at once.
    ready: bool = False
    problem: str = ""
    offers: tuple[Offer, ...] = ()


class WorkerHealth(Model, frozen=True):
    state: Literal["Running", "Waiting", "Error", "Stopped"]
    message: str = ""


class WorkerState(Resource, frozen=True):
    """It exists only in the log, where the watcher keeps one for each worker."""

    KIND = Kind("log.tidegate.dev/v1", "Worker", "workers", namespaced=False)

    spec: WorkerHealth
