"""What happens to a serving Gateway when things change, one step at a time."""

import pytest

from tests.workers.gateway.world import POOLS
from tidegate.sandbox import gateway_manifests as make
from tidegate.sandbox.client import condition
from tidegate.sandbox.manifests import is_programmed, network_rule, reason
from tidegate.schemas import names

CLASS_CONFIGURATION = ("LoadBalancerConfiguration", "shared", "admin")
OWN_CONFIGURATION = ("LoadBalancerConfiguration", "own", "app")
GATEWAY = ("Gateway", "web", "app")


@pytest.fixture
def world(world):
    world.put(
        make.configuration("shared", "admin", sourceRanges=["10.0.0.0/8"]),
        make.gateway_class("tidegate", parametersRef=make.parameters_ref("shared", namespace="admin")),
        make.configuration("own", "app", enableICMP=True),
        make.gateway("web", "app", "tidegate", infrastructure={"parametersRef": make.parameters_ref("own")}),
        make.service("web", "app"),
        make.endpoint_slice("web", "app", ["10.0.0.1"]),
        make.route("web", "app", "web", "web"),
    )
    assert is_programmed(world.settle().get(*GATEWAY))
    world.writes.clear()
    return world


def rule(world):
    [only] = world.list("NetworkRule")
    return only["spec"]


def claimed(world):
    return [claim["spec"]["address"] for claim in world.list("AddressClaim")]


def ask_for(world, *addresses):
    world.patch(*GATEWAY, {"spec": {"addresses": [{"value": address} for address in addresses]}})
    return world.settle().get(*GATEWAY)


def test_until_the_class_has_processed_an_edit_only_endpoints_move(world):
    world.patch(*CLASS_CONFIGURATION, {"spec": {"sourceRanges": ["10.1.0.0/16"]}})
    world.put(make.endpoint_slice("web", "app", ["10.0.0.2"]), make.gateway("new", "app", "tidegate"))
    world.settle(without=["classes"])
    assert (rule(world)["sourceRanges"], rule(world)["backends"][0]["address"]) == (["10.0.0.0/8"], "10.0.0.2")
    assert (
        world.writes["status", "Gateway"] == 1 and reason(world.get("Gateway", "new", "app"), "Accepted") == "Pending"
    )
    assert [each["spec"]["sourceRanges"] for each in world.settle().list("NetworkRule")] == [["10.1.0.0/16"]] * 2


def test_a_configuration_made_anew_at_the_same_generation_is_processed_anew(world):
    world.delete(*CLASS_CONFIGURATION)
    world.put(make.configuration("shared", "admin"))
    assert rule(world.settle(without=["classes"]))["sourceRanges"] == ["10.0.0.0/8"]
    assert rule(world.settle())["sourceRanges"] == []


def test_an_endpoint_change_is_one_write(world):
    world.put(make.endpoint_slice("web", "app", ["10.0.0.2"]))
    assert world.settle().writes == {("apply", "NetworkRule"): 1}


def test_a_new_gateway_writes_its_claim_once_and_its_status_twice(world):
    world.put(make.gateway("new", "app", "tidegate"))
    assert [verb for verb, kind in world.settle().writes.elements() if kind == "AddressClaim"] == ["create"]
    assert world.writes["status", "Gateway"] == 2


def test_a_wait_for_a_new_class_is_reported_only_once_it_has_lasted(world):
    world.now = 0
    world.put(make.gateway_class("late"), make.gateway("new", "app", "late"))
    assert "status" not in world.settle(without=["classes"]).get("Gateway", "new", "app")
    world.now = 1e6
    assert reason(world.settle(without=["classes"]).get("Gateway", "new", "app"), "Accepted") == "Pending"


def test_new_listeners_are_programmed_in_one_write_and_serving_ones_stay_so(world):
    def programmed():
        gateway = world.settle().get(*GATEWAY)
        statuses = (gateway["status"], *gateway["status"]["listeners"])
        return [condition({"status": status}, "Programmed")["status"] == "True" for status in statuses]

    world.unprogrammed_ports = {81, 82}
    world.patch(*GATEWAY, {"spec": {"listeners": [make.listener(port) for port in (80, 81, 82)]}})
    for port in (81, 82):
        assert programmed() == [False, True, False, False]
        world.unprogrammed_ports.remove(port)
    assert programmed() == [True] * 4 and world.writes["status", "Gateway"] == 2


def test_a_tenant_that_breaks_its_reference_still_gets_the_classs_edits(world):
    world.delete(*OWN_CONFIGURATION)
    world.patch(*CLASS_CONFIGURATION, {"spec": {"sourceRanges": ["10.1.0.0/16"]}})
    gateway = world.settle().get(*GATEWAY)
    assert reason(gateway, "Accepted") == reason(gateway, names.CONFIGURATION_HELD) == "InvalidParameters"
    assert (rule(world)["sourceRanges"], rule(world)["enableICMP"]) == (["10.1.0.0/16"], True)


