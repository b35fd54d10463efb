"""What a new connection meets."""

from contextlib import closing

import pytest

from tests.workers.node.kernel.support import VIP_RANGES, RemoteForwarder, service
from tidegate.workers.node.model import Target


def assert_shares(lab, vip, protocol, expected):
    """Within 5 points over 1,000 connections. Fair dice miss that up to once in 600 rounds, so three are allowed."""
    for _ in range(3):
        tally = lab.client.tally(1000, vip, 80, protocol)
        assert tally.keys() == expected.keys()
        if all(abs(tally[outcome] - 10 * percent) <= 50 for outcome, percent in expected.items()):
            return
    pytest.fail(f"{tally} is not {expected}")


def client_addresses(lab, vip, count):
    addresses = [f"fd00:1::1:{n:x}" if ":" in vip else f"10.1.0.{n}" for n in range(10, 10 + count)]
    lab.client.add_addresses(*addresses)
    return addresses


def test_a_vip_is_served_from_the_nodes_address(lab, node, forwarder, vip, protocol):
    forwarder.serve(service(lab, vip, protocol))
    inner = node.inner_ipv6 if ":" in vip else node.inner_ipv4
    assert lab.client.probe(vip, 80, protocol) == ("backend-1", inner, lab.backends[0].address(vip), 8080)


def test_the_clients_address_can_be_preserved(lab, forwarder, vip, protocol):
    source = client_addresses(lab, vip, 1)[0]
    forwarder.serve(service(lab, vip, protocol, preserve_client_ip=True))
    assert lab.client.probe(vip, 80, protocol, source=source).client == source


def test_weights_hold(lab, forwarder, vip, protocol):
    forwarder.serve(service(lab, vip, protocol, (70, 30, 0)))
    assert_shares(lab, vip, protocol, {"backend-1": 70, "backend-2": 30})


def test_awkward_weights_and_a_refused_share_hold(lab, forwarder, vip, protocol):
    forwarder.serve(service(lab, vip, protocol, (500_001, 299_999, 0), refused_weight=200_003))
    assert_shares(lab, vip, protocol, {"backend-1": 50, "backend-2": 30, "refused": 20})


@pytest.mark.parametrize("weights", [(), (0, 0)])
def test_a_service_without_usable_backends_refuses(lab, forwarder, vip, protocol, weights):
    forwarder.serve(service(lab, vip, protocol, weights))
    assert lab.client.probe(vip, 80, protocol).outcome == "refused"


@pytest.mark.parametrize("has_route", [True, False])
def test_an_unserved_port_is_refused_and_nothing_bounces(lab, node, forwarder, vip, protocol, has_route):
    forwarder.serve(service(lab, vip, protocol))
    witness = "chain forwarded { type filter hook postrouting priority 0; ip daddr 198.18.0.1 counter; "
    node.run("nft", f"table inet witness {{ {witness} ip6 daddr 2001:db8::1 counter; }}; }}")
    node.ip(*(f"route add unreachable {prefix}" for prefix in VIP_RANGES if not has_route))
    try:
        assert lab.client.probe(vip, 81, protocol).outcome == "refused"
        assert lab.client.probe(vip, 80, protocol)
        assert not lab.client.ping(vip)
    finally:
        node.ip(*(f"route delete unreachable {prefix}" for prefix in VIP_RANGES if not has_route))
    assert node.run("nft", "list table inet witness").count("packets 0 ") == 2


def test_ping_is_answered_while_any_service_on_the_vip_has_it_on(lab, forwarder, vip):
    forwarder.serve(service(lab, vip, ping=True), rule="first")
    forwarder.serve(service(lab, vip, port=81, ping=True), rule="second")
    forwarder.serve(rule="first")
    assert lab.client.ping(vip)
    forwarder.serve(service(lab, vip, port=81), rule="second")
    assert not lab.client.ping(vip)


def test_only_source_ranges_are_admitted_and_they_may_overlap(lab, forwarder, vip, protocol):
    inside, outside = client_addresses(lab, vip, 3)[1:]
    ranges = ("10.1.0.9/30", "10.1.0.11/32", "10.1.0.10/31", "fd00:1::1:9/126", "fd00:1::1:b/128", "172.16.0.0/12")
    forwarder.serve(service(lab, vip, protocol, source_ranges=ranges))
    forwarder.serve(service(lab, vip, protocol, port=81), rule="open")
    assert lab.client.probe(vip, 80, protocol, source=inside)
    assert lab.client.probe(vip, 80, protocol, source=outside, timeout=0.2).outcome == "silent"
    assert lab.client.probe(vip, 81, protocol, source=outside)


