"""Which addresses a Gateway holds. It takes one by creating a claim named after it, so the API server decides races."""

import ipaddress
from collections.abc import Iterator
from dataclasses import dataclass, field, replace

from tidegate import Index, Reading
from tidegate.schemas import names
from tidegate.schemas.addresses import AddressSet, address_set, canonical, defect, family
from tidegate.schemas.gateway_api import Gateway
from tidegate.schemas.resources import AddressClaim, AddressPoolIntent, NetworkRuleIntent
from tidegate.schemas.resources.pools import Reference
from tidegate.schemas.resources.rules import MOST_VIPS
from tidegate.schemas.wire import digest
from tidegate.workers.gateway.attachment import Problem, admits
from tidegate.workers.gateway.gate import Effective
from tidegate.workers.gateway.merge import DEFAULT
from tidegate.workers.rules.acceptance import NODE_ADDRESSES

CLAIMS = Index(AddressClaim, "spec.gateway.namespace", "spec.gateway.name")
RULES_ON_VIP = Index(NetworkRuleIntent, "spec.vipAddresses[]|ip")
INDEXES = (CLAIMS, RULES_ON_VIP, NODE_ADDRESSES)

_FAMILIES = {"ipv4": [4], "ipv6": [6], "dualstack": [4, 6]}
_MOST_PROBES = 1 << 17


@dataclass
class Addressing:
    # The claims to keep and serve. They are all of one pool.
    held: list[AddressClaim] = field(default_factory=list)
    # Addresses to claim. They are served once their claims are seen.
    new: list[str] = field(default_factory=list)
    # Claims that wait for the rest of a new set of addresses.
    reserved: list[AddressClaim] = field(default_factory=list)
    problem: Problem | None = None


def claim_name(address: str) -> str:
    return ipaddress.ip_address(address).exploded.replace(":", "-")


def claims_of(gateway: Gateway, view: Reading) -> list[AddressClaim]:
    """Those in use first, then the oldest."""
    serving = {address.value for address in gateway.status.addresses}
    claims = view.lookup(CLAIMS, gateway.namespace, gateway.name)
    return sorted(claims, key=lambda claim: (claim.spec.address not in serving, claim.seniority))


def assign(gateway: Gateway, effective: Effective, claims: list[AddressClaim], view: Reading) -> Addressing:
    """An address that is held is given up only when the Gateway asks for others, and has them."""
    configuration = effective.configuration
    assert configuration.address_pool and configuration.ip_address_type
    pool, result = configuration.address_pool, Addressing()
    allocator = _Allocator(gateway, pool, view)
    spare = [claim for claim in claims if claim.spec.pool == pool or allocator.offers(claim.spec.address)]

    static = list(dict.fromkeys(canonical(address.value) for address in gateway.spec.addresses if address.value))
    families = _FAMILIES[configuration.ip_address_type]
    if effective.origins["ipAddressType"] != DEFAULT:
        for address in (address for address in static if family(address) not in families):
            message = f"{address} is not of the configured ipAddressType, {configuration.ip_address_type}"
            return replace(keep(claims), problem=Problem(names.ADDRESS_NOT_USABLE, message))
    blanks = sum(not address.value for address in gateway.spec.addresses)
    if gateway.spec.addresses:
        # An entry with no value is for a family that is still lacking, if there is one.
        ordered = sorted(families, key=lambda version: any(family(address) == version for address in static))
        families = [ordered[number % len(ordered)] for number in range(blanks)]
    if len(static) + len(families) > MOST_VIPS:
        message = f"a Gateway can have at most {MOST_VIPS} addresses"
        return replace(keep(claims), problem=Problem(names.ADDRESS_NOT_USABLE, message))

    wishes: list[str | int] = [*static, *families]
    for wish in wishes:
        if claim := next((claim for claim in spare if wish in (claim.spec.address, family(claim.spec.address))), None):
            spare.remove(claim)
            result.held.append(claim)
            continue
        found = allocator.take(wish) if isinstance(wish, str) else allocator.find(wish)
        if isinstance(found, Problem):
            result.problem = result.problem or found
        else:
            result.new.append(found)

    if (result.problem or result.new) and any(claim not in result.held for claim in claims):
        # A part of the new set is of no use, and each edit would add to what it hoards.
        return replace(keep(claims), new=[] if result.problem else result.new, problem=result.problem)
    return result


def keep(claims: list[AddressClaim]) -> Addressing:
    """Goes on serving from the pool of the first claim."""
    held = [claim for claim in claims if claim.spec.pool == claims[0].spec.pool][:MOST_VIPS]
    return Addressing(held, reserved=[claim for claim in claims if claim not in held])


class _Allocator:
    def __init__(self, gateway: Gateway, pool: Reference, view: Reading) -> None:
        self._gateway = gateway
        self._pool = pool
        self._view = view
        self._taken: set[str] = set()

    def _addresses(self) -> AddressSet | Problem:
        pool = self._view.get(AddressPoolIntent, self._pool.name, self._pool.namespace)
        namespace = self._gateway.namespace
        if pool is None:
            return Problem(names.ADDRESS_NOT_ASSIGNED, f"AddressPool {self._pool.key} was not found")
        if not admits(pool.spec.allowed_namespaces, pool.namespace, namespace, self._view):
            return Problem(names.ADDRESS_NOT_ASSIGNED, f"AddressPool {pool.key} does not admit namespace {namespace}")
        return address_set(pool.spec.addresses)

    def offers(self, address: str) -> bool:
        addresses = self._addresses()
        return not isinstance(addresses, Problem) and address in addresses

    def take(self, address: str) -> str | Problem:
        addresses = self._addresses()
        if isinstance(addresses, Problem):
            return addresses
        if address not in addresses:
            return Problem(names.ADDRESS_NOT_USABLE, f"{address} is not an address in AddressPool {self._pool.key}")
        if not self._is_free(address):
            return Problem(names.ADDRESS_NOT_USABLE, f"{address} is {defect(address) or 'in use'}")
        self._taken.add(address)
        return address

    def find(self, version: int) -> str | Problem:
        addresses = self._addresses()
        if isinstance(addresses, Problem):
            return addresses
        for address in self._candidates(addresses, version):
            if self._is_free(address):
                self._taken.add(address)
                return address
        return Problem(names.ADDRESS_NOT_ASSIGNED, f"AddressPool {self._pool.key} has no free IPv{version} address")

    def _candidates(self, addresses: AddressSet, version: int) -> Iterator[str]:
        # If its claim has been deleted, it takes back what it had.
        had = (canonical(address.value) for address in self._gateway.status.addresses)
        yield from (address for address in had if family(address) == version and address in addresses)
        # Each Gateway starts somewhere else, so that those made together seldom race, and none reads every claim.
        size, start, ends = addresses.size(version), int(digest(self._gateway.key), 16), []
        for step in range(min(size, _MOST_PROBES)):
            address = addresses.nth(version, (start + step) % size)
            # Some equipment takes these for network or broadcast addresses, so they go last.
            if address.endswith((".0", ".255", "::")):
                ends.append(address)
            else:
                yield address
        yield from ends

    def _is_free(self, address: str) -> bool:
        view = self._view
        if address in self._taken or defect(address) or view.get(AddressClaim, claim_name(address)):
            return False
        owner = names.owner_key("gateways")
        strangers = (
            rule.metadata.annotations.get(owner) != self._gateway.key for rule in view.lookup(RULES_ON_VIP, address)
        )
        return not any(strangers) and not view.exists(NODE_ADDRESSES, address)
