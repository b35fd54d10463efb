"""The routes' reconcilers. They only report: a route's traffic is its Gateway's doing."""

from typing import Any

import tidegate
from tidegate import Condition
from tidegate.schemas import names
from tidegate.schemas.gateway_api import (
    GatewayClassIntent,
    GatewayIntent,
    ParentRef,
    ReferenceGrant,
    Route,
    TCPRoute,
    UDPRoute,
)
from tidegate.schemas.kubernetes import Namespace, Service
from tidegate.workers.gateway.addressing import CLAIMS
from tidegate.workers.gateway.attachment import Problem, attach, refers_to_gateway
from tidegate.workers.gateway.backends import service_port


def report(route: Route, ctx: tidegate.Context) -> None:
    entries = [entry for ref in dict.fromkeys(route.spec.parent_refs) if (entry := _entry(route, ref, ctx))]
    ctx.entries("parents", entries, identity=["parentRef"], ours={"controllerName": names.CONTROLLER})


def _entry(route: Route, ref: ParentRef, ctx: tidegate.Context) -> dict[str, Any] | None:
    gateway = ctx.get(GatewayIntent, ref.name, ref.namespace or route.namespace) if refers_to_gateway(ref) else None
    if gateway is None or not _is_ours(gateway, ctx):
        return None
    attached = attach(route, ref, gateway, ctx)
    ports = (service_port(route, backend, ctx) for backend in route.backend_refs)
    unresolved = [port for port in ports if isinstance(port, Problem)]
    accepted = Condition(names.ACCEPTED, "True", names.ACCEPTED)
    if isinstance(attached, Problem):
        accepted = Condition(names.ACCEPTED, "False", *attached)
    resolved = Condition(names.RESOLVED_REFS, "True", names.RESOLVED_REFS)
    if unresolved:
        message = "; ".join(dict.fromkeys(problem.message for problem in unresolved))
        resolved = Condition(names.RESOLVED_REFS, "False", unresolved[0].reason, message)
    return {"parentRef": ref, "controllerName": names.CONTROLLER, "conditions": [accepted, resolved]}


def _is_ours(gateway: GatewayIntent, ctx: tidegate.Context) -> bool:
    """A Gateway that is serving stays ours while its class is being replaced."""
    if gateway_class := ctx.get(GatewayClassIntent, gateway.spec.gateway_class_name):
        return gateway_class.spec.controller_name == names.CONTROLLER
    return ctx.exists(CLAIMS, gateway.namespace, gateway.name)


def _worker(kind: type[Route]) -> tidegate.Worker:
    return tidegate.worker(
        kind,
        name=kind.KIND.plural,
        reads=[Service, Namespace],
        optional=[kind, GatewayIntent, GatewayClassIntent, ReferenceGrant],
        indexes=[CLAIMS],
    )(report)


tcproutes = _worker(TCPRoute)
udproutes = _worker(UDPRoute)
