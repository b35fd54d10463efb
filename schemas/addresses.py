"""IP addresses as text, and sets of them."""

import ipaddress
import socket
from bisect import bisect_right
from collections.abc import Iterable
from contextlib import suppress
from functools import lru_cache
from typing import Literal

_FIRST_IPV6 = 1 << 32


def _packed(address: str) -> tuple[socket.AddressFamily, bytes] | None:
    family = socket.AF_INET6 if ":" in address else socket.AF_INET
    try:
        return family, socket.inet_pton(family, address)
    except (OSError, ValueError):
        return None


def canonical(address: str) -> str:
    """The one spelling of an address. Text that is no address comes back as it is."""
    # A valid IPv4 address has no other.
    packed = _packed(address) if ":" in address else None
    return socket.inet_ntop(*packed) if packed else address


def defect(address: str) -> str | None:
    """Why traffic cannot be sent to or from this address, if it cannot.

    It looks at the bytes because `ipaddress` takes ten times as long, and a rule has thousands of backends.
    """
    packed = _packed(address)
    if packed is None:
        return "not an IP address"
    family, octets = packed
    if not any(octets):
        return "unspecified"
    if family == socket.AF_INET:
        if octets[0] == 127:
            return "loopback"
        if octets[:2] == b"\xa9\xfe":
            return "link-local"
        if octets[0] >> 4 == 0xE:
            return "multicast"
        return "the broadcast address" if octets == b"\xff" * 4 else None
    if octets == bytes(15) + b"\x01":
        return "loopback"
    if octets[0] == 0xFE and octets[1] >> 6 == 2:
        return "link-local"
    if octets[0] == 0xFF:
        return "multicast"
    return "an IPv4-mapped address" if octets[:12] == bytes(10) + b"\xff\xff" else None


def family(address: str) -> Literal[4, 6]:
    return 6 if ":" in address else 4


def host_prefix(address: str) -> str:
    return f"{address}/{128 if ':' in address else 32}"


def _number(address: str) -> int:
    """IPv6 addresses come after all IPv4 addresses, so that one order serves both."""
    parsed = ipaddress.ip_address(address.strip())
    return int(parsed) + (_FIRST_IPV6 if parsed.version == 6 else 0)


class AddressSet:
    """Addresses given as CIDRs, ranges or single ones. Nothing here enumerates them."""

    def __init__(self, blocks: Iterable[str]) -> None:
        self.invalid: list[str] = []
        self._spans: list[tuple[int, int]] = []
        for first, last in sorted(filter(None, map(self._span, blocks))):
            if self._spans and first <= self._spans[-1][1]:
                self._spans[-1] = (self._spans[-1][0], max(last, self._spans[-1][1]))
            else:
                self._spans.append((first, last))

    def _span(self, block: str) -> tuple[int, int] | None:
        with suppress(ValueError):
            if "/" in block:
                network = ipaddress.ip_network(block, strict=False)
                return _number(str(network[0])), _number(str(network[-1]))
            start, _, end = block.partition("-")
            first, last = _number(start), _number(end or start)
            if first <= last and family(start) == family(end or start):
                return first, last
        self.invalid.append(block)
        return None

    def __contains__(self, address: str) -> bool:
        packed = _packed(address)
        if packed is None:
            return False
        number = int.from_bytes(packed[1]) + (_FIRST_IPV6 if packed[0] == socket.AF_INET6 else 0)
        at = bisect_right(self._spans, number, key=lambda span: span[0])
        return at > 0 and number <= self._spans[at - 1][1]

    def _of(self, version: int | None) -> list[tuple[int, int]]:
        return [span for span in self._spans if version in (None, 6 if span[0] >= _FIRST_IPV6 else 4)]

    def size(self, version: int | None = None) -> int:
        return sum(last - first + 1 for first, last in self._of(version))

    def nth(self, version: int, offset: int) -> str:
        for first, last in self._of(version):
            if offset <= last - first:
                number = first + offset
                return canonical(
                    str(ipaddress.IPv6Address(number - _FIRST_IPV6) if version == 6 else ipaddress.IPv4Address(number))
                )
            offset -= last - first + 1
        raise IndexError(offset)


@lru_cache(maxsize=1024)
def address_set(blocks: tuple[str, ...]) -> AddressSet:
    return AddressSet(blocks)
