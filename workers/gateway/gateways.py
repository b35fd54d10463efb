"""The Gateway's reconciler: pass the gate, hold addresses, keep a rule for each listener, and report."""

from msgspec.structs import replace

import tidegate
from tidegate.schemas import names
from tidegate.schemas.addresses import address_set, family
from tidegate.schemas.gateway_api import IP_ADDRESS, KINDS, Gateway, GatewayAddress, GatewayClass
from tidegate.schemas.kubernetes import Namespace, Service
from tidegate.schemas.resources import AddressClaim, AddressPoolIntent, LoadBalancerConfiguration, NetworkRule
from tidegate.schemas.resources.pools import AddressClaimSpec, Reference
from tidegate.workers.gateway import addressing, backends, listeners
from tidegate.workers.gateway.attachment import Problem, admits, listener_problem
from tidegate.workers.gateway.gate import Effective, Gate, last_effective, pass_gate

# Each Accepted message of ours starts with this, which tells our status from another controller's.
_SIGNATURE = "Tidegate "
_MOST_ANNOTATION_BYTES = 256 << 10
_CLAIMING = Problem(names.PENDING, "claiming an address")
_CLASS_PATIENCE_SECONDS = 2
_NOTES = (names.ADDRESS_OUTSIDE_POOL, names.ENDPOINTS_LEFT_OUT, names.CONFIGURATION_HELD)


@tidegate.worker(
    Gateway,
    reads=[LoadBalancerConfiguration, AddressPoolIntent, Service, Namespace],
    optional=KINDS,
    indexes=[*addressing.INDEXES, *listeners.ROUTES, backends.SLICES],
    owns=[NetworkRule, AddressClaim],
    settings={"default_pool_namespace": names.DEFAULT_POOL_NAMESPACE},
)
def gateways(gateway: Gateway, ctx: tidegate.Context) -> None:
    if gateway.deleting:
        return
    gateway_class = ctx.get(GatewayClass, gateway.spec.gateway_class_name)
    claims = addressing.claims_of(gateway, ctx)
    last = last_effective(claims)
    if gateway_class:
        ours = gateway_class.spec.controller_name == names.CONTROLLER
    else:
        ours = last is not None and last.gateway_class == gateway.spec.gateway_class_name
    if not ours:
        _let_go(gateway, ctx)
        return

    for note in _NOTES:
        ctx.remove_condition(note)
    gate = pass_gate(gateway, gateway_class, last, ctx.setting("default_pool_namespace"), ctx)
    if gateway_class and gate.brief and not gate.effective and _wait_for_new_class(gateway_class, ctx):
        return
    accepted, refusal = _acceptance(gateway, gate)

    placement = shortfall = None
    if not accepted:
        shortfall = Problem(names.PENDING if accepted is None else names.INVALID, "the Gateway is not accepted")
    if gate.effective and (accepted or claims):
        placement, problem = _hold_addresses(gateway, gate.effective, claims, bool(accepted), ctx)
        if problem == _CLAIMING and not placement and not gateway.status.addresses:
            # The claim's arrival wakes it, and then there is something to say.
            return
        shortfall = shortfall or problem
        _show(gateway, gate.effective, ctx)
        if gate.problem and not gate.brief:
            ctx.condition(
                names.CONFIGURATION_HELD, True, gate.problem.reason, f"it keeps its last one: {gate.problem.message}"
            )
    else:
        ctx.annotate(names.EFFECTIVE_CONFIGURATION, None)
    ctx.condition(names.ACCEPTED, accepted, refusal.reason, _SIGNATURE + refusal.message)
    ctx.status(addresses=[GatewayAddress(value=address) for address in placement.addresses] if placement else None)

    waiting = _serve_listeners(gateway, placement, shortfall, ctx)
    if problem := shortfall or waiting:
        ctx.condition(names.PROGRAMMED, False, *problem)
    else:
        ctx.condition(names.PROGRAMMED, True, names.PROGRAMMED, "the gateway nodes forward its listeners")


def _wait_for_new_class(gateway_class: GatewayClass, ctx: tidegate.Context) -> bool:
    """The API server validates all listeners against each other at every write, so a moment's wait is not worth one."""
    left = ctx.arrival(gateway_class)[1] + _CLASS_PATIENCE_SECONDS - ctx.now.timestamp()
    if left > 0:
        ctx.requeue(round(left, 3) + 0.01)
    return left > 0


def _show(gateway: Gateway, effective: Effective, ctx: tidegate.Context) -> None:
    """A write that the API server refused would hold up the rules too, so one that does not fit is left out."""
    text = effective.describe()
    annotations = gateway.metadata.annotations | {names.EFFECTIVE_CONFIGURATION: text}
    size = sum(len(f"{key}{value}".encode()) for key, value in annotations.items())
    ctx.annotate(names.EFFECTIVE_CONFIGURATION, text if size <= _MOST_ANNOTATION_BYTES else None)


def _let_go(gateway: Gateway, ctx: tidegate.Context) -> None:
    """Its rules and claims are pruned. One that was never ours is not touched."""
    if names.EFFECTIVE_CONFIGURATION in gateway.metadata.annotations:
        ctx.annotate(names.EFFECTIVE_CONFIGURATION, None)
    for note in _NOTES:
        ctx.remove_condition(note)
    # Unless its new controller has been quicker, the status is still ours.
    accepted = gateway.status.condition(names.ACCEPTED)
    if accepted and accepted.message.startswith(_SIGNATURE):
        ctx.status(addresses=None, listeners=None)
        for type in (names.ACCEPTED, names.PROGRAMMED):
            ctx.condition(type, None, names.PENDING, "waiting for the controller of its class")


