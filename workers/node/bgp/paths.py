"""How the node reaches a peer. BIRD must be told, and single-hop and multihop BFD do not understand each other."""

import socket
import struct
from collections.abc import Iterable, Iterator
from ipaddress import IPv4Interface, IPv6Interface, ip_address, ip_interface
from typing import NamedTuple

NLMSG_ERROR, NLMSG_DONE, RTM_GETADDR = 2, 3, 22
DUMP_REQUEST = 0x301
IFA_ADDRESS = 1
MESSAGE = struct.Struct("=IHHII")
IFADDRMSG = struct.Struct("=BBBBI")
ATTRIBUTE = struct.Struct("=HH")


class NetworkPath(NamedTuple):
    source: str | None = None
    direct: bool = False


class PathFinder:
    def __init__(self) -> None:
        self._known: dict[str, NetworkPath] = {}

    def find(self, addresses: Iterable[str]) -> dict[str, NetworkPath]:
        """Lists the node's addresses, which may be thousands, only when a peer's source address has changed."""
        found = {}
        for address in addresses:
            path = self._known.get(address, NetworkPath())
            source = _source_for(address)
            # A link that is down for a moment is no reason to reconfigure its session.
            if source is not None and source != path.source:
                path = NetworkPath(source, direct=source != address and _is_on_link(address))
            found[address] = path
        self._known = found
        return found


def _source_for(address: str) -> str | None:
    """Connecting a datagram socket looks the route up and sends nothing."""
    try:
        with socket.socket(socket.AF_INET6 if ":" in address else socket.AF_INET, socket.SOCK_DGRAM) as probe:
            probe.connect((address, 179))
            return str(ip_address(probe.getsockname()[0].partition("%")[0]))
    except OSError:
        return None


def _is_on_link(address: str) -> bool:
    """By BIRD's definition: inside the prefix of an interface's address. A route without a gateway is not enough."""
    peer = ip_address(address)
    return not peer.is_loopback and any(peer in interface.network for interface in _interfaces())


def _interfaces() -> Iterator[IPv4Interface | IPv6Interface]:
    with socket.socket(socket.AF_NETLINK, socket.SOCK_RAW, socket.NETLINK_ROUTE) as netlink:
        header = MESSAGE.pack(MESSAGE.size + IFADDRMSG.size, RTM_GETADDR, DUMP_REQUEST, 1, 0)
        netlink.send(header + bytes(IFADDRMSG.size))
        while True:
            for kind, message in _records(netlink.recv(65536), MESSAGE):
                if kind in (NLMSG_DONE, NLMSG_ERROR):
                    return
                prefix_length = IFADDRMSG.unpack_from(message)[1]
                for attribute, value in _records(message[IFADDRMSG.size :], ATTRIBUTE):
                    if attribute == IFA_ADDRESS:
                        yield ip_interface((value, prefix_length))


def _records(data: bytes, header: struct.Struct) -> Iterator[tuple[int, bytes]]:
    offset = 0
    while offset + header.size <= len(data):
        length, kind = header.unpack_from(data, offset)[:2]
        yield kind, data[offset + header.size : offset + length]
        offset += (max(length, header.size) + 3) & ~3
