"""Which routes the router learns, from which node, and when."""

import pytest

from tests.support.objects import unique_vip
from tests.traffic.support.site import VIP_RANGES, unique_vip6, until
from tests.traffic.support.stream import stream

two_nodes = pytest.mark.lab(nodes=2)


def preferences(site, vip):
    return {route.node: route.local_preference for route in site.router.routes(vip)}


def advertised(site, name):
    return site.wait_for("BGPAdvertisement", name, lambda advertisement: True)["spec"]


@two_nodes
def test_both_nodes_announce_each_vip_and_the_primary_is_preferred(site):
    site.join_with_bgp()
    vip, vip6 = unique_vip(), unique_vip6()
    site.serve("web", [vip, vip6])
    primary, standby = site.primary_and_standby("web")
    assert advertised(site, "web") == {"prefixes": [f"{vip}/32", f"{vip6}/128"], "primaryNode": primary.name}
    until(lambda: preferences(site, vip) == preferences(site, vip6) == {primary.name: 100, standby.name: 50})
    for address in (vip, vip6):
        site.wait_until_carried_by(primary, address)
    for node in site.nodes:
        site.wait_for_session("router", lambda session: session["state"] == "Established", node.name)


@two_nodes
def test_an_ebgp_router_prefers_the_primary_by_med(site):
    site.router.start_bird(site.nodes, node_asn=4_200_000_001, port=1179)
    site.add_pool()
    site.add_peer(localASN=4_200_000_001, port=1179, holdTimeSeconds=9)
    site.join()
    vip = site.serve("web")
    primary, standby = site.primary_and_standby("web")
    until(lambda: len(site.announcers(vip)) == 2)
    med = {route.node: route.med for route in site.router.routes(vip)}
    assert med[primary.name] < med[standby.name]
    site.wait_until_carried_by(primary, vip)
    assert "/9\n" in site.router.birdc("show protocols all").partition("Hold timer:")[2]


def test_the_router_learns_a_vip_only_after_it_is_forwarded_and_loses_it_before_that_stops(site):
    site.join_with_bgp()
    # Now a datagram from the router is unreachable with no route, and meets silence with a route but no forwarding.
    site.node.ip(f"route add blackhole {VIP_RANGES[0]}")
    vip = unique_vip()
    with stream(site.router, vip, "udp", interval=0.001) as outcomes:
        for _ in range(3):
            site.serve("dns", vip, protocol="udp")
            until(lambda: site.router.probe(vip, 80, "udp"))
            site.delete("NetworkRule", "dns")
            assert site.router.next_hop(vip) is None
            assert vip not in site.node.run("nft", "list ruleset")
            assert site.names("BGPAdvertisement") == set()
    assert set(outcomes) == {"unreachable", "backend-1"}, outcomes


def test_only_accepted_rules_inside_a_pool_of_a_namespace_with_a_peer_are_advertised(site):
    site.router.start_bird(site.nodes)
    site.join()
    inside, outside, refused = unique_vip(), unique_vip(), unique_vip()
    site.add_pool(f"{inside}/32", f"{refused}/32")
    site.create_rule("refused", refused, backends=[{"address": "127.0.0.1", "port": 80}])
    site.serve("stray")
    site.serve("web", [inside, outside])
    site.installation.roles.wait_until_idle()
    assert site.names("BGPAdvertisement") == set()

    site.add_peer()
    site.wait_until_carried_by(site.node, inside)
    assert site.names("BGPAdvertisement") == {"web"}
    assert [route.prefix for route in site.router.routes()] == [f"{inside}/32"]
    assert site.client.probe(inside, 81).outcome == "refused"

    site.patch("AddressPool", "pool", addresses=[f"{outside}-{outside}"])
    until(lambda: [route.prefix for route in site.router.routes()] == [f"{outside}/32"])

    site.delete("BGPPeer", "router")
    until(lambda: not site.router.routes() and not site.names("BGPAdvertisement") and not site.node.pids("bird"))


