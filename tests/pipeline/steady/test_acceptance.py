"""The Accepted table, and conflicts."""

import pytest

from tests.pipeline.support.reports import wait_until_idle
from tests.support.objects import acceptance, condition, network_gateway, network_rule, unique_vip

ACCEPTED = "GatewayNodesRegistered"
UNUSABLE = ["127.0.0.1", "::1", "169.254.0.1", "fe80::1", "224.0.0.1", "ff02::1", "0.0.0.0", "::"]


@pytest.fixture
def pool(api, namespace):
    """A namespace with a gateway."""
    api.create(network_gateway("edge", namespace))
    return namespace


@pytest.fixture
def verdict(api):
    """Waits for a rule's reason, and returns the rule."""

    def wait(name, namespace, reason):
        rule = api.wait_for("NetworkRule", name, namespace, lambda rule: acceptance(rule) == reason)
        assert condition(rule, "Accepted")["status"] == str(reason == ACCEPTED)
        if reason != ACCEPTED:
            assert not rule["status"].get("holds")
            assert "primaryNode" not in rule["status"]
        return rule

    return wait


@pytest.fixture
def add(api, verdict):
    """Creates a rule, and waits for its reason."""

    def create(name, namespace, vips, reason, **spec):
        api.create(network_rule(name, namespace, vips, **spec))
        return verdict(name, namespace, reason)

    return create


def message(rule):
    return condition(rule, "Accepted")["message"]


@pytest.mark.parametrize("address", UNUSABLE)
def test_an_unusable_vip_or_backend_is_refused_by_name(pool, add, address):
    assert address in message(add("vip", pool, [unique_vip(), address], "InvalidAddress"))
    assert address in message(add("backend", pool, None, "InvalidAddress", backends=[{"address": address, "port": 1}]))


def test_a_vip_is_refused_for_as_long_as_it_is_a_nodes_own_address(api, pool, add, verdict):
    add("web", pool, "2001:db8:a::1", ACCEPTED)
    api.create({"apiVersion": "v1", "kind": "Node", "metadata": {"name": pool}})
    try:
        status = {"addresses": [{"type": "InternalIP", "address": "2001:db8:a:0::1"}]}
        api.patch("Node", pool, None, {"status": status}, subresource="status")
        verdict("web", pool, "InvalidAddress")
        add("to-the-node", pool, None, ACCEPTED, backends=[{"address": "2001:db8:a::1", "port": 80}])
    finally:
        api.delete("Node", pool)
    verdict("web", pool, ACCEPTED)


def test_a_gateway_that_is_being_deleted_does_not_count(api, pool, add, verdict):
    add("web", pool, None, ACCEPTED)
    api.patch("NetworkGateway", "edge", pool, {"metadata": {"finalizers": ["example.com/keep"]}})
    api.delete("NetworkGateway", "edge", pool)
    verdict("web", pool, "NoGatewayNodes")


def test_a_rule_with_no_backends_is_accepted(pool, add):
    vip = unique_vip()
    assert add("web", pool, vip, ACCEPTED, backends=[])["status"]["holds"] == [f"{vip} tcp 80"]


def test_no_nodes_outranks_an_invalid_address_which_outranks_a_conflict(api, pool, new_namespace, add, verdict):
    vip, other = unique_vip(), new_namespace()
    add("holder", pool, vip, ACCEPTED)
    add("web", other, [vip, "127.0.0.1"], "NoGatewayNodes")
    api.create(network_gateway("edge", other))
    verdict("web", other, "InvalidAddress")
    api.patch("NetworkRule", "web", other, {"spec": {"vipAddresses": [vip]}})
    assert f"{pool}/holder" in message(verdict("web", other, "Conflict"))


def test_spelling_does_not_hide_a_conflict(pool, add):
    assert add("holder", pool, "2001:DB8:B:0::1", ACCEPTED)["status"]["holds"] == ["2001:db8:b::1 tcp 80"]
    assert "holder" in message(add("loser", pool, "2001:0db8:000b::0.0.0.1", "Conflict"))


def test_a_rule_does_not_conflict_with_itself(pool, add):
    assert add("web", pool, ["2001:db8:c::1", "2001:db8:c:0::1"], ACCEPTED)["status"]["holds"] == [
        "2001:db8:c::1 tcp 80"
    ]


