"""Properties of the merge, over seeded random configurations."""

import random

import msgspec
import pytest
from msgspec.structs import replace

from tidegate.schemas.resources.configurations import Attribute, Configuration, ListenerConfiguration
from tidegate.schemas.resources.pools import Reference
from tidegate.workers.gateway.gate import Effective
from tidegate.workers.gateway.merge import RULES, defaults, for_listener, merge

DEFAULTS = defaults("pools")
PORTS = ("TCP:80", "TCP:443", "UDP:53")
SWITCHES = ("sessionAffinity", "preserveClientIP")
WHOLE = ("address_pool", "ip_address_type", "enable_icmp", "source_ranges")


def some(rng, items):
    return rng.sample(items, rng.randint(0, len(items)))


def ranges(rng):
    return rng.choice([None, (), (f"10.{rng.randrange(256)}.0.0/16",)])


def attributes(rng):
    return tuple(Attribute(key, rng.choice(["true", "false"])) for key in some(rng, SWITCHES))


GENERATORS = {
    "merging_mode": lambda rng: rng.choice([None, "prefer-gateway", "prefer-gateway-class"]),
    "address_pool": lambda rng: rng.choice([None, Reference("a", "a"), Reference("b", "b")]),
    "ip_address_type": lambda rng: rng.choice([None, "ipv4", "ipv6", "dualstack"]),
    "enable_icmp": lambda rng: rng.choice([None, False, True]),
    "source_ranges": ranges,
    "tags": lambda rng: {key: rng.choice(["", "x", "y"]) for key in some(rng, "abc")},
    "load_balancer_attributes": attributes,
    "listener_configurations": lambda rng: tuple(
        ListenerConfiguration(port, ranges(rng), attributes(rng)) for port in some(rng, PORTS)
    ),
}


@pytest.fixture(scope="module")
def cases():
    """Each is the winner, the loser, the winner's name and their merge."""
    found = []
    for rng in map(random.Random, range(2000)):
        of_class, of_gateway = (Configuration(**{name: make(rng) for name, make in GENERATORS.items()}) for _ in "12")
        is_gateways = of_class.merging_mode == "prefer-gateway"
        sides = (of_gateway, of_class, "gateway") if is_gateways else (of_class, of_gateway, "class")
        found.append((*sides, merge(of_class, of_gateway, DEFAULTS)))
    return found


def first_set(*values):
    return next(value for value in values if value is not None)


def entry_of(configuration, port):
    return next((each for each in configuration.listener_configurations if each.protocol_port == port), None)


def switch(holder, key):
    return next((each.value == "true" for each in holder.load_balancer_attributes if each.key == key), None)


def test_every_field_has_a_merge_rule_and_is_tried_here():
    assert set(Configuration.__struct_fields__) == set(RULES) == set(GENERATORS)
    assert ListenerConfiguration.__struct_fields__ == ("protocol_port", "source_ranges", "load_balancer_attributes")


def test_a_whole_field_is_the_winners_if_set_then_the_losers_then_the_default(cases):
    for winner, loser, _, merged in cases:
        for field in WHOLE:
            expected = first_set(*(getattr(layer, field) for layer in (winner, loser, DEFAULTS)))
            assert getattr(merged.configuration, field) == expected


def test_false_and_an_empty_list_count_as_set():
    of_class = msgspec.json.decode(b'{"enableICMP": false, "sourceRanges": []}', type=Configuration)
    merged = merge(of_class, Configuration(enable_icmp=True, source_ranges=("10.0.0.0/8",)), DEFAULTS)
    assert (merged.configuration.enable_icmp, merged.configuration.source_ranges) == (False, ())
    assert merged.origins["enableICMP"] == merged.origins["sourceRanges"] == "class"


def test_keyed_fields_are_sorted_unions_with_the_winners_value_for_each_key(cases):
    for winner, loser, name, (merged, origins) in cases:
        assert merged.tags == loser.tags | winner.tags
        assert all((origins[f"tags[{key}]"] == name) == (key in winner.tags) for key in merged.tags)
        assert [each.key for each in merged.load_balancer_attributes] == sorted(SWITCHES)
        for key in SWITCHES:
            assert switch(merged, key) == first_set(switch(winner, key), switch(loser, key), False)
        ports = {each.protocol_port for each in winner.listener_configurations + loser.listener_configurations}
        assert [each.protocol_port for each in merged.listener_configurations] == sorted(ports)
        assert set(winner.listener_configurations) <= set(merged.listener_configurations)


def test_a_losers_listener_entry_never_overrides_the_winner_at_any_level(cases):
    for winner, loser, _, merged in cases:
        for port in PORTS:
            own = entry_of(winner, port)
            layers = [own, winner, loser] if own else [winner, entry_of(loser, port), loser]
            layers = [*filter(None, layers), DEFAULTS]
            settings = for_listener(merged.configuration, port)
            assert settings.source_ranges == first_set(*(layer.source_ranges for layer in layers))
            assert settings.switches == {key: first_set(*(switch(each, key) for each in layers)) for key in SWITCHES}


def test_only_the_class_picks_the_winner(cases):
    for one, other, _, _ in cases:
        assert merge(one, other, DEFAULTS) == merge(one, replace(other, merging_mode=None), DEFAULTS)


def test_a_merge_survives_being_stored_and_is_shown_with_every_origin(cases):
    for *_, merged in cases:
        effective = Effective("class", *merged)
        assert msgspec.json.decode(effective.encode(), type=Effective) == effective
        shown = msgspec.json.decode(effective.describe())
        assert {path: each["from"] for path, each in shown.items()} == merged.origins