def test_a_missing_class_changes_nothing_for_a_serving_gateway_or_its_route(world):
    before = rule(world)
    world.delete("GatewayClass", "tidegate")
    gateway = world.settle().get(*GATEWAY)
    assert is_programmed(gateway) and "not found" in condition(gateway, names.CONFIGURATION_HELD)["message"]
    assert rule(world) == before and world.get("TCPRoute", "web", "app")["status"]["parents"]


@pytest.mark.parametrize("refused", [False, True])
def test_a_gateway_that_moves_to_another_controller_is_let_go_whole(world, refused):
    if refused:
        world.delete(*OWN_CONFIGURATION)
    world.settle().put(make.gateway_class("other", controllerName="example.com/other"))
    world.patch(*GATEWAY, {"spec": {"gatewayClassName": "other"}})
    gateway = world.settle().get(*GATEWAY)
    assert world.list("NetworkRule") == claimed(world) == make.addresses(gateway) == []
    assert [each["status"] for each in gateway["status"]["conditions"]] == ["Unknown"] * 2
    assert not gateway["metadata"]["annotations"].get(names.EFFECTIVE_CONFIGURATION)


def test_an_address_is_given_up_only_for_a_whole_new_set_and_nothing_is_hoarded(world):
    held = claimed(world)
    for number in range(1, 4):
        gateway = ask_for(world, f"2001:db8::{number}", "203.0.113.1")
        assert reason(gateway, "Programmed") == "AddressNotUsable"
        assert claimed(world) == rule(world)["vipAddresses"] == held
    assert reason(ask_for(world, *(f"2001:db8::{n}" for n in range(1, 10))), "Programmed") == "AddressNotUsable"
    assert is_programmed(ask_for(world, "2001:db8::1"))
    assert claimed(world) == rule(world)["vipAddresses"] == ["2001:db8::1"]


def test_a_static_address_cannot_override_the_configured_family(world):
    world.patch(*CLASS_CONFIGURATION, {"spec": {"ipAddressType": "ipv4"}})
    assert "ipAddressType" in condition(ask_for(world, "2001:db8::1"), "Programmed")["message"]
    assert "2001:db8::1" not in claimed(world)


def test_going_dual_stack_and_back_keeps_the_first_address(world):
    [held] = claimed(world)
    for type, count in (("dualstack", 2), ("ipv4", 1)):
        world.patch(*OWN_CONFIGURATION, {"spec": {"ipAddressType": type}})
        assert held in rule(world.settle())["vipAddresses"] and len(claimed(world)) == count


@pytest.mark.parametrize("block", ["198.51.100.1", "192.0.2.0/28"], ids=["other addresses", "the same addresses"])
def test_another_pool_moves_the_rule_and_the_claim_to_it(world, block):
    [held] = claimed(world)
    world.pool("far", block, namespace="far")
    world.patch(*OWN_CONFIGURATION, {"spec": {"addressPool": {"namespace": "far", "name": "far"}}})
    [claim], [moved] = world.settle().list("AddressClaim"), world.list("NetworkRule")
    assert claim["spec"]["pool"]["namespace"] == moved["metadata"]["namespace"] == "far"
    assert claimed(world) == rule(world)["vipAddresses"] == [held if "/" in block else block]


def test_a_deleted_pool_leaves_the_address_and_its_backend_ranges_in_force(world):
    held = claimed(world)
    world.pool("default", "192.0.2.0/28", backendRanges=["10.0.0.0/24"])
    world.settle().delete("AddressPool", "default", POOLS)
    world.put(make.endpoint_slice("web", "app", ["10.9.0.1"]))
    gateway = world.settle().get(*GATEWAY)
    assert (rule(world)["vipAddresses"], rule(world)["backends"]) == (held, [])
    assert condition(gateway, names.ADDRESS_OUTSIDE_POOL) and condition(gateway, names.ENDPOINTS_LEFT_OUT)


def test_a_claim_that_is_deleted_or_spoilt_is_restored(world):
    ask_for(world, "192.0.2.9")
    ask_for(world)
    [before] = world.list("AddressClaim")
    world.patch("AddressClaim", "192.0.2.9", "", {"spec": {"configuration": "{"}})
    assert world.settle().get("AddressClaim", "192.0.2.9")["spec"] == before["spec"]
    world.delete("AddressClaim", "192.0.2.9")
    assert [claim["spec"] for claim in world.settle().list("AddressClaim")] == [before["spec"]]


def test_a_deleted_claim_does_not_interrupt_the_rules(world):
    world.delete("AddressClaim", claimed(world)[0])
    assert world.settle().writes["delete", "NetworkRule"] == 0


def test_the_addresses_of_rules_and_nodes_are_not_free_and_the_ends_of_a_block_go_last(world):
    world.pool("default", "198.51.100.0/30")
    world.put(network_rule("by-hand", POOLS, "198.51.100.1", 9999))
    world.put({"kind": "Node", "metadata": {"name": "node"}, "status": {"addresses": [{"address": "198.51.100.2"}]}})
    for name, expected in (("a", ["198.51.100.3"]), ("b", ["198.51.100.0"]), ("c", [])):
        world.put(make.gateway(name, "app", "tidegate"))
        assert make.addresses(world.settle().get("Gateway", name, "app")) == expected
