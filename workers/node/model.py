"""What the agent asks of the kernel and of BIRD. Addresses are in their canonical spelling."""

from typing import Literal, NamedTuple


class Target(NamedTuple):
    address: str
    port: int
    weight: int


class Service(NamedTuple):
    """One port of one VIP. Its targets are of the VIP's family; its source ranges are the rule's, of any family."""

    vip: str
    protocol: Literal["tcp", "udp"]
    port: int
    targets: tuple[Target, ...] = ()
    refused_weight: int = 0
    source_ranges: tuple[str, ...] = ()
    affinity: bool = False
    preserve_client_ip: bool = False
    ping: bool = False


class Count(NamedTuple):
    packets: int
    bytes: int


class Traffic(NamedTuple):
    """Of one service, since it was first put into the kernel."""

    connections: int
    inbound: Count
    outbound: Count


class Peer(NamedTuple):
    name: str
    address: str
    asn: int
    local_asn: int
    port: int = 179
    hold_seconds: int = 90
    bfd: bool = False
    password: bytes | None = None


class Session(NamedTuple):
    """BIRD's word for the state, such as Established or Active, and its last error."""

    state: str
    message: str = ""
