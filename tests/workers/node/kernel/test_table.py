"""Adoption, repair and refusals, against the kernel."""

import re
from contextlib import closing

import pytest

from tests.workers.node.kernel.support import VIPS, RemoteForwarder, service
from tidegate.workers.node.kernel.forwarder import KernelUnavailable
from tidegate.workers.node.model import Target

FOREIGN = "table inet other { chain input { type filter hook input priority 0; tcp dport 9 drop; }; }"


def rules_with_everything(lab):
    ranges = ("10.1.0.0/16", "10.0.0.0/8", "fd00:1::/32", "::ffff:1.2.3.4/128")
    return {
        "web": tuple(service(lab, vip, source_ranges=ranges, ping=True) for vip in VIPS),
        "dns": tuple(service(lab, vip, "udp", (997, 3), port=53, preserve_client_ip=True) for vip in VIPS),
        "ssh": tuple(
            service(lab, vip, weights=(1, 2), port=22, affinity=True, preserve_client_ip=True) for vip in VIPS
        ),
    }


def listing(node):
    """Its words, since the kernel lists elements in no fixed order."""
    return sorted(re.findall(r"[^\s,{}]+", node.run("nft", "list table inet tidegate")))


def test_nothing_changes_before_the_first_update(node, forwarder):
    assert forwarder.repair() is None
    assert node.run("nft", "list ruleset") == ""


def test_a_restart_writes_only_the_difference(lab, forwarder):
    rules = rules_with_everything(lab)
    forwarder.update(rules)
    forwarder.restart()
    forwarder.take_transactions()
    assert forwarder.update(rules) == {}
    assert (forwarder.take_transactions(), forwarder.repair()) == ([], None)
    forwarder.restart()
    del rules["dns"]
    forwarder.update(rules)
    [commands] = forwarder.take_transactions()
    assert all(" . 17 . 53" in line for line in commands.splitlines() if not line.startswith(("delete ", "}")))
    assert lab.client.probe(VIPS[0], 53, "udp").outcome == "refused"


def test_an_endpoint_passes_between_rules_in_one_transaction(lab, forwarder, vip):
    forwarder.serve(service(lab, vip), rule="old")
    forwarder.take_transactions()
    assert forwarder.update({"new": (service(lab, vip, weights=(None, 1)),), "old": ()}) == {}
    assert len(forwarder.take_transactions()) == 1
    assert lab.client.probe(vip, 80).outcome == "backend-2"


def test_another_layout_is_replaced_in_one_transaction(lab, node, forwarder):
    node.run("nft", "table inet tidegate { set vips4 { type inet_service; elements = { 1 }; }; chain former { }; }")
    forwarder.serve(service(lab, VIPS[0]))
    replacement = forwarder.take_transactions()[0]
    assert "delete table" in replacement
    assert VIPS[0] in replacement
    assert "former" not in listing(node)
    assert lab.client.probe(VIPS[0], 80)


DAMAGE = {
    "flush ruleset": "deleted",
    "flush table inet tidegate": "rules",
    "add table inet tidegate { flags dormant; }": "dormant",
    "insert rule inet tidegate translate4 drop": "rules",
    "add chain inet tidegate guard_incoming { policy drop; }": "chains",
    "add chain inet tidegate extra { type filter hook forward priority 0; policy drop; }": "chains",
    "flush map inet tidegate slots4": "missing",
    "delete element inet tidegate vips4 { 198.18.0.1 }": "1 missing",
    "add element inet tidegate restricted4 { 198.18.0.1 . tcp . 22 }": "1 unwanted",
    "add element inet tidegate vips4 { 198.18.0.9 }": "1 unwanted",
    "add element inet tidegate vips4 { * }": "catch-all",
    "delete element inet tidegate slots4 { 198.18.0.1 . tcp . 80 . 100 }; "
    "add element inet tidegate slots4 { 198.18.0.1 . tcp . 80 . 100 : 10.3.0.9 . 1 }": "1 missing, 1 unwanted",
}


@pytest.mark.parametrize("damage", DAMAGE)
def test_damage_is_repaired_and_reported_once(lab, node, forwarder, damage):
    forwarder.update(rules_with_everything(lab))
    before = listing(node)
    node.run("nft", damage)
    assert DAMAGE[damage] in forwarder.repair()
    assert listing(node) == before
    assert lab.client.probe(VIPS[0], 80)
    assert forwarder.repair() is None


def test_an_edit_made_while_no_agent_ran_is_undone(lab, node, forwarder):
    forwarder.serve(service(lab, VIPS[0]))
    node.run("nft", "insert rule inet tidegate translate4 drop")
    forwarder.restart()
    forwarder.serve(service(lab, VIPS[0]))
    assert lab.client.probe(VIPS[0], 80)


