"""IP addresses as text."""

import socket


def _packed(address: str) -> tuple[socket.AddressFamily, bytes] | None:
    family = socket.AF_INET6 if ":" in address else socket.AF_INET
    try:
        return family, socket.inet_pton(family, address)
    except (OSError, ValueError):
        return None


def canonical(address: str) -> str:
    """The one spelling of an address. Text that is no address comes back as it is."""
    packed = _packed(address)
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