def test_another_port_or_protocol_is_no_conflict(pool, add):
    vip = unique_vip()
    add("first", pool, vip, ACCEPTED)
    add("other-port", pool, vip, ACCEPTED, port=81)
    add("other-protocol", pool, vip, ACCEPTED, protocol="udp")


@pytest.mark.parametrize("leaving", ["deleted", "edited", "invalid", "parked"])
def test_a_loser_in_another_namespace_is_accepted_when_the_holder_goes(api, pool, new_namespace, add, verdict, leaving):
    vip, other = unique_vip(), new_namespace()
    api.create(network_gateway("edge", other))
    add("holder", pool, vip, ACCEPTED)
    add("loser", other, vip, "Conflict")
    match leaving:
        case "deleted":
            api.delete("NetworkRule", "holder", pool)
        case "edited":
            api.patch("NetworkRule", "holder", pool, {"spec": {"port": 81}})
        case "invalid":
            api.patch("NetworkRule", "holder", pool, {"spec": {"backends": [{"address": "::1", "port": 1}]}})
        case "parked":
            api.delete("NetworkGateway", "edge", pool)
    verdict("loser", other, ACCEPTED)


def test_the_oldest_loser_succeeds_the_holder(api, pool, add, verdict):
    vip = unique_vip()
    add("holder", pool, vip, ACCEPTED)
    add("a-older", pool, vip, "Conflict")
    add("b-younger", pool, vip, "Conflict")
    api.delete("NetworkRule", "holder", pool)
    verdict("a-older", pool, ACCEPTED)
    younger = api.wait_for("NetworkRule", "b-younger", pool, lambda rule: "a-older" in message(rule))
    assert acceptance(younger) == "Conflict"


def test_editing_an_older_rule_does_not_steal_an_address(tidegate, api, pool, add, verdict):
    vip = unique_vip()
    add("a-older", pool, None, ACCEPTED)
    holder = add("b-holder", pool, vip, ACCEPTED)
    api.patch("NetworkRule", "a-older", pool, {"spec": {"vipAddresses": [vip]}})
    verdict("a-older", pool, "Conflict")
    wait_until_idle(tidegate)
    assert api.get("NetworkRule", "b-holder", pool) == holder


def test_a_parked_rule_neither_competes_nor_later_displaces_the_holder(tidegate, api, new_namespace, add, verdict):
    vip, first, second = unique_vip(), new_namespace("a"), new_namespace("b")
    add("older", first, vip, "NoGatewayNodes")
    api.create(network_gateway("edge", second))
    holder = add("holder", second, vip, ACCEPTED)
    # Events of one kind keep their order, so after this the gateway cannot overtake the holder's status.
    add("later", second, None, ACCEPTED)
    api.create(network_gateway("edge", first))
    verdict("older", first, "Conflict")
    wait_until_idle(tidegate)
    assert api.get("NetworkRule", "holder", second) == holder


def test_a_refused_rule_does_not_block_its_uncontested_addresses(pool, add):
    contested, free, other = unique_vip(), unique_vip(), unique_vip()
    add("a-holder", pool, contested, ACCEPTED)
    add("b-loser", pool, [contested, free], "Conflict")
    add("c-invalid", pool, [other, "::1"], "InvalidAddress")
    add("d-newcomer", pool, [free, other], ACCEPTED)


def test_among_rules_that_wake_together_only_the_oldest_is_accepted(tidegate, api, namespace, add):
    vip = unique_vip()
    for number in range(10):
        add(f"web-{number}", namespace, vip, "NoGatewayNodes")
    api.create(network_gateway("edge", namespace))
    expected = [ACCEPTED] + ["Conflict"] * 9
    api.wait_for_all("NetworkRule", namespace, lambda rules: list(map(acceptance, rules)) == expected)
    wait_until_idle(tidegate)
    assert list(map(acceptance, api.list("NetworkRule", namespace))) == expected


def test_when_a_race_has_accepted_two_the_older_wins(api, pool, add, verdict):
    vip = unique_vip()
    older = add("a-older", pool, vip, ACCEPTED)
    add("b-younger", pool, vip, "Conflict")
    api.patch("NetworkRule", "b-younger", pool, {"status": older["status"]}, subresource="status")
    verdict("b-younger", pool, "Conflict")
    assert api.get("NetworkRule", "a-older", pool) == older
