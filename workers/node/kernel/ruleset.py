"""The table's sets and chains, which are the same whatever the rules. Rules are only elements of the sets."""

import ipaddress
from typing import Literal, NamedTuple

from tidegate.workers.node.kernel import shares

NAME = "tidegate"
TABLE = f"inet {NAME}"
SEAL = "seal"

Field = Literal["address", "protocol", "port", "number"]

_ENDPOINT: tuple[Field, ...] = ("address", "protocol", "port")
# Fixed, so that all nodes send a client to the same backend.
_SEED = 0x7469_6465


class Shape(NamedTuple):
    key: tuple[Field, ...]
    value: tuple[Field, ...] = ()
    # The kernel then counts the packets that match each element.
    counted: bool = False

    @property
    def shared(self) -> bool:
        """Whether several services can need one element. Other elements begin with their service's endpoint."""
        return self.key[:3] != _ENDPOINT


COUNTERS = ("opened", "inbound", "outbound")

# Each exists once for IPv4 and once for IPv6. All are hashes: a change to an interval set costs as much as its size.
_SHAPES = {
    "vips": Shape(("address",)),
    "pingable": Shape(("address",)),
    "slots": Shape((*_ENDPOINT, "number"), ("address", "port")),
    "restricted": Shape(_ENDPOINT),
    "admitted": Shape((*_ENDPOINT, "address", "address")),
    "preserving": Shape(_ENDPOINT),
    "hairpins": Shape((*_ENDPOINT, "address")),
    "masqueraded_backends": Shape(("address", "port")),
    "preserved_backends": Shape(("address", "port")),
    **dict.fromkeys(COUNTERS, Shape(_ENDPOINT, counted=True)),
}
SETS = {f"{name}{version}": shape for version in (4, 6) for name, shape in _SHAPES.items()}

_IP = {4: "ip", 6: "ip6"}


def definition() -> str:
    """Commands that replace the table, if there is one, by an empty one."""
    parts = [f"set {SEAL} {{ type mark; }}"]
    for version in _IP:
        parts += [_set(name, shape, version) for name, shape in _SHAPES.items()]
    chains = {**_family_chains(4), **_family_chains(6), **_common_chains()}
    parts += ["\n".join([f"chain {name} {{", *rules, "}"]) for name, rules in chains.items()]
    return "\n".join([f"add table {TABLE}", f"delete table {TABLE}", f"table {TABLE} {{", *parts, "}", ""])


def _set(name: str, shape: Shape, version: int) -> str:
    if not shape.value:
        types = {"address": f"ipv{version}_addr", "protocol": "inet_proto", "port": "inet_service"}
        counter = "counter; " if shape.counted else ""
        return f"set {name}{version} {{ type {' . '.join(types[field] for field in shape.key)}; {counter}}}"
    # A number has no named type. Only maps use `typeof`, since nft forgets one of more than four fields.
    ip = _IP[version]
    examples = {"address": f"{ip} daddr", "protocol": "meta l4proto", "port": "th dport", "number": "numgen inc mod 1"}
    key, value = (" . ".join(examples[field] for field in fields) for fields in (shape.key, shape.value))
    return f"map {name}{version} {{ typeof {key} : {value}; }}"


def _common_chains() -> dict[str, list[str]]:
    def each_family(rule: str) -> list[str]:
        return [rule.format(ip=ip, version=version) for version, ip in _IP.items()]

    translate = each_family("{ip} daddr @vips{version} goto translate{version}")
    # Whatever is still addressed to a VIP after translation has no backend.
    refuse = each_family("{ip} daddr @vips{version} goto refuse")
    # An out-of-window segment is not translated, so whoever got it would reset the connection. A SYN is let through:
    # it is how a connection that is not ours looks when only its replies pass this node.
    stray = "ct state invalid tcp flags & syn == 0 {ip} saddr . tcp sport"
    count = each_family("ct status dnat meta nfproto ipv{version} goto count{version}")
    return {
        "refuse": ["ct state invalid drop", "meta l4proto tcp reject with tcp reset", "reject"],
        "translate_incoming": ["type nat hook prerouting priority -110;", *translate],
        "translate_own": ["type nat hook output priority -110;", *translate],
        "guard_incoming": [
            "type filter hook prerouting priority -90;",
            # Nearly all packets, whose flows have passed the checks below.
            *(f"ct state established iif != lo {rule}" for rule in count),
            *refuse,
            *each_family(stray + " @preserved_backends{version} drop"),
            # What the node sends to itself was counted on its way out.
            "iif lo accept",
            *count,
        ],
        "guard_own": ["type filter hook output priority -90;", *refuse, *count],
        "guard_local": [
            "type filter hook input priority -90;",
            *each_family(stray + " @masqueraded_backends{version} drop"),
        ],
        "translate_outgoing": [
            "type nat hook postrouting priority 90;",
            *each_family("ct status dnat ct original {ip} daddr @vips{version} goto source{version}"),
        ],
    }


def _family_chains(version: int) -> dict[str, list[str]]:
    ip = _IP[version]
    endpoint = f"{ip} daddr . meta l4proto . th dport"
    original = f"ct original {ip} daddr . meta l4proto . ct original proto-dst"
    echo = "icmp type echo-request" if version == 4 else "icmpv6 type echo-request"
    return {
        # A range is kept as its first and last address, and looked for at each prefix length.
        f"admit{version}": [
            *(
                f"{endpoint} . ({ip} saddr & {size.netmask}) . ({ip} saddr | {size.hostmask}) @admitted{version} return"
                for size in _network_sizes(version)
            ),
            "drop",
        ],
        f"choose{version}": [
            f"{endpoint} @opened{version}",
            *(f"dnat {ip} to {endpoint} . {draw} map @slots{version}" for draw in _draws(ip)),
        ],
        f"count{version}": [
            f"meta l4proto {protocol} ct direction {direction} {original} @{counter}{version} accept"
            for protocol in ("tcp", "udp")
            for direction, counter in (("original", "inbound"), ("reply", "outbound"))
        ],
        f"translate{version}": [
            f"{echo} {ip} daddr @pingable{version} redirect",
            f"{endpoint} @restricted{version} jump admit{version}",
            f"meta l4proto tcp goto choose{version}",
            f"meta l4proto udp goto choose{version}",
        ],
        f"source{version}": [
            f"meta l4proto {protocol} {match} masquerade fully-random"
            for protocol in ("tcp", "udp")
            for match in (f"{original} != @preserving{version}", f"{original} . {ip} saddr @hairpins{version}")
        ],
    }


def _network_sizes(version: int) -> list[ipaddress.IPv4Network | ipaddress.IPv6Network]:
    everything = ipaddress.ip_network("0.0.0.0/0" if version == 4 else "::/0")
    lengths = range(1, everything.max_prefixlen + 1)
    return [ipaddress.ip_network((everything.network_address, length)) for length in lengths]


def _draws(ip: str) -> list[str]:
    draws = [
        f"numgen random mod {faces} offset {shares.first_face(faces)}" for faces in range(1, shares.LARGEST_DIE + 1)
    ]
    hashed = {shares.BY_FLOW: f"{ip} saddr . th sport", shares.BY_CLIENT: f"{ip} saddr"}
    # The kernel scales a hash to its modulus instead of dividing, so a power of two gives the leading bits.
    return draws + [
        f"jhash {fields} mod {1 << bits} seed {_SEED} offset {shares.first_prefix(space, bits)}"
        for space, fields in hashed.items()
        for bits in range(1, shares.HASH_BITS + 1)
    ]
