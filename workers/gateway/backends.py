"""From a route's backendRefs to a rule's weighted backends."""

import math
from collections import Counter
from collections.abc import Sequence
from fractions import Fraction
from typing import NamedTuple

from tidegate import Index, Reading, Unreadable
from tidegate.schemas import names
from tidegate.schemas.addresses import address_set, canonical, defect, family
from tidegate.schemas.gateway_api import GROUP, BackendRef, GrantFrom, ReferenceGrant, Route
from tidegate.schemas.kubernetes import EndpointSlice, Port, Service
from tidegate.schemas.resources.fields import HEAVIEST
from tidegate.schemas.resources.rules import MOST_BACKENDS, Backend
from tidegate.workers.gateway.attachment import Problem

SLICES = Index(EndpointSlice, "metadata.namespace", "metadata.labels['kubernetes.io/service-name']")

Destination = tuple[str, int]


class Targets(NamedTuple):
    backends: tuple[Backend, ...] = ()
    # The weight to refuse, for each address family.
    refused: dict[int, int] = {}
    left_out: tuple[str, ...] = ()


def service_port(route: Route, ref: BackendRef, view: Reading) -> Port | Problem:
    namespace, protocol = ref.namespace or route.namespace, route.KIND.name.removesuffix("Route")
    label = f"Service {namespace}/{ref.name}"
    if (ref.group, ref.kind) != ("", Service.KIND.name):
        return Problem(
            names.INVALID_KIND, f"backend {ref.name} has group {ref.group!r} and kind {ref.kind!r}, not Service"
        )
    # Before the Service is looked up, so that a tenant does not learn what another namespace holds.
    if namespace != route.namespace and not _is_granted(route, namespace, ref.name, view):
        message = f"no ReferenceGrant in {namespace} lets a {route.KIND.name} in {route.namespace} refer to {label}"
        return Problem(names.REF_NOT_PERMITTED, message)
    service = view.get(Service, ref.name, namespace)
    if service is None:
        return Problem(names.BACKEND_NOT_FOUND, f"{label} was not found")
    if service.spec.type == "ExternalName":
        return Problem(names.INVALID_KIND, f"{label} is an ExternalName Service, which has no endpoints")
    ports = [port for port in service.spec.ports if port.port == ref.port]
    if not ports:
        missing = f"{label} has no port {ref.port}" if ref.port else f"the reference to {label} has no port"
        return Problem(names.BACKEND_NOT_FOUND, missing)
    wrong = Problem(names.UNSUPPORTED_PROTOCOL, f"port {ref.port} of {label} is {ports[0].protocol}, not {protocol}")
    return next((port for port in ports if port.protocol == protocol), wrong)


def _is_granted(route: Route, namespace: str, service: str, view: Reading) -> bool:
    try:
        grants = view.list(ReferenceGrant, namespace)
    except Unreadable as error:
        grants = error.readable
    origin = GrantFrom(route.KIND.name, route.namespace, GROUP)
    return any(
        (to.group, to.kind) == ("", Service.KIND.name) and to.name in (None, service)
        for grant in grants
        if origin in grant.spec.from_
        for to in grant.spec.to
    )


def _endpoints(namespace: str, service: str, port: Port, view: Reading) -> tuple[set[Destination], set[Destination]]:
    """Those that are ready, and those that are terminating but still serving."""
    ready, draining = set(), set()
    for found in view.lookup(SLICES, namespace, service):
        numbers = [each.port for each in found.ports or () if (each.name, each.protocol) == (port.name, port.protocol)]
        if found.address_type == "FQDN" or not numbers or not numbers[0]:
            continue
        for endpoint in found.endpoints or ():
            # An endpoint's addresses are interchangeable.
            destination, state = (canonical(endpoint.addresses[0]), numbers[0]), endpoint.conditions
            if state.ready:
                ready.add(destination)
            elif state.serving and state.terminating:
                draining.add(destination)
    return ready, draining


def targets(route: Route, families: Sequence[int], ranges: tuple[str, ...], view: Reading) -> Targets:
    """Each reference's weight is split over its endpoints. One with none has its share refused, not spread."""
    shares: Counter[Destination] = Counter()
    refused = dict.fromkeys(families, 0)
    groups: list[tuple[int, list[Destination]]] = []
    left_out: set[str] = set()
    allowed = address_set(ranges)
    for ref in route.backend_refs:
        if ref.weight <= 0:
            continue
        port = service_port(route, ref, view)
        tiers = () if isinstance(port, Problem) else _endpoints(ref.namespace or route.namespace, ref.name, port, view)
        barred = {
            address for tier in tiers for address, _ in tier if defect(address) or (ranges and address not in allowed)
        }
        left_out |= {address for address in barred if family(address) in families}
        for version in families:
            usable = (
                sorted(each for each in tier if family(each[0]) == version and each[0] not in barred) for tier in tiers
            )
            if chosen := next(filter(None, usable), None):
                groups.append((ref.weight, chosen))
            else:
                refused[version] += ref.weight

    # The small groups go first, and leave the room that they do not need to the large ones.
    room = MOST_BACKENDS
    for number, (_, chosen) in enumerate(sorted(groups, key=lambda group: len(group[1]))):
        most = room // (len(groups) - number)
        left_out.update(address for address, _ in chosen[most:])
        del chosen[most:]
        room -= len(chosen)
    if not groups:
        return Targets(left_out=tuple(sorted(left_out)))
    scale = math.lcm(*(len(chosen) for _, chosen in groups))
    for weight, chosen in groups:
        shares.update(dict.fromkeys(chosen, weight * scale // len(chosen)))
    refusals = {version: weight * scale for version, weight in refused.items()}
    exact = {*shares.values(), *refusals.values()}
    unit = max(Fraction(math.gcd(*exact)), Fraction(max(exact), HEAVIEST))
    whole = {share: max(round(share / unit), 1) if share else 0 for share in exact}
    return Targets(
        tuple(Backend(address, port, whole[share]) for (address, port), share in sorted(shares.items())),
        {version: whole[share] for version, share in refusals.items()},
        tuple(sorted(left_out)),
    )