def test_a_shared_vip_stays_announced_until_its_last_rule_goes(site):
    site.join_with_bgp()
    vip = site.serve("first", port=443)
    site.serve("second", vip)
    advertised(site, "second")
    site.wait_until_carried_by(site.node, vip)
    with stream(site.client, vip) as outcomes:
        site.delete("NetworkRule", "first")
    assert set(outcomes) == {"backend-1"}, outcomes
    site.delete("NetworkRule", "second")
    until(lambda: not site.router.routes())


@two_nodes
def test_draining_the_primary_moves_traffic_without_a_failure_and_keeps_its_connections(site):
    site.join_with_bgp()
    vip = site.serve("web")
    site.serve("dns", vip, protocol="udp")
    primary, standby = site.primary_and_standby("web")
    until(lambda: len(site.announcers(vip)) == 2)
    site.wait_until_carried_by(primary, vip)
    # This backend stands for a client whose path still leads to the drained node.
    site.lab.route_through(primary)
    with site.backends[2].flow(vip, 80) as kept, stream(site.client, vip, "udp") as outcomes:
        assert kept.ask()
        site.patch("NetworkGateway", primary.name, drain=True)
        site.wait_until_carried_by(standby, vip)
        until(lambda: preferences(site, vip) == {standby.name: 100})
        assert kept.ask()
    assert set(outcomes) == {"backend-1"}, outcomes

    site.patch("NetworkGateway", primary.name, drain=False)
    until(lambda: len(site.announcers(vip)) == 2)
    assert site.primary_and_standby("web") == [standby, primary]


@two_nodes
def test_bfd_moves_traffic_off_a_primary_that_dies_without_a_word(site):
    site.router.start_bird(site.nodes, bfd=True)
    site.add_pool()
    site.add_peer(bfd=True, holdTimeSeconds=240)
    site.join()
    vip = site.serve("web")
    primary, standby = site.primary_and_standby("web")
    site.wait_until_carried_by(primary, vip)
    until(lambda: site.router.birdc("show bfd sessions").count(" Up ") == 2)
    primary.ip("link set eth0 down")
    site.agents[primary.name].kill()
    site.wait_until_carried_by(standby, vip)


@two_nodes
def test_a_deleted_gateway_is_withdrawn_and_a_rule_deleted_after_its_nodes_leaves_nothing(site):
    site.join_with_bgp()
    vip = site.serve("web")
    primary, standby = site.primary_and_standby("web")
    site.wait_until_carried_by(primary, vip)

    site.delete("NetworkGateway", primary.name)
    until(lambda: site.announcers(vip) == {standby.name})
    site.wait_until_carried_by(standby, vip)
    site.wait_for("BGPAdvertisement", "web", lambda current: current["spec"]["primaryNode"] == standby.name)
    site.wait_for_status("BGPPeer", "router", lambda status: len(status.get("sessions", ())) == 1)

    site.delete("NetworkGateway", standby.name)
    site.delete("NetworkRule", "web")
    until(lambda: not site.router.routes() and not site.names("BGPAdvertisement"))
    until(lambda: not any(vip in node.run("nft", "list ruleset") for node in site.nodes))
    until(lambda: not site.names("NodeReport"))


def test_a_leaving_node_withdraws_before_it_stops_forwarding(site):
    site.join_with_bgp()
    site.node.ip(f"route add blackhole {VIP_RANGES[0]}")
    vip = site.serve("dns", protocol="udp")
    until(lambda: site.router.probe(vip, 80, "udp"))
    with stream(site.router, vip, "udp", interval=0.001) as outcomes:
        site.delete("NetworkGateway", "node-1")
        until(lambda: vip not in site.node.run("nft", "list ruleset"))
    assert set(outcomes) == {"backend-1", "unreachable"}, outcomes
