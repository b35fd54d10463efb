"""Which listeners are valid, and which routes attach to them."""

from typing import NamedTuple

from tidegate import Reading
from tidegate.schemas import names
from tidegate.schemas.gateway_api import GROUP, GatewayIntent, Listener, ParentRef, Route, RouteKind
from tidegate.schemas.kubernetes import Namespace
from tidegate.schemas.resources.pools import AllowedNamespaces

ROUTE_KINDS = {"TCP": RouteKind("TCPRoute"), "UDP": RouteKind("UDPRoute")}


class Problem(NamedTuple):
    reason: str
    message: str


def admits(allowed: AllowedNamespaces, own: str, other: str, view: Reading) -> bool:
    if allowed.from_ != "Selector":
        return allowed.from_ == "All" or own == other
    namespace = view.get(Namespace, other)
    return bool(allowed.selector and namespace and allowed.selector.matches(namespace.metadata.labels))


def supported_kinds(listener: Listener) -> tuple[RouteKind, ...]:
    kind, asked = ROUTE_KINDS.get(listener.protocol), listener.allowed_routes.kinds
    return (kind,) if kind and (not asked or kind in asked) else ()


def listener_problem(listener: Listener, gateway: GatewayIntent) -> Problem | None:
    if listener.protocol not in ROUTE_KINDS:
        return Problem(names.UNSUPPORTED_PROTOCOL, f"the protocol {listener.protocol} is neither TCP nor UDP")
    if not 0 < listener.port < 65536:
        return Problem(names.PORT_UNAVAILABLE, f"{listener.port} is no port")
    for other in gateway.spec.listeners:
        if other is not listener and (other.protocol, other.port) == (listener.protocol, listener.port):
            return Problem(names.PROTOCOL_CONFLICT, f"listener {other.name} has the same protocol and port")
    return None


def refers_to_gateway(ref: ParentRef) -> bool:
    return (ref.group, ref.kind) == (GROUP, GatewayIntent.KIND.name)


def attach(route: Route, ref: ParentRef, gateway: GatewayIntent, view: Reading) -> list[Listener] | Problem:
    """The listeners that one of a route's parentRefs attaches it to, or why there are none."""
    named = [
        listener
        for listener in gateway.spec.listeners
        if ref.section_name in (None, listener.name) and ref.port in (None, listener.port)
    ]
    if not named:
        wanted = [f"the name {ref.section_name}"] * bool(ref.section_name) + [f"port {ref.port}"] * bool(ref.port)
        message = f"Gateway {gateway.key} has no listener with {' and '.join(wanted) or 'any name'}"
        return Problem(names.NO_MATCHING_PARENT, message)
    kind = RouteKind(route.KIND.name)
    fitting = [listener for listener in named if kind in supported_kinds(listener)]
    allowed = [
        each for each in fitting if admits(each.allowed_routes.namespaces, gateway.namespace, route.namespace, view)
    ]
    if not allowed:
        what = f"routes from namespace {route.namespace}" if fitting else f"a {kind.kind}"
        message = f"listener {(fitting or named)[0].name} of Gateway {gateway.key} does not allow {what}"
        return Problem(names.NOT_ALLOWED_BY_LISTENERS, message)
    return allowed
