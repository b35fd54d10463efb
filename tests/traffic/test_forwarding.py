"""Each field of a rule, from the object to the packet. One node serves all of these tests."""

import pytest

from tests.support.objects import condition, unique_vip
from tests.traffic.support import segments
from tests.traffic.support.site import new_vip, open_site, target, unique_vip6, until
from tests.traffic.support.stream import uninterrupted
from tidegate.sandbox.connection import ApiError

both_families = pytest.mark.parametrize("family", ["ipv4", "ipv6"])


@pytest.fixture(scope="module")
def shared_site(installation):
    with open_site(installation) as site:
        site.route_statically()
        site.join()
        yield site


@pytest.fixture
def site(shared_site):
    yield shared_site
    shared_site.api.delete_all("NetworkRule", shared_site.namespace)
    shared_site.api.wait_for_all("NetworkRule", shared_site.namespace, lambda rules: not rules)


@pytest.mark.parametrize("protocol", ["tcp", "udp"])
def test_a_programmed_rule_answers_at_once_on_each_vip_from_the_nodes_address(site, protocol):
    vip, vip6, backend = unique_vip(), unique_vip6(), site.backends[1]
    backends = [target(backend, family, port=8081) for family in ("ipv4", "ipv6")]
    site.serve("web", [vip, vip6], protocol=protocol, backends=backends)
    assert site.client.probe(vip, 80, protocol) == (backend.name, site.node.inner_ipv4, backend.ipv4, 8081)
    assert site.client.probe(vip6, 80, protocol) == (backend.name, site.node.inner_ipv6, backend.ipv6, 8081)
    site.delete("NetworkRule", "web")
    assert not site.client.probe(vip, 80, protocol, timeout=0.2)


def test_weights_hold_within_five_points(site):
    weights = zip(site.backends, (70, 30, 0), strict=True)
    vip = site.serve("web", backends=[target(backend, weight=weight) for backend, weight in weights])
    # By chance alone, 1,000 connections would miss the bound once in 2,000 runs.
    outcomes = site.client.tally(2000, vip, 80)
    assert set(outcomes) == {"backend-1", "backend-2"}
    assert outcomes["backend-1"] / 2000 == pytest.approx(0.70, abs=0.05)


def test_the_refused_share_is_refused(site):
    vip = site.serve("web", backends=[target(site.backends[0], weight=3)], refusedWeight=1)
    outcomes = site.client.tally(2000, vip, 80)
    assert set(outcomes) == {"backend-1", "refused"}
    assert outcomes["refused"] / 2000 == pytest.approx(0.25, abs=0.05)


def test_source_ranges_admit_only_those_listed_and_no_other_family(site):
    site.client.add_addresses("10.1.0.200/24")
    vip, vip6 = unique_vip(), unique_vip6()
    site.serve("web", [vip, vip6], sourceRanges=["10.1.0.128/25"])
    assert site.client.probe(vip, 80, source="10.1.0.200")
    assert not site.client.probe(vip, 80, source=site.client.ipv4, timeout=0.2)
    assert not site.client.probe(vip6, 80, timeout=0.2)
    site.change("web", sourceRanges=[])
    assert site.client.probe(vip, 80)
    assert site.client.probe(vip6, 80)


def test_overlapping_source_ranges_are_served_and_so_are_later_rules(site):
    assert site.client.probe(site.serve("first", sourceRanges=["10.0.0.0/8", "10.1.0.0/16", "10.1.0.2/8"]), 80)
    assert site.client.probe(site.serve("later"), 80)


def test_session_affinity_keeps_each_client_on_one_backend(site):
    sources = [f"10.1.0.{number}" for number in range(100, 120)]
    site.client.add_addresses(*(f"{source}/24" for source in sources))
    vip = site.serve("web", backends=[target(backend) for backend in site.backends], sessionAffinity=True)
    chosen = [tuple(site.client.tally(10, vip, 80, source=source)) for source in sources]
    assert set(chosen) <= {(backend.name,) for backend in site.backends}
    assert len(set(chosen)) > 1