def test_a_family_without_a_range_is_not_admitted(lab, forwarder, vip):
    own, other = ("::/0", "0.0.0.0/0") if ":" in vip else ("0.0.0.0/0", "::/0")
    forwarder.serve(service(lab, vip, source_ranges=(other,)))
    assert lab.client.probe(vip, 80, timeout=0.2).outcome == "silent"
    forwarder.serve(service(lab, vip, source_ranges=(own,)))
    assert lab.client.probe(vip, 80)


def test_affinity_is_alike_on_every_node_and_mostly_outlasts_a_backend(lab, node, forwarder, vip, protocol):
    sources = client_addresses(lab, vip, 90)

    def choices():
        return {source: lab.client.probe(vip, 80, protocol, source=source).outcome for source in sources}

    sticky = service(lab, vip, protocol, (1, 1, 1), affinity=True)
    forwarder.serve(sticky)
    before = choices()
    assert set(before.values()) == {"backend-1", "backend-2", "backend-3"}
    with closing(RemoteForwarder(lab.nodes[1])) as other:
        other.start()
        other.serve(sticky._replace(targets=sticky.targets[::-1]))
    lab.route_through(lab.nodes[1], *VIP_RANGES)
    try:
        assert choices() == before
    finally:
        lab.route_through(node, *VIP_RANGES)
    forwarder.serve(service(lab, vip, protocol, (1, 1), affinity=True))
    after = choices()
    assert set(after.values()) == {"backend-1", "backend-2"}
    assert sum(before[source] not in ("backend-3", after[source]) for source in sources) <= 9


@pytest.mark.parametrize("preserve", [False, True])
def test_a_backend_reaches_its_own_vip(lab, forwarder, vip, protocol, preserve):
    forwarder.serve(service(lab, vip, protocol, (1, 1), preserve_client_ip=preserve))
    assert lab.backends[0].tally(50, vip, 80, protocol).keys() == {"backend-1", "backend-2"}


@pytest.mark.parametrize("preserve", [False, True])
def test_the_node_itself_reaches_a_vip(lab, node, forwarder, vip, protocol, preserve):
    forwarder.serve(service(lab, vip, protocol, preserve_client_ip=preserve))
    assert node.probe(vip, 80, protocol).outcome == "backend-1"
    assert node.probe(vip, 81).outcome == "refused"


def test_a_rule_at_the_limits_is_served(lab, node, forwarder, vip):
    if node.run("cat", "/proc/self/uid_map").split()[2] == "1":
        pytest.skip("a user namespace cannot send a transaction this large")
    idle = [Target(lab.backends[1].address(vip), port, 0) for port in range(1, 4096)]
    others = (f"fd99:{n:x}::/32" if ":" in vip else f"172.16.{n >> 8}.{n & 255}/32" for n in range(4094))
    ranges = (*others, "10.1.0.0/24", "fd00:1::/64")
    plain = service(lab, vip, source_ranges=ranges)
    forwarder.serve(plain._replace(targets=(*idle, *plain.targets)))
    assert lab.client.tally(20, vip, 80) == {"backend-1": 20}


def test_connections_spread_over_a_thousand_backends(lab, forwarder, vip):
    addresses = [f"fd00:3::1:{n:x}" if ":" in vip else f"10.3.0.{n}" for n in range(120, 130)]
    lab.backends[0].add_addresses(*addresses)
    redirect = "chain fan_in { type nat hook prerouting priority 0; tcp dport 9000-9099 dnat ip to ip daddr : 8080; "
    lab.backends[0].run(
        "nft", f"table inet ports {{ {redirect} tcp dport 9000-9099 dnat ip6 to ip6 daddr : 8080; }}; }}"
    )
    targets = tuple(Target(address, port, 1) for address in addresses for port in range(9000, 9100))
    forwarder.serve(service(lab, vip)._replace(targets=targets))
    assert {lab.client.probe(vip, 80).address for _ in range(300)} == set(addresses)
