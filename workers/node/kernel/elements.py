"""A service as elements of the table's sets. Only parsed addresses and integers get into their text."""

import ipaddress
import socket
from collections import Counter
from collections.abc import Iterable

from tidegate.workers.node.kernel import shares
from tidegate.workers.node.kernel.ruleset import COUNTERS
from tidegate.workers.node.model import Service

MOST_TARGETS = 4096
MOST_SOURCE_RANGES = 4096
PROTOCOLS = {"tcp": socket.IPPROTO_TCP, "udp": socket.IPPROTO_UDP}
FAMILIES = {4: socket.AF_INET, 6: socket.AF_INET6}

# The name of a set and a key in it.
Element = tuple[str, str]
# Each with its value, which is empty outside maps.
Elements = dict[Element, str]
# VIP, protocol number and port, as they begin a key.
Endpoint = str


class InvalidService(ValueError):
    pass


def version_of(address: str) -> int:
    return 6 if ":" in address else 4


def spell(packed: bytes) -> str:
    return socket.inet_ntop(socket.AF_INET if len(packed) == 4 else socket.AF_INET6, packed)


def endpoint_of(service: Service) -> Endpoint:
    if service.protocol not in PROTOCOLS:
        raise InvalidService(f"protocol {service.protocol!r} is neither tcp nor udp")
    return f"{vip_of(service)} . {PROTOCOLS[service.protocol]} . {_port(service.port)}"


def vip_of(service: Service) -> str:
    return _address(service.vip, version_of(service.vip))


def check(service: Service) -> None:
    """Raises InvalidService unless the service can be turned into elements."""
    if len(service.targets) > MOST_TARGETS:
        raise InvalidService(f"{len(service.targets)} backends are more than the limit of {MOST_TARGETS}")
    if len(service.source_ranges) > MOST_SOURCE_RANGES:
        raise InvalidService(
            f"{len(service.source_ranges)} source ranges are more than the limit of {MOST_SOURCE_RANGES}"
        )
    endpoint_of(service)
    weights_of(service)
    admitted_by(service)


def weights_of(service: Service) -> Counter[str]:
    """By backend, spelled `address . port`."""
    version = version_of(service.vip)
    weights = Counter({shares.REFUSED: _weight(service.refused_weight)})
    for target in service.targets:
        weights[f"{_address(target.address, version)} . {_port(target.port)}"] += _weight(target.weight)
    return weights


def admitted_by(service: Service) -> list[ipaddress.IPv4Network | ipaddress.IPv6Network] | None:
    """The source ranges of the VIP's family, or None if everyone is admitted."""
    try:
        networks = [ipaddress.ip_network(text, strict=False) for text in service.source_ranges]
    except ValueError as error:
        raise InvalidService(f"source range {error}") from None
    own = [network for network in networks if network.version == version_of(service.vip)]
    return None if not networks or any(network.prefixlen == 0 for network in own) else own


def estimated_elements(service: Service) -> int:
    per_target = 2 * shares.POINTS_PER_BACKEND if service.affinity else 8
    return 1 + len(COUNTERS) + per_target * len(service.targets) + len(service.source_ranges)


def elements_of(service: Service) -> Elements:
    version = version_of(service.vip)
    endpoint = endpoint_of(service)
    weights = weights_of(service)
    backends = [backend for backend in weights if backend != shares.REFUSED]
    slots = f"slots{version}"
    elements = {
        (slots, f"{endpoint} . {slot}"): backend
        for slot, backend in shares.slots(weights, affinity=service.affinity).items()
    }

    def add(name: str, keys: Iterable[str]) -> None:
        elements.update({(f"{name}{version}", key): "" for key in keys})

    add("vips", [vip_of(service)])
    elements.update({(f"{name}{version}", endpoint): "" for name in COUNTERS})
    if service.ping:
        add("pingable", [vip_of(service)])
    if (networks := admitted_by(service)) is not None:
        add("restricted", [endpoint])
        add(
            "admitted",
            (f"{endpoint} . {spell(network[0].packed)} . {spell(network[-1].packed)}" for network in networks),
        )
    if service.preserve_client_ip:
        add("preserving", [endpoint])
        # A backend that calls its own service would be answered directly, by itself or a neighbour.
        add("hairpins", (f"{endpoint} . {backend.partition(' ')[0]}" for backend in backends))
    if service.protocol == "tcp":
        add("preserved_backends" if service.preserve_client_ip else "masqueraded_backends", backends)
    return elements


def _address(text: str, version: int) -> str:
    try:
        return spell(socket.inet_pton(FAMILIES[version], text))
    except (OSError, ValueError):
        raise InvalidService(f"{text!r} is not an IPv{version} address") from None


def _port(port: int) -> int:
    if type(port) is not int or not 0 < port < 65536:
        raise InvalidService(f"port {port!r} is not between 1 and 65535")
    return port


def _weight(weight: int) -> int:
    if type(weight) is not int or weight < 0:
        raise InvalidService(f"weight {weight!r} is not a whole number of 0 or more")
    return weight
