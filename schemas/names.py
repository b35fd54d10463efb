"""Labels, annotations, conditions and reasons, each spelled once."""

from tidegate.schemas.wire import digest

GROUP = "tidegate.dev"
CONTROLLER = f"{GROUP}/gateway-controller"
DEFAULT_POOL_NAMESPACE = "tidegate-gateway"
# On a class: the UID and generation of the configuration that it has validated.
PROCESSED = f"{GROUP}/processed-configuration"
# On a Gateway, for people. It is never read back, since a tenant can edit it.
EFFECTIVE_CONFIGURATION = f"{GROUP}/effective-configuration"
GATEWAY_NODE_LABEL = f"{GROUP}/gateway"
NODE_ACCOUNT = "tidegate-node"
IMAGE = "tidegate:0.1.0"
NODE_AGENT_LABEL = f"{GROUP}/node-agent"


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
RESOLVED_REFS = "ResolvedRefs"
CONFLICTED = "Conflicted"
AVAILABLE = "Available"
PROGRESSING = "Progressing"
DEGRADED = "Degraded"

# While one of these is false, `tidegate status` lists the key as parked.
PARKING_CONDITIONS = frozenset({ACCEPTED, PROGRAMMED, READY, RESOLVED_REFS, AVAILABLE})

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

INVALID_PARAMETERS = "InvalidParameters"
LISTENERS_NOT_VALID = "ListenersNotValid"
UNSUPPORTED_ADDRESS = "UnsupportedAddress"
ADDRESS_NOT_ASSIGNED = "AddressNotAssigned"
ADDRESS_NOT_USABLE = "AddressNotUsable"
NO_RESOURCES = "NoResources"
INVALID = "Invalid"
UNSUPPORTED_PROTOCOL = "UnsupportedProtocol"
PORT_UNAVAILABLE = "PortUnavailable"
PROTOCOL_CONFLICT = "ProtocolConflict"
NO_CONFLICTS = "NoConflicts"
INVALID_ROUTE_KINDS = "InvalidRouteKinds"
NO_MATCHING_PARENT = "NoMatchingParent"
NOT_ALLOWED_BY_LISTENERS = "NotAllowedByListeners"
INVALID_KIND = "InvalidKind"
REF_NOT_PERMITTED = "RefNotPermitted"
BACKEND_NOT_FOUND = "BackendNotFound"

# Conditions of our own on a Gateway, present only while true.
ADDRESS_OUTSIDE_POOL = f"{GROUP}/AddressOutsidePool"
ENDPOINTS_LEFT_OUT = f"{GROUP}/EndpointsLeftOut"
CONFIGURATION_HELD = f"{GROUP}/ConfigurationHeld"
POOL_CHANGED = "PoolChanged"
NOT_ALLOWED = "NotAllowed"

# The parts of an installation, as conditions on the GatewayAPI.
CRDS_READY = "CRDsReady"
NAMESPACE_READY = "NamespaceReady"
CLASSES_READY = "ClassesReady"
AGENTS_READY = "NodeAgentsInstalled"
AS_EXPECTED = "AsExpected"
WAITING = "Waiting"
SOURCE_UNREADABLE = "SourceUnreadable"
NOT_OWNED = "NotOwned"
FOREIGN_FINALIZER = "ForeignFinalizer"
WORKER_STOPPED = "WorkerStopped"
NODES_NOT_READY = "NodesNotReady"
