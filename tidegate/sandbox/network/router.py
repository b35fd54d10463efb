"""The lab's router: static routes, or a BIRD that learns them."""

import json
import re
from collections.abc import Iterable
from typing import NamedTuple

from tidegate.sandbox.network.host import Host
from tidegate.sandbox.network.namespaces import program
from tidegate.sandbox.process import Process

ASN = 65000

_PREAMBLE = """
log stderr all;
router id {router_id};
protocol device {{ }}
protocol direct {{ ipv4; ipv6; }}
protocol kernel {{ ipv4 {{ export where source = RTS_BGP; }}; }}
protocol kernel {{ ipv6 {{ export where source = RTS_BGP; }}; }}
protocol bfd {{ }}
"""
_SESSION = """
protocol bgp {name} {{
    local {local} port {port} as {asn};
    neighbor {neighbor} as {node_asn};
    connect delay time 1;
    connect retry time 1;
    error wait time 1, 1;
    {options}
    ipv4 {{ import all; export none; extended next hop on; }};
    ipv6 {{ import all; export none; }};
}}
"""


class Route(NamedTuple):
    prefix: str
    node: str
    next_hop: str
    best: bool
    local_preference: int | None
    med: int | None


class Router(Host):
    """`eth0` faces the nodes and `eth1` the client."""

    bird: Process | None = None

    def route(self, via: Host, *prefixes: str) -> None:
        self.ip(*(f"route replace {prefix} via {via.address(prefix)}" for prefix in prefixes))

    def unroute(self, *prefixes: str) -> None:
        self.ip(*(f"route delete {prefix}" for prefix in prefixes))

    def next_hop(self, address: str) -> str | None:
        """Where its kernel sends packets for `address`."""
        [route] = json.loads(self.run("ip", "-json", "route", "get", address, check=False) or "[{}]")
        hop: str | None = route.get("gateway") or route.get("via", {}).get("host")
        return hop

    def start_bird(
        self,
        nodes: Iterable[Host],
        *,
        asn: int = ASN,
        node_asn: int = ASN,
        port: int = 179,
        password: str | None = None,
        bfd: bool = False,
        multihop: bool = False,
    ) -> None:
        """Offer each address of each node a session for both families, in place of any earlier ones."""
        self.stop_bird()
        options = ["multihop;" if multihop else "direct;", "bfd on;" if bfd else ""]
        options += [f'password "{password}";'] if password else []
        shared = {"port": port, "asn": asn, "node_asn": node_asn, "options": " ".join(options)}
        sessions = [
            _SESSION.format(name=f"'{node.name}-{family}'", local=self.address(address), neighbor=address, **shared)
            for node in nodes
            for family, address in (("ipv4", node.ipv4), ("ipv6", node.ipv6))
            if address
        ]
        config = self.directory / "bird.conf"
        config.write_text(_PREAMBLE.format(router_id=self.ipv4) + "".join(sessions))
        self.bird = self.start("bird", program("bird", "bird2"), "-f", "-c", config, "-s", self.directory / "bird.ctl")
        self.bird.wait_until_ready(lambda: "up and running" in self.birdc("show status"))

    def stop_bird(self) -> None:
        if self.bird is not None:
            self.bird.stop()

    def birdc(self, command: str) -> str:
        return self.run("birdc", "-s", self.directory / "bird.ctl", command, check=False)

    def established(self) -> set[str]:
        """The names of the nodes with a BGP session."""
        return set(re.findall(r"^(\S+)-ipv[46] +BGP .* Established", self.birdc("show protocols"), re.MULTILINE))

    def routes(self, address: str | None = None) -> list[Route]:
        """What it has learnt over BGP, or only the host routes to one address."""
        routes, prefix = [], ""
        for entry in re.split(r"\n(?!\t)", self.birdc("show route all")):
            if head := re.match(r"(\S*) +\w+ \[(\S+) [^]]*\]( \*)?", entry):
                prefix = head[1] or prefix
                found = dict(re.findall(r"\tBGP\.(\w+): (\S+)", entry))
                if found and address in (None, prefix.partition("/")[0]):
                    preference, med = (int(found[key]) if key in found else None for key in ("local_pref", "med"))
                    node = head[2].rpartition("-")[0]
                    routes.append(Route(prefix, node, found.get("next_hop", ""), bool(head[3]), preference, med))
        return routes
