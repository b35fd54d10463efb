"""Lists and deletes entries of connection tracking."""

import socket
import struct
from collections.abc import Iterator
from contextlib import suppress
from typing import NamedTuple

from tidegate.workers.node.kernel.elements import FAMILIES, spell, version_of
from tidegate.workers.node.kernel.netlink import Netlink, attribute, attributes, nested

# Numbers from linux/netfilter/nfnetlink_conntrack.h.
_GET, _DELETE = 0x101, 0x102
_ORIGINAL, _REPLY, _ID, _ZONE, _FILTER = 1, 2, 12, 18, 25
_ADDRESSES, _TRANSPORT = 1, 2
_SOURCE, _DESTINATION = {4: 1, 6: 3}, {4: 2, 6: 4}
_PROTOCOL, _SOURCE_PORT, _DESTINATION_PORT = 1, 2, 3
_FILTER_ORIGINAL = 1
_MATCH_DESTINATION, _MATCH_PROTOCOL, _MATCH_DESTINATION_PORT = 1 << 1, 1 << 3, 1 << 5


class Flow(NamedTuple):
    client: str
    address: str
    port: int
    # Who answers: the backend if the flow is translated, else `address` and `port` again.
    backend_address: str
    backend_port: int
    identity: bytes = b""


def flows(netlink: Netlink, version: int, protocol: int, only: tuple[str, int] | None = None) -> Iterator[Flow]:
    """`only`, an address and port, lets the kernel leave other flows out. It may list them all the same."""
    matches, addresses, transport = _MATCH_PROTOCOL, b"", attribute(_PROTOCOL, bytes([protocol]))
    if only:
        matches |= _MATCH_DESTINATION_PORT
        transport += attribute(_DESTINATION_PORT, only[1].to_bytes(2))
        # Many kernels invert this comparison for IPv6.
        if version == 4:
            matches |= _MATCH_DESTINATION
            addresses = nested(_ADDRESSES, attribute(_DESTINATION[4], socket.inet_aton(only[0])))
    request = nested(_ORIGINAL, addresses, nested(_TRANSPORT, transport))
    request += nested(_FILTER, attribute(_FILTER_ORIGINAL, struct.pack("=I", matches)))
    for entry in netlink.dump(_GET, FAMILIES[version], request):
        sent_addresses, sent = _halves(entry[_ORIGINAL])
        if sent[_PROTOCOL][0] != protocol:
            continue
        answer_addresses, answer = _halves(entry[_REPLY])
        yield Flow(
            client=spell(sent_addresses[_SOURCE[version]]),
            address=spell(sent_addresses[_DESTINATION[version]]),
            port=int.from_bytes(sent.get(_DESTINATION_PORT, b"")),
            backend_address=spell(answer_addresses[_SOURCE[version]]),
            backend_port=int.from_bytes(answer.get(_SOURCE_PORT, b"")),
            # With its ID, a newer flow between the same ports is not deleted in its place.
            identity=nested(_ORIGINAL, entry[_ORIGINAL])
            + b"".join(attribute(kind, entry[kind]) for kind in (_ID, _ZONE) if kind in entry),
        )


def forget(netlink: Netlink, flow: Flow) -> None:
    with suppress(FileNotFoundError):
        netlink.request(_DELETE, FAMILIES[version_of(flow.address)], flow.identity)


def _halves(direction: bytes) -> tuple[dict[int, bytes], dict[int, bytes]]:
    parts = attributes(direction)
    return attributes(parts[_ADDRESSES]), attributes(parts[_TRANSPORT])
