"""Gateway API v1.6, as far as Tidegate reads it. The defaults are here too, since a CRD may not fill them in."""

from collections.abc import Mapping
from typing import Any, get_args

from msgspec import field

from tidegate.schemas.kinds import Conditions, Kind, Model, Resource
from tidegate.schemas.resources.fields import LabelSelector, Operator, Requirement
from tidegate.schemas.resources.pools import AllowedNamespaces

GROUP = "gateway.networking.k8s.io"
VERSION = "v1.6.1"
BUNDLE_VERSION = f"{GROUP}/bundle-version"
CHANNEL = f"{GROUP}/channel"
GATEWAY_EXISTS = f"gateway-exists-finalizer.{GROUP}"
IP_ADDRESS = "IPAddress"


class ParametersRef(Model, frozen=True):
    group: str = ""
    kind: str = ""
    name: str = ""
    namespace: str | None = None


class GatewayClassSpec(Model, frozen=True):
    controller_name: str
    parameters_ref: ParametersRef | None = None


class GatewayClassIntent(Resource, frozen=True):
    KIND = Kind(f"{GROUP}/v1", "GatewayClass", "gatewayclasses", namespaced=False)

    spec: GatewayClassSpec


class GatewayClass(GatewayClassIntent, frozen=True):
    SHORT_NAMES = ("gc",)

    status: Conditions = Conditions()


class GatewayAddress(Model, frozen=True):
    type: str = IP_ADDRESS
    value: str = ""


class RouteKind(Model, frozen=True):
    kind: str
    group: str = GROUP


class UncheckedRequirement(Requirement, frozen=True):
    """The CRD admits any operator. An unknown one matches nothing, and must not make the Gateway unreadable."""

    operator: str  # type: ignore[assignment]

    def matches(self, labels: Mapping[str, str]) -> bool:
        return self.operator in get_args(Operator) and super().matches(labels)


class UncheckedSelector(LabelSelector, frozen=True):
    match_expressions: tuple[UncheckedRequirement, ...] = ()


class RouteNamespaces(AllowedNamespaces, frozen=True):
    selector: UncheckedSelector | None = None


class AllowedRoutes(Model, frozen=True):
    namespaces: RouteNamespaces = RouteNamespaces()
    kinds: tuple[RouteKind, ...] = ()


class Listener(Model, frozen=True):
    name: str
    port: int
    protocol: str
    allowed_routes: AllowedRoutes = AllowedRoutes()


class Infrastructure(Model, frozen=True):
    labels: dict[str, str] = {}
    annotations: dict[str, str] = {}
    parameters_ref: ParametersRef | None = None


class GatewaySpec(Model, frozen=True):
    gateway_class_name: str
    listeners: tuple[Listener, ...] = ()
    addresses: tuple[GatewayAddress, ...] = ()
    infrastructure: Infrastructure = Infrastructure()


class ListenerStatus(Conditions, frozen=True):
    name: str = ""
    attached_routes: int = 0
    supported_kinds: tuple[RouteKind, ...] = ()


class GatewayStatus(Conditions, frozen=True):
    addresses: tuple[GatewayAddress, ...] = ()
    listeners: tuple[ListenerStatus, ...] = ()


class GatewayIntent(Resource, frozen=True):
    KIND = Kind(f"{GROUP}/v1", "Gateway", "gateways")

    spec: GatewaySpec


class Gateway(GatewayIntent, frozen=True):
    SHORT_NAMES = ("gtw",)

    status: GatewayStatus = GatewayStatus()


class ParentRef(Model, frozen=True):
    name: str
    group: str = GROUP
    kind: str = "Gateway"
    namespace: str | None = None
    section_name: str | None = None
    port: int | None = None


class BackendRef(Model, frozen=True):
    name: str
    group: str = ""
    kind: str = "Service"
    namespace: str | None = None
    port: int | None = None
    weight: int = 1


class RouteRule(Model, frozen=True):
    backend_refs: tuple[BackendRef, ...] = ()


class RouteSpec(Model, frozen=True):
    parent_refs: tuple[ParentRef, ...] = ()
    rules: tuple[RouteRule, ...] = ()


class Route(Resource, frozen=True):
    spec: RouteSpec = RouteSpec()

    @property
    def backend_refs(self) -> list[BackendRef]:
        return [ref for rule in self.spec.rules for ref in rule.backend_refs]


class TCPRouteIntent(Route, frozen=True):
    KIND = Kind(f"{GROUP}/v1", "TCPRoute", "tcproutes")


class UDPRouteIntent(Route, frozen=True):
    KIND = Kind(f"{GROUP}/v1", "UDPRoute", "udproutes")


class TCPRoute(TCPRouteIntent, frozen=True):
    status: dict[str, Any] = {}


class UDPRoute(UDPRouteIntent, frozen=True):
    status: dict[str, Any] = {}


class GrantFrom(Model, frozen=True):
    kind: str
    namespace: str
    group: str = ""


class GrantTo(Model, frozen=True):
    kind: str
    group: str = ""
    name: str | None = None


class ReferenceGrantSpec(Model, frozen=True):
    from_: tuple[GrantFrom, ...] = field(default=(), name="from")
    to: tuple[GrantTo, ...] = ()


class ReferenceGrant(Resource, frozen=True):
    KIND = Kind(f"{GROUP}/v1", "ReferenceGrant", "referencegrants")

    spec: ReferenceGrantSpec = ReferenceGrantSpec()


KINDS: tuple[type[Resource], ...] = (GatewayClass, Gateway, TCPRoute, UDPRoute, ReferenceGrant)