def _acceptance(gateway: Gateway, gate: Gate) -> tuple[bool | None, Problem]:
    """The status of Accepted, with its reason and the rest of its message."""

    def refused(reason: str, why: str) -> tuple[bool, Problem]:
        return False, Problem(reason, f"refuses this Gateway: {why}")

    if gate.problem and gate.problem.reason == names.INVALID_PARAMETERS:
        return refused(*gate.problem)
    if gate.problem and not gate.effective:
        return None, Problem(gate.problem.reason, f"is waiting: {gate.problem.message}")
    for address in gateway.spec.addresses:
        if address.type != IP_ADDRESS:
            return refused(names.UNSUPPORTED_ADDRESS, f"the address type {address.type} is not {IP_ADDRESS}")
    all_listeners = gateway.spec.listeners
    invalid = [
        f"listener {each.name}: {problem.message}"
        for each in all_listeners
        if (problem := listener_problem(each, gateway))
    ]
    if len(invalid) == len(all_listeners):
        return refused(names.LISTENERS_NOT_VALID, "; ".join(invalid) or "it has no listener")
    if invalid:
        return True, Problem(names.LISTENERS_NOT_VALID, f"serves this Gateway, except {'; '.join(invalid)}")
    return True, Problem(names.ACCEPTED, "serves this Gateway")


def _hold_addresses(
    gateway: Gateway, effective: Effective, claims: list[AddressClaim], accepted: bool, ctx: tidegate.Context
) -> tuple[listeners.Placement | None, Problem | None]:
    wanted_pool = effective.configuration.address_pool
    assert wanted_pool is not None
    # A Gateway that an edit has made invalid keeps what it has, and gets nothing new.
    result = addressing.assign(gateway, effective, claims, ctx) if accepted else addressing.keep(claims)
    complete = accepted and not (result.problem or result.new)
    where = result.held[0].spec.pool if result.held and not complete else wanted_pool
    pool = ctx.get(AddressPoolIntent, where.name, where.namespace)
    if pool:
        effective = replace(effective, backend_ranges=pool.spec.backend_ranges)

    def claim(address: str, source: Reference) -> AddressClaim:
        spec = AddressClaimSpec(address, source, Reference(gateway.namespace, gateway.name), effective.encode())
        return AddressClaim(tidegate.Metadata(addressing.claim_name(address)), spec)

    for address in result.new:
        ctx.claim(claim(address, wanted_pool))
    for held in result.held:
        desired = claim(held.spec.address, where)
        # As a child it would be written once more, and that wakes every Gateway that waits for an address.
        (ctx.claim if held.spec == desired.spec else ctx.child)(desired)
    for reserved in result.reserved:
        ctx.child(claim(reserved.spec.address, reserved.spec.pool))

    # One whose claim was deleted stays served, since no rule is written unless the new claim goes through.
    regained = {each.value for each in gateway.status.addresses if each.value in result.new and where == wanted_pool}
    served = regained.union(held.spec.address for held in result.held)
    addresses = tuple(sorted(served, key=lambda each: (family(each), each)))
    admitted = pool and admits(pool.spec.allowed_namespaces, pool.namespace, gateway.namespace, ctx)
    if outside := [each for each in addresses if not (pool and admitted and each in address_set(pool.spec.addresses))]:
        message = f"AddressPool {where.key} no longer offers {', '.join(outside)} to this Gateway, which keeps it"
        ctx.condition(names.ADDRESS_OUTSIDE_POOL, True, names.POOL_CHANGED, message)
    problem = result.problem or (_CLAIMING if set(result.new) - regained else None)
    return (listeners.Placement(where.namespace, addresses, effective) if addresses else None), problem


def _serve_listeners(
    gateway: Gateway, placement: listeners.Placement | None, shortfall: Problem | None, ctx: tidegate.Context
) -> Problem | None:
    """Returns why some valid listener is not programmed."""
    routes = listeners.attached_routes(gateway, ctx)
    problems: dict[str, Problem | None] = {}
    left_out: set[str] = set()
    for listener in gateway.spec.listeners:
        if placement and not listener_problem(listener, gateway):
            rule, barred = listeners.build_rule(gateway, listener, routes[listener.name], placement, ctx)
            ctx.child(rule)
            left_out.update(barred)
            problems[listener.name] = listeners.unprogrammed(gateway, listener, rule, ctx)
    statuses = []
    for listener in gateway.spec.listeners:
        problem = problems.get(listener.name, shortfall)
        # New listeners are reported together, or each rule's arrival would cost a write of the whole status.
        if (
            not problem
            and listeners.ON_ITS_WAY in problems.values()
            and not listeners.was_programmed(gateway, listener)
        ):
            problem = listeners.ON_ITS_WAY
        statuses.append(listeners.status(gateway, listener, len(routes[listener.name]), problem))
    ctx.entries("listeners", statuses, identity=["name"])
    if left_out:
        message = f"endpoints outside backendRanges, unusable or too many: {len(left_out)}, such as {min(left_out)}"
        ctx.condition(names.ENDPOINTS_LEFT_OUT, True, names.NOT_ALLOWED, message)
    return next(filter(None, problems.values()), None)
