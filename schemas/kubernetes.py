"""Kubernetes' own kinds, with only the fields that Tidegate reads."""

from msgspec.structs import force_setattr

from tidegate.schemas.kinds import Condition, Conditions, Kind, Model, Resource
from tidegate.schemas.names import NODE_AGENT_LABEL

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

    KIND = Kind("coordination.k8s.io/v1", "Lease", "leases", labels=NODE_AGENT_LABEL)

    spec: LeaseSpec = LeaseSpec()


class Port(Model, frozen=True):
    """Of a Service or an EndpointSlice."""

    name: str = ""
    port: int | None = None
    protocol: str = "TCP"


class ServiceSpec(Model, frozen=True):
    type: str = "ClusterIP"
    ports: tuple[Port, ...] = ()


class Service(Resource, frozen=True):
    KIND = Kind("v1", "Service", "services")

    spec: ServiceSpec = ServiceSpec()


class EndpointConditions(Model, frozen=True):
    ready: bool = True
    serving: bool = True
    terminating: bool = False


class Endpoint(Model, frozen=True):
    addresses: tuple[str, ...]
    conditions: EndpointConditions = EndpointConditions()


class EndpointSlice(Resource, frozen=True):
    KIND = Kind("discovery.k8s.io/v1", "EndpointSlice", "endpointslices")

    address_type: str
    endpoints: tuple[Endpoint, ...] | None = None
    ports: tuple[Port, ...] | None = None


class CRDSpec(Model, frozen=True):
    group: str


class CRDStatus(Conditions, frozen=True):
    # Null in a CRD that has just been created.
    conditions: tuple[Condition, ...] | None = ()  # type: ignore[assignment]

    def __post_init__(self) -> None:
        force_setattr(self, "conditions", self.conditions or ())


class CustomResourceDefinition(Resource, frozen=True):
    KIND = Kind("apiextensions.k8s.io/v1", "CustomResourceDefinition", "customresourcedefinitions", namespaced=False)

    spec: CRDSpec
    status: CRDStatus = CRDStatus()
