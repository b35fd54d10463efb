"""Which peers and prefixes may be written into a configuration. No reason quotes a password.

Ports and AS numbers are left to BIRD's parser: a number cannot inject anything.
"""

import hashlib
import socket
from collections.abc import Collection, Iterable
from ipaddress import IPv6Address, ip_address

from ..model import Peer

LONGEST_PASSWORD = 80  # The kernel's limit on a TCP MD5 key.
IPV4_MAPPED = bytes(10) + b"\xff\xff"


def protocol_name(peer: Peer) -> str:
    """Covers the neighbour too, so that a name in a configuration shows which peer holds that neighbour."""
    return "peer_" + hashlib.sha256(ascii((peer.name, peer.address, peer.port)).encode()).hexdigest()[:16]


def admit(peers: Iterable[Peer]) -> tuple[list[Peer], dict[str, str]]:
    """The peers that can be expressed, with canonical addresses, and the reason for each of the others."""
    admitted, refused = [], {}
    for peer in peers:
        reason = _address_fault(peer.address) or _password_fault(peer.password) or _hold_fault(peer.hold_seconds)
        if reason:
            refused[peer.name] = reason
        else:
            admitted.append(peer._replace(address=str(ip_address(peer.address))))
    return admitted, refused


def settle_duplicates(peers: Iterable[Peer], configured: Collection[str]) -> tuple[list[Peer], dict[str, str]]:
    """One peer a neighbour. One that is already configured keeps it, so a newcomer never ends a session."""
    holders: dict[tuple[str, int], Peer] = {}
    refused = {}
    for peer in sorted(peers, key=lambda peer: (protocol_name(peer) not in configured, peer.name)):
        holder = holders.setdefault((peer.address, peer.port), peer)
        if holder is not peer:
            refused[peer.name] = f"peer {holder.name} already has the neighbour {peer.address}, port {peer.port}"
    return sorted(holders.values(), key=lambda peer: peer.name), refused


def host_prefix(text: str) -> str | None:
    """The canonical spelling of a /32 or /128. `ipaddress` is several times slower, and lets any zone through."""
    address, slash, length = text.partition("/")
    family, bits = (socket.AF_INET6, "128") if ":" in address else (socket.AF_INET, "32")
    try:
        packed = socket.inet_pton(family, address)
    except (OSError, ValueError):
        return None
    if (slash and length != bits) or packed.startswith(IPV4_MAPPED):
        return None
    return f"{socket.inet_ntop(family, packed)}/{bits}"


def _address_fault(text: str) -> str | None:
    try:
        address = ip_address(text)
    except ValueError:
        return "the address is not an IP address"
    if isinstance(address, IPv6Address):
        if address.scope_id is not None or address.is_link_local:
            return "link-local addresses and zones are not supported; use the router's global or unique local address"
        if address.ipv4_mapped is not None:
            return f"the address is IPv4-mapped; write it as {address.ipv4_mapped}"
    if address.is_unspecified or address.is_multicast:
        return "the address is not a unicast address"
    return None


def _password_fault(password: bytes | None) -> str | None:
    if password is None:
        return None
    if not 0 < len(password) <= LONGEST_PASSWORD:
        return f"the password must be 1 to {LONGEST_PASSWORD} bytes long"
    if password.endswith(b"\n"):
        return "the password ends with a newline; store it in the Secret without one"
    # BIRD's strings have no escapes.
    if any(byte < 0x20 or byte in b'"\x7f' for byte in password):
        return "the password contains a double quote or a control character, which BIRD cannot express"
    return None


def _hold_fault(seconds: int) -> str | None:
    return None if seconds == 0 or 3 <= seconds <= 65535 else "the hold time must be 0, or 3 to 65535 seconds"
