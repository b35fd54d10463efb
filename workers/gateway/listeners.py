"""Each listener's NetworkRule and status."""

from typing import NamedTuple

from tidegate import Condition, Index, Metadata, Reading, Unreadable
from tidegate.schemas import names
from tidegate.schemas.addresses import family
from tidegate.schemas.gateway_api import Gateway, Listener, ListenerStatus, Route, TCPRouteIntent, UDPRouteIntent
from tidegate.schemas.resources import NetworkRule
from tidegate.schemas.resources.rules import NetworkRuleSpec
from tidegate.workers.gateway import backends
from tidegate.workers.gateway.attachment import Problem, attach, listener_problem, refers_to_gateway, supported_kinds
from tidegate.workers.gateway.gate import Effective
from tidegate.workers.gateway.merge import for_listener
from tidegate.workers.gateway.parameters import is_reserved

_PARENT = ("spec.parentRefs[].namespace=@namespace", "spec.parentRefs[].name")
ROUTES: tuple[Index[Route], ...] = (Index(TCPRouteIntent, *_PARENT), Index(UDPRouteIntent, *_PARENT))
ON_ITS_WAY = Problem(names.PENDING, "waiting for the gateway nodes to apply its rules")


class Placement(NamedTuple):
    """Where and how a Gateway is served."""

    namespace: str
    addresses: tuple[str, ...]
    effective: Effective


def attached_routes(gateway: Gateway, view: Reading) -> dict[str, list[Route]]:
    """By listener name, the oldest first."""
    routes: list[Route] = []
    for index in ROUTES:
        try:
            routes += view.lookup(index, gateway.namespace, gateway.name)
        except Unreadable as error:
            routes += error.readable
    attached: dict[str, dict[str, Route]] = {listener.name: {} for listener in gateway.spec.listeners}
    for route in sorted(routes, key=lambda route: route.seniority):
        for ref in route.spec.parent_refs:
            if refers_to_gateway(ref) and (ref.namespace or route.namespace, ref.name) == (
                gateway.namespace,
                gateway.name,
            ):
                listeners = attach(route, ref, gateway, view)
                for listener in () if isinstance(listeners, Problem) else listeners:
                    attached[listener.name][route.key] = route
    return {name: list(found.values()) for name, found in attached.items()}


def build_rule(
    gateway: Gateway, listener: Listener, routes: list[Route], placement: Placement, view: Reading
) -> tuple[NetworkRule, tuple[str, ...]]:
    """The rule, and the endpoints that were left out of it."""
    configuration, infrastructure = placement.effective.configuration, gateway.spec.infrastructure
    families = sorted({family(address) for address in placement.addresses})
    targets = backends.Targets()
    if routes:
        targets = backends.targets(routes[0], families, placement.effective.backend_ranges, view)
    refused = [targets.refused.get(version, 0) for version in families]
    settings = for_listener(configuration, f"{listener.protocol}:{listener.port}")
    metadata = Metadata(
        # Not after the listener's name, so that renaming a listener keeps its rule.
        names.derived_name(gateway.namespace, gateway.name, listener.protocol, str(listener.port)),
        placement.namespace,
        labels=_unreserved(infrastructure.labels) | configuration.tags,
        annotations=_unreserved(infrastructure.annotations),
    )
    spec = NetworkRuleSpec(
        vip_addresses=placement.addresses,
        protocol="tcp" if listener.protocol == "TCP" else "udp",
        port=listener.port,
        backends=targets.backends,
        source_ranges=settings.source_ranges,
        session_affinity=settings.switches["sessionAffinity"],
        preserve_client_ip=settings.switches["preserveClientIP"],
        enable_icmp=bool(configuration.enable_icmp),
        refused_weight=refused[0],
        refused_weight_ipv6=refused[-1] if refused[-1] != refused[0] else None,
    )
    return NetworkRule(metadata, spec), targets.left_out


def _unreserved(pairs: dict[str, str]) -> dict[str, str]:
    return {key: value for key, value in pairs.items() if not is_reserved(key)}


def unprogrammed(gateway: Gateway, listener: Listener, desired: NetworkRule, view: Reading) -> Problem | None:
    """Why the listener's rule is not in the nodes' kernels, if it is not."""
    rule = view.get(NetworkRule, desired.name, desired.namespace)
    label = f"NetworkRule {desired.key}"
    if rule is None or rule.deleting:
        return ON_ITS_WAY
    for type in (names.ACCEPTED, names.PROGRAMMED):
        condition = rule.status.condition(type)
        if condition and condition.status == "False" and condition.reason != names.PENDING:
            no_nodes = condition.reason in (names.NO_GATEWAY_NODES, names.NO_READY_NODES)
            return Problem(names.NO_RESOURCES if no_nodes else names.INVALID, f"{label}: {condition.message}")
    if rule.spec == desired.spec and rule.status.is_true(names.PROGRAMMED, rule.metadata.generation):
        return None
    # New endpoints on their way to the nodes do not make a serving listener flap.
    was_current = was_programmed(gateway, listener, gateway.metadata.generation)
    same_addresses = {address.value for address in gateway.status.addresses} == set(desired.spec.vip_addresses)
    return None if was_current and same_addresses else ON_ITS_WAY


def was_programmed(gateway: Gateway, listener: Listener, generation: int | None = None) -> bool:
    before = (status for status in gateway.status.listeners if status.name == listener.name)
    return any(status.is_true(names.PROGRAMMED, generation) for status in before)


def status(gateway: Gateway, listener: Listener, routes: int, waiting: Problem | None) -> ListenerStatus:
    kinds, invalid = supported_kinds(listener), listener_problem(listener, gateway)
    wrong_kinds = [kind.kind for kind in listener.allowed_routes.kinds if kind not in kinds]
    unresolved = None
    if wrong_kinds:
        unresolved = Problem(
            names.INVALID_ROUTE_KINDS, f"a {listener.protocol} listener cannot have {', '.join(wrong_kinds)}"
        )
    if invalid:
        waiting = Problem(names.INVALID, invalid.message)
    elif waiting and waiting.reason != names.INVALID:
        # A listener has no other reasons.
        waiting = Problem(names.PENDING, waiting.message)
    conflicted = Condition(names.CONFLICTED, "False", names.NO_CONFLICTS)
    if invalid and invalid.reason == names.PROTOCOL_CONFLICT:
        conflicted = Condition(names.CONFLICTED, "True", *invalid)
    problems = {names.ACCEPTED: invalid, names.RESOLVED_REFS: unresolved, names.PROGRAMMED: waiting}
    conditions = [
        Condition(type, "False", *problem) if problem else Condition(type, "True", type)
        for type, problem in problems.items()
    ]
    return ListenerStatus((*conditions, conflicted), listener.name, routes, kinds)
