"""Renders BIRD's configuration, from admitted peers and prefixes. Equal inputs give equal bytes.

There is no kernel protocol, so BIRD neither reads nor writes the kernel's routes.
"""

import hashlib
import os
import re
from collections.abc import Iterable, Mapping
from ipaddress import IPv4Address
from pathlib import Path
from typing import NamedTuple

from ..model import Peer
from .admission import host_prefix, protocol_name
from .paths import NetworkPath

# BIRD cannot be told not to listen. This port leaves 179 to others, needs no capability, and lies below the ranges
# of NodePorts and ephemeral ports.
LISTEN_PORT = 11179
DIGEST_SYMBOL = "tidegate_digest"
LOG_BYTES = 1_000_000

COMMON = b"""\
protocol device {}
filter announce {
  if proto ~ "primary*" then { bgp_local_pref = 100; bgp_med = 50; }
  else { bgp_local_pref = 50; bgp_med = 100; }
  accept;
}
"""

BFD = b"""\
protocol bfd {
  interface "*" { interval 300 ms; multiplier 3; };
  multihop { interval 300 ms; multiplier 3; };
}
"""


class Configuration(NamedTuple):
    """The text defines its own digest, so a running BIRD can be asked which text it has loaded."""

    text: bytes
    digest: str


class StaticRoutes:
    """Renders the routes, and remembers each prefix's line so that one change among thousands is cheap."""

    def __init__(self) -> None:
        self.text = b""
        self.refused: frozenset[str] = frozenset()
        self._routes: dict[str, bool] | None = None
        self._lines: dict[str, str] = {}

    def set(self, routes: Mapping[str, bool]) -> None:
        if routes == self._routes:
            return
        self._routes = dict(routes)
        self._lines = {prefix: self._lines.get(prefix) or _route(prefix) for prefix in routes}
        self.refused = frozenset(prefix for prefix, line in self._lines.items() if not line)
        protocols = []
        for role, primary in (("primary", True), ("standby", False)):
            lines = sorted(line for prefix, line in self._lines.items() if routes[prefix] == primary)
            for version in (4, 6):
                body = "".join([line for line in lines if (":" in line) == (version == 6)])
                protocols.append(f"protocol static {role}{version} {{\n  ipv{version};\n{body}}}\n")
        self.text = "".join(protocols).encode()


def router_id(node: str) -> IPv4Address:
    """Within 1.0.0.0 to 126.255.255.255, as some routers refuse an ID that is not a unicast address."""
    number = int.from_bytes(hashlib.sha256(ascii(node).encode()).digest()[:8])
    return IPv4Address((1 << 24) + number % (126 << 24))


def render(
    node: str, log: Path | None, peers: Iterable[tuple[Peer, NetworkPath]] = (), routes: bytes = b""
) -> Configuration:
    peers = list(peers)
    destination = "stderr" if log is None else f'"{log}" {LOG_BYTES} "{log}.old"'
    body = b"".join(
        [
            os.fsencode(f"log {destination} {{ info, remote, warning, error, auth, fatal, bug }};\n"),
            f"router id {router_id(node)};\n".encode(),
            COMMON,
            BFD if any(peer.bfd for peer, _ in peers) else b"",
            *(_session(peer, path) for peer, path in peers),
            routes,
        ]
    )
    digest = hashlib.sha256(body).hexdigest()[:32]
    heading = f'# Written by Tidegate, which overwrites any edit.\ndefine {DIGEST_SYMBOL} = "{digest}";\n'
    return Configuration(heading.encode() + body, digest)


def configured_protocols(text: bytes) -> set[str]:
    return {name.decode() for name in re.findall(rb"^protocol bgp (\w+) ", text, re.MULTILINE)}


def _route(text: str) -> str:
    prefix = host_prefix(text)
    return f"  route {prefix} blackhole;\n" if prefix else ""


def _session(peer: Peer, path: NetworkPath) -> bytes:
    # BIRD demands a source address for multihop BFD. Without one there is no route, so no session to watch either.
    bfd = peer.bfd and path.source is not None
    source = f"{path.source} " if bfd and not path.direct else ""
    channel = "import none; export filter announce; next hop self;"
    # Not the other way round: an IPv6 route would get an IPv4-mapped next hop, which few routers can use.
    extended = " extended next hop on;" if ":" in peer.address else ""
    options = [
        f"local {source}port {LISTEN_PORT} as {peer.local_asn:d};",
        f"neighbor {peer.address} port {peer.port:d} as {peer.asn:d};",
        "direct;" if path.direct else "multihop;",
        f"hold time {peer.hold_seconds:d};",
        f"bfd {'on' if bfd else 'off'};",
        "connect delay time 1;",
        "connect retry time 3;",
        "error wait time 1, 8;",
        "graceful restart off;",  # A router must not keep the routes of a node that has died.
        f"ipv4 {{ {channel}{extended} }};",
        f"ipv6 {{ {channel} }};",
    ]
    text = f"protocol bgp {protocol_name(peer)} {{\n" + "".join(f"  {option}\n" for option in options)
    password = b"" if peer.password is None else b'  password "%s";\n' % peer.password
    return text.encode() + password + b"}\n"
