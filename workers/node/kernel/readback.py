"""Reads our table from the kernel. libnftables would load every table of the host, and spell it by version."""

import hashlib
import sys
from collections.abc import Iterator
from contextlib import suppress

from tidegate.workers.node.kernel import ruleset
from tidegate.workers.node.kernel.elements import Elements, Endpoint, spell
from tidegate.workers.node.kernel.netlink import Netlink, attribute, attributes, each_attribute
from tidegate.workers.node.model import Count, Traffic

# Numbers from linux/netfilter/nf_tables.h.
_INET = 1
_GET_TABLE, _GET_CHAIN, _GET_RULE, _GET_SET, _GET_ELEMENTS, _GET_GENERATION = (0xA00 + n for n in (1, 4, 7, 10, 13, 16))
_TABLE_NAME, _TABLE_FLAGS, _DORMANT = 1, 2, 1
_LIST_SET, _LIST_ELEMENTS = 2, 3
_KEY, _DATA, _EXPRESSION, _VALUE = 1, 2, 7, 1
_EXPRESSION_DATA, _BYTES, _PACKETS = 2, 1, 2
# The attributes that decide what happens to a packet; the others are handles and counts.
_MEANINGFUL = {_GET_CHAIN: (3, 4, 5, 7), _GET_RULE: (2, 4), _GET_SET: (2, 3, 4, 5, 6, 7)}

_NAME = ruleset.NAME.encode() + b"\0"
# How every message about our table names it.
OUR_TABLE = attribute(_TABLE_NAME, _NAME)
_DUMP_ATTEMPTS = 5


class Unusable(Exception):
    """The table must be replaced. The message completes "the table ..."."""


class Missing(Unusable):
    pass


def probe(netlink: Netlink) -> None:
    """Raises OSError unless this process may use nftables."""
    netlink.request(_GET_GENERATION, 0)


def read_table(netlink: Netlink) -> Elements:
    try:
        (table,) = netlink.request(_GET_TABLE, _INET, OUR_TABLE)
    except FileNotFoundError:
        raise Missing("was deleted") from None
    if int.from_bytes(table[_TABLE_FLAGS]) & _DORMANT:
        raise Unusable("was made dormant")
    try:
        seals = [int.from_bytes(key, sys.byteorder) for key, _ in _raw_elements(netlink, ruleset.SEAL)]
        if seals != [fingerprint(netlink)]:
            raise Unusable("had other chains, rules or sets")
        return {
            (name, _text(key, shape.key, name)): _text(value, shape.value, name)
            for name, shape in ruleset.SETS.items()
            for key, value in _raw_elements(netlink, name)
        }
    except FileNotFoundError:
        raise Unusable("lacked a set") from None


def read_vips(netlink: Netlink) -> list[str]:
    """As many as can be made out in a table that is otherwise unusable."""
    vips = []
    for name in ("vips4", "vips6"):
        with suppress(FileNotFoundError, Unusable):
            vips += [spell(key) for key, _ in _raw_elements(netlink, name) if len(key) in (4, 16)]
    return vips


def read_traffic(netlink: Netlink) -> dict[Endpoint, Traffic]:
    """It leaves out an endpoint that was added or removed meanwhile: a zero would pass for a counter's reset."""
    opened, inbound, outbound = (dict(_counts(netlink, name)) for name in ruleset.COUNTERS)
    return {
        endpoint: Traffic(opened[endpoint].packets, inbound[endpoint], outbound[endpoint])
        for endpoint in opened.keys() & inbound.keys() & outbound.keys()
    }


def _counts(netlink: Netlink, counter: str) -> Iterator[tuple[Endpoint, Count]]:
    for name in (f"{counter}4", f"{counter}6"):
        with suppress(FileNotFoundError):
            for parts in _element_parts(netlink, name):
                if _KEY in parts and _EXPRESSION in parts:
                    numbers = attributes(attributes(parts[_EXPRESSION])[_EXPRESSION_DATA])
                    count = Count(int.from_bytes(numbers[_PACKETS]), int.from_bytes(numbers[_BYTES]))
                    yield _text(attributes(parts[_KEY])[_VALUE], ruleset.SETS[name].key, name), count


def fingerprint(netlink: Netlink) -> int:
    """Of our definition and of what the kernel now holds, elements aside.

    Stored in the table when it is made, it shows a later agent both an edit and another version's layout.
    """
    digest = hashlib.blake2s(ruleset.definition().encode(), digest_size=4)
    for message, kinds in _MEANINGFUL.items():
        for _ in range(_DUMP_ATTEMPTS):
            ours = [found for found in netlink.dump(message, _INET, OUR_TABLE) if found[_TABLE_NAME] == _NAME]
            if not netlink.interrupted:
                break
        digest.update(repr([[found.get(kind) for kind in kinds] for found in ours]).encode())
    return int.from_bytes(digest.digest())


def _element_parts(netlink: Netlink, name: str) -> Iterator[dict[int, bytes]]:
    request = OUR_TABLE + attribute(_LIST_SET, name.encode() + b"\0")
    for listing in [reply.get(_LIST_ELEMENTS, b"") for reply in netlink.dump(_GET_ELEMENTS, _INET, request)]:
        for _, element in each_attribute(listing):
            yield attributes(element)


def _raw_elements(netlink: Netlink, name: str) -> Iterator[tuple[bytes, bytes]]:
    for parts in _element_parts(netlink, name):
        if _KEY not in parts:
            raise Unusable("had a catch-all element")
        yield attributes(parts[_KEY])[_VALUE], attributes(parts[_DATA])[_VALUE] if _DATA in parts else b""


def _text(data: bytes, fields: tuple[ruleset.Field, ...], set_name: str) -> str:
    words, offset = [], 0
    for field in fields:
        size = 16 if field == "address" and set_name.endswith("6") else 4
        chunk = data[offset : offset + size]
        offset += size
        match field:
            case "address":
                words.append(spell(chunk))
            case "protocol":
                words.append(str(chunk[0]))
            case "port":
                words.append(str(int.from_bytes(chunk[:2])))
            case "number":
                words.append(str(int.from_bytes(chunk, sys.byteorder)))
    return " . ".join(words)
