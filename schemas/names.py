"""Labels, annotations, conditions and reasons, each spelled once."""

from tidegate.schemas.wire import digest

GROUP = "tidegate.dev"
NODE_LEASE_LABEL = f"{GROUP}/node-agent"


def derived_name(*parts: str) -> str:
    """A valid object name that shows its parts as far as they fit, and that no other parts give."""
    readable = "-".join(parts).lower().replace(".", "-")[:200].rstrip("-")
    return f"{readable}-{digest(parts)[:10]}"


def node_lease(node: str) -> str:
    return derived_name("tidegate", node)


def owner_key(worker: str) -> str:
    """On a child: as a label, its owner's UID; as an annotation, its owner's `namespace/name`."""
    return f"owner.{GROUP}/{worker}"


def owner_index(worker: str) -> str:
    return f"metadata.annotations['{owner_key(worker)}']"


def applied_key(author: str) -> str:
    """An annotation with the digest of what was last applied, which shows when a field is dropped."""
    return f"applied.{GROUP}/{author}"


def field_manager(author: str) -> str:
    """The author is a worker, or one key of a worker."""
    return f"tidegate-{author}"


def finalizer(worker: str) -> str:
    return f"{GROUP}/{worker}"


def failure_condition(worker: str) -> str:
    """Present, and false, while the worker fails on an object."""
    return f"{worker}.{GROUP}/Reconciled"


ACCEPTED = "Accepted"
PROGRAMMED = "Programmed"
READY = "Ready"

# While one of these is false, `tidegate status` lists the key as parked.
PARKING_CONDITIONS = frozenset({ACCEPTED, PROGRAMMED, READY, "ResolvedRefs", "Available"})

KIND_NOT_SYNCED = "KindNotSynced"
UNREADABLE = "Unreadable"
RECONCILE_ERROR = "ReconcileError"
WRITE_FAILED = "WriteFailed"
WRITE_CONFLICT = "WriteConflict"
TIMED_OUT = "TimedOut"
WORKER_DIED = "WorkerDied"

NO_GATEWAY_NODES = "NoGatewayNodes"
CONFLICT = "Conflict"
INVALID_ADDRESS = "InvalidAddress"
GATEWAY_NODES_REGISTERED = "GatewayNodesRegistered"

NOT_ACCEPTED = "NotAccepted"
NO_READY_NODES = "NoReadyNodes"
PENDING = "Pending"
FAILED = "Failed"

NO_AGENT = "NoAgent"
AGENT_LOST = "AgentLost"
NOT_SYNCED = "NotSynced"
KERNEL_UNAVAILABLE = "KernelUnavailable"
REPAIRED = "Repaired"
SESSIONS_DOWN = "SessionsDown"
