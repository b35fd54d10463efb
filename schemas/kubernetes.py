"""Kubernetes' own kinds, with only the fields that Tidegate reads."""

from tidegate.schemas.kinds import Kind, Model, Resource
from tidegate.schemas.names import NODE_LEASE_LABEL

EVENT = Kind("v1", "Event", "events")


class Node(Resource, frozen=True):
    KIND = Kind("v1", "Node", "nodes", namespaced=False)


class Namespace(Resource, frozen=True):
    KIND = Kind("v1", "Namespace", "namespaces", namespaced=False)


class ConfigMap(Resource, frozen=True):
    KIND = Kind("v1", "ConfigMap", "configmaps")

    data: dict[str, str] = {}


class Secret(Resource, frozen=True):
    """In a view, `data` has its keys but empty values. `ctx.secret` fetches those."""

    KIND = Kind("v1", "Secret", "secrets")

    data: dict[str, bytes] = {}
    type: str | None = None


class LeaseSpec(Model, frozen=True):
    holder_identity: str = ""
    lease_duration_seconds: int = 0
    renew_time: str = ""


class NodeLease(Resource, frozen=True):
    """A node agent's heartbeat. The selector keeps every kubelet's out of the log."""

    KIND = Kind("coordination.k8s.io/v1", "Lease", "leases", labels=NODE_LEASE_LABEL)

    spec: LeaseSpec = LeaseSpec()