def test_an_update_just_after_a_flush_restores_the_rest(lab, node, forwarder, vip):
    forwarder.serve(service(lab, vip))
    node.run("nft", "flush ruleset")
    forwarder.serve(service(lab, vip, port=81), rule="later")
    assert lab.client.probe(vip, 80)
    assert lab.client.probe(vip, 81)
    assert "deleted" in forwarder.repair()


def test_a_saved_ruleset_can_be_loaded_again(lab, node, forwarder, vip):
    forwarder.update(rules_with_everything(lab))
    node.run("nft", "-f", "-", input="flush ruleset\n" + node.run("nft", "list ruleset"))
    assert lab.client.probe(vip, 80)
    forwarder.repair()
    forwarder.serve(service(lab, vip, weights=(None, 1)))
    assert lab.client.probe(vip, 80).outcome == "backend-2"


def test_other_tables_are_left_alone_and_cause_no_reading(lab, node, forwarder):
    node.run("nft", FOREIGN)
    before = node.run("nft", "list table inet other")
    forwarder.update(rules_with_everything(lab))
    readings = forwarder.count_readings()
    for port in range(100, 105):
        node.run("nft", f"add table ip tidegate{port}")
        forwarder.serve(service(lab, VIPS[0], port=port))
        assert forwarder.repair() is None
    assert forwarder.count_readings() == readings
    assert node.run("nft", "list table inet other") == before


@pytest.mark.parametrize("restart", [False, True])
def test_a_rule_that_the_kernel_refuses_fails_alone(lab, forwarder, restart):
    vip = VIPS[0]
    forwarder.serve(service(lab, vip, port=83), rule="83")
    if restart:
        forwarder.restart()
    rules = {str(port): (service(lab, vip, port=port),) for port in range(80, 88)}
    rules["83"] = (service(lab, vip, weights=(None, 1), port=83),)
    forwarder.refuse_transactions_with(lab.backends[1].ipv4)
    refused = forwarder.update(rules)
    assert refused.keys() == {"83"}
    assert "No such file" in refused["83"]
    assert [port for port in range(80, 88) if not lab.client.probe(vip, port)] == [83]
    assert forwarder.repair() is None
    forwarder.refuse_transactions_with(None)
    forwarder.serve(*rules["83"], rule="83")
    assert lab.client.probe(vip, 83).outcome == "backend-2"


def test_a_repair_that_the_kernel_refuses_is_tried_again(lab, node, forwarder):
    forwarder.serve(service(lab, VIPS[0]))
    node.run("nft", "flush ruleset")
    forwarder.refuse_transactions_with("chain")
    assert "could not restore 1 of the rules" in forwarder.repair()
    forwarder.refuse_transactions_with(None)
    assert "deleted" in forwarder.repair()
    assert lab.client.probe(VIPS[0], 80)


def test_an_invalid_rule_is_not_served_at_all(lab, forwarder):
    good = [service(lab, vip) for vip in VIPS]
    forwarder.serve(*good)
    bad = good[1]._replace(targets=(Target("10.3.0.101", 8080, 1),))
    refused = forwarder.update({"web": (good[0], bad), "other": (service(lab, VIPS[0], port=81),)})
    assert refused == {"web": "'10.3.0.101' is not an IPv6 address"}
    assert lab.client.probe(VIPS[0], 80).outcome == "refused"
    assert lab.client.probe(VIPS[0], 81)


def test_what_is_missing_at_the_start_is_named(lab, node, forwarder):
    with closing(RemoteForwarder(node)) as second, pytest.raises(KernelUnavailable, match="another `tidegate node`"):
        second.start()
    powerless = RemoteForwarder(lab.nodes[1], "setpriv", "--bounding-set=-net_admin", "--inh-caps=-net_admin")
    with closing(powerless), pytest.raises(KernelUnavailable, match="CAP_NET_ADMIN"):
        powerless.start()
    with closing(RemoteForwarder(lab.nodes[1])) as bare:
        bare.hide_library()
        with pytest.raises(KernelUnavailable, match="install the nftables package"):
            bare.start()


def test_forwarding_that_is_off_is_named_for_its_family(node, forwarder):
    assert forwarder.forwarding_problems() == {}
    node.sysctl({"net.ipv4.ip_forward": 0})
    problems = forwarder.forwarding_problems()
    node.sysctl({"net.ipv4.ip_forward": 1})
    assert problems.keys() == {4}
    assert "sysctl -w net.ipv4.ip_forward=1" in problems[4]
