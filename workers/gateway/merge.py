"""Merges a class's configuration with a Gateway's. Each field has a rule, and defaults come last."""

from collections.abc import Callable
from typing import Any, NamedTuple

import msgspec
from msgspec.structs import replace

from tidegate.schemas.resources.configurations import Attribute, Configuration, ListenerConfiguration
from tidegate.schemas.resources.pools import Reference

CLASS, GATEWAY, DEFAULT = "class", "gateway", "default"


class Merged(NamedTuple):
    configuration: Configuration
    # Where each value came from, by a path such as `tags[team]`.
    origins: dict[str, str]


class _Rule(NamedTuple):
    """A field as separate values by key, and back. The winner's value is taken for each key."""

    split: Callable[[Any], dict[str, Any]]
    join: Callable[[dict[str, Any]], Any]


def _by(key: str) -> _Rule:
    return _Rule(lambda items: {getattr(item, key): item for item in items}, lambda parts: tuple(parts.values()))


_WHOLE = _Rule(lambda value: {} if value is None else {"": value}, lambda parts: parts.get(""))
RULES = {
    "merging_mode": _WHOLE,
    "address_pool": _WHOLE,
    "ip_address_type": _WHOLE,
    "enable_icmp": _WHOLE,
    "source_ranges": _WHOLE,
    "tags": _Rule(dict, dict),
    "load_balancer_attributes": _by("key"),
    "listener_configurations": _by("protocol_port"),
}
_FIELDS = msgspec.structs.fields(Configuration)


def defaults(pool_namespace: str) -> Configuration:
    return Configuration(
        merging_mode="prefer-gateway-class",
        address_pool=Reference(pool_namespace, "default"),
        ip_address_type="ipv4",
        enable_icmp=False,
        source_ranges=(),
        load_balancer_attributes=(Attribute("preserveClientIP", "false"), Attribute("sessionAffinity", "false")),
    )


def merge(of_class: Configuration, of_gateway: Configuration, default: Configuration) -> Merged:
    layers = [(GATEWAY, replace(of_gateway, merging_mode=None)), (CLASS, of_class)]
    if of_class.merging_mode == "prefer-gateway":
        layers.reverse()
    (loser_name, loser), (winner_name, winner) = layers
    entries = tuple(_yielding(entry, winner) for entry in loser.listener_configurations)
    layers = [(DEFAULT, default), (loser_name, replace(loser, listener_configurations=entries)), (winner_name, winner)]

    values, origins = {}, {}
    for field in _FIELDS:
        rule, parts = RULES[field.name], {}
        for origin, layer in layers:
            for key, value in rule.split(getattr(layer, field.name)).items():
                parts[key] = value
                origins[f"{field.encode_name}[{key}]" if key else field.encode_name] = origin
        values[field.name] = rule.join(dict(sorted(parts.items())))
    return Merged(Configuration(**values), dict(sorted(origins.items())))


def _yielding(entry: ListenerConfiguration, winner: Configuration) -> ListenerConfiguration:
    """A loser's listener entry, without what would override the winner's settings for all listeners."""
    decided = {attribute.key for attribute in winner.load_balancer_attributes}
    return replace(
        entry,
        source_ranges=entry.source_ranges if winner.source_ranges is None else None,
        load_balancer_attributes=tuple(each for each in entry.load_balancer_attributes if each.key not in decided),
    )


class ListenerSettings(NamedTuple):
    source_ranges: tuple[str, ...]
    switches: dict[str, bool]


def for_listener(merged: Configuration, protocol_port: str) -> ListenerSettings:
    entries = (entry for entry in merged.listener_configurations if entry.protocol_port == protocol_port)
    entry = next(entries, ListenerConfiguration(protocol_port))
    ranges = merged.source_ranges if entry.source_ranges is None else entry.source_ranges
    attributes = (*merged.load_balancer_attributes, *entry.load_balancer_attributes)
    return ListenerSettings(ranges or (), {attribute.key: attribute.value == "true" for attribute in attributes})