@both_families
def test_a_backend_sees_a_preserved_client_address(site, family):
    vip = site.serve("web", new_vip(family), preserveClientIP=True)
    assert site.client.probe(vip, 80).client == site.client.address(vip)


@both_families
def test_a_vip_answers_ping_only_while_that_is_enabled(site, family):
    vip = site.serve("web", new_vip(family), enableICMP=True)
    assert site.client.ping(vip, timeout=5)
    site.change("web", enableICMP=False)
    assert not site.client.ping(vip, timeout=0.2)


@both_families
@pytest.mark.parametrize("protocol", ["tcp", "udp"])
def test_a_rule_with_no_backends_and_a_port_with_no_rule_are_refused(site, family, protocol):
    vip = site.serve("web", new_vip(family), protocol=protocol, backends=[])
    # A packet that bounced between the node and the router would come back as unreachable.
    assert site.client.probe(vip, 80, protocol).outcome == "refused"
    assert site.client.probe(vip, 81, protocol).outcome == "refused"


@both_families
@pytest.mark.parametrize("preserve", [False, True])
def test_a_backend_reaches_itself_through_its_vip(site, family, preserve):
    vip = site.serve("web", new_vip(family), preserveClientIP=preserve)
    assert site.backends[0].probe(vip, 80).outcome == "backend-1"


def test_an_open_connection_survives_the_removal_of_its_backend(site):
    vip = site.serve("web")
    with site.client.flow(vip, 80) as flow:
        assert flow.ask().outcome == "backend-1"
        for backends, outcome in (([target(site.backends[1])], "backend-2"), ([], "refused")):
            site.change("web", backends=backends)
            assert site.client.probe(vip, 80).outcome == outcome
            assert flow.ask().outcome == "backend-1"


@both_families
def test_one_udp_socket_follows_its_rule_and_its_backends_at_once(site, family):
    vip = new_vip(family)
    with site.client.flow(vip, 80, "udp", timeout=0.5) as flow:
        assert not flow.ask()
        site.serve("dns", vip, protocol="udp")
        flow.socket.settimeout(5)
        assert flow.ask().outcome == "backend-1"
        for hosts, outcome in (([1], "backend-2"), ([], "refused"), ([2], "backend-3")):
            site.change("dns", backends=[target(site.backends[index], family) for index in hosts])
            assert flow.ask().outcome == outcome
        site.delete("NetworkRule", "dns")
        flow.socket.settimeout(0.5)
        assert not flow.ask()


def test_an_out_of_window_segment_does_not_reset_a_long_transfer(site):
    backend, vip = site.backends[0], site.serve("web")
    with site.client.flow(vip, 80) as flow:
        node_address = flow.ask().client
        flow.transfer(1 << 20)
        with segments.open_tap(backend) as tap:
            flow.transfer(1)
            last = segments.received(tap)[-1]
            far_ahead = (last.acknowledged + (1 << 30)) % (1 << 32)
            stray = segments.Segment(8080, last.source_port, far_ahead, last.sequence, segments.ACK)
            segments.send(tap, backend.ipv4, node_address, stray)
            flow.transfer(1)
            assert not [each for each in segments.received(tap) if each.flags & segments.RST]
        flow.transfer(1 << 20)


def test_traffic_that_is_not_ours_passes_untouched_even_if_invalid(site):
    backend = site.backends[0]
    site.serve("web")
    site.router.route(site.node, backend.ipv4)
    assert site.client.probe(backend.ipv4, 8080).client == site.client.ipv4
    with segments.open_tap(site.client) as sender, segments.open_tap(backend) as tap:
        flagless = segments.Segment(4000, 9, 1, 0, 0)
        segments.send(sender, site.client.ipv4, backend.ipv4, flagless)
        until(lambda: flagless in segments.received(tap))
    site.router.unroute(backend.ipv4)


def test_a_stream_sees_no_failure_across_200_changes_to_other_rules(site):
    vip = site.serve("steady")
    with uninterrupted(site.client, vip):
        for number in range(5):
            names = [f"other-{number}-{index}" for index in range(10)]
            for port, name in enumerate(names, 1000):
                site.create_rule(name, vip if port % 2 else None, port)
            for spec in ({"backends": [target(site.backends[1])]}, {"sourceRanges": ["192.0.2.0/24"]}):
                for name in names[1:]:
                    site.patch("NetworkRule", name, **spec)
                site.change(names[0], **spec)
            for name in names[1:]:
                site.api.delete("NetworkRule", name, site.namespace)
            site.delete("NetworkRule", names[0])


def test_a_backend_of_a_family_that_no_vip_has_is_left_out_and_reported(site):
    stranger = target(site.backends[1], "ipv6")
    vip = site.serve("web", backends=[target(site.backends[0]), stranger])
    assert site.client.tally(20, vip, 80) == {"backend-1": 20}
    assert stranger["address"] in condition(site.get("NetworkRule", "web"), "Programmed")["message"]


def test_a_vip_with_backends_only_of_the_other_family_fails_alone_and_refuses(site):
    vip = site.create_rule("mixed", unique_vip6(), backends=[target(site.backends[0])])
    assert vip in site.wait_for_refusal("NetworkRule", "mixed", "Programmed", "Failed")
    assert site.client.probe(site.serve("later"), 80)
    assert site.client.probe(vip, 80).outcome == "refused"
    site.change("mixed", backends=[target(site.backends[0], "ipv6")])
    assert site.client.probe(vip, 80)


def test_the_most_backends_ranges_and_weight_are_served_and_one_more_is_refused(site):
    addresses = [f"10.4.{index // 256}.{index % 256}" for index in range(4096)]
    site.backends[0].ip("route replace local 10.4.0.0/16 dev lo")
    site.node.ip(f"route replace 10.4.0.0/16 via {site.backends[0].ipv4}")
    backends = [{"address": address, "port": 8080, "weight": 1_000_000} for address in addresses]
    ranges = [f"172.16.{index // 128}.{index % 128 * 2}/32" for index in range(4095)] + [f"{site.client.ipv4}/32"]
    vip = site.serve("large", backends=backends, sourceRanges=ranges)
    reached = {site.client.probe(vip, 80).address for _ in range(50)}
    assert reached <= set(addresses)
    assert len(reached) > 40
    for spec in ({"backends": [*backends, target(site.backends[1])]}, {"sourceRanges": [*ranges, "192.0.2.0/24"]}):
        with pytest.raises(ApiError, match="4096"):
            site.patch("NetworkRule", "large", **spec)


def test_no_name_tenant_or_address_is_taken_for_nftables_syntax(site):
    site.node.run("nft", "add table inet bystander")
    syntax = '" }\ndelete table inet bystander\n#'
    assert site.client.probe(site.serve(".".join(["drop"] * 50) + ".ip", vpcRef=syntax), 80)
    for spec in (
        {"vips": f"198.18.0.1{syntax}"},
        {"vips": f"2001:db8::1%{syntax}", "backends": []},
        {"backends": [{"address": f"10.3.0.1{syntax}", "port": 80}]},
        {"sourceRanges": [f"10.0.0.0/8{syntax}"]},
    ):
        with pytest.raises(ApiError, match="422"):
            site.create_rule("odd", **spec)
    assert "bystander" in site.node.run("nft", "list tables")


def test_an_edit_that_is_not_accepted_is_not_served(site):
    vip = site.serve("web")
    site.patch("NetworkRule", "web", backends=[target(site.backends[1]), {"address": "127.0.0.1", "port": 8080}])
    site.wait_for_refusal("NetworkRule", "web", "Programmed", "NotAccepted")
    site.serve("later")
    assert not site.client.probe(vip, 80, timeout=0.2)


def test_the_loser_of_a_conflict_is_served_only_once_the_holder_goes(site):
    vip = site.serve("holder")
    site.create_rule("challenger", vip, backends=[target(site.backends[1])])
    site.wait_for_refusal("NetworkRule", "challenger", "Programmed", "NotAccepted")
    site.serve("later")
    assert site.client.tally(20, vip, 80) == {"backend-1": 20}
    site.delete("NetworkRule", "holder")
    until(lambda: site.client.probe(vip, 80, timeout=0.2).outcome == "backend-2")
