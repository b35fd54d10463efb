"""What a real router learns."""

import os
import signal
import socket

import pytest

from tests.support.waiting import eventually
from tidegate.sandbox.network.router import ASN
from tidegate.workers.node.model import Peer

pytestmark = pytest.mark.lab(backends=0)

VIP4, VIP6 = "198.18.0.1", "2001:db8::1"
PRIMARY = {f"{VIP4}/32": True, f"{VIP6}/128": True}
STANDBY = dict.fromkeys(PRIMARY, False)


def next_hops(router):
    return router.next_hop(VIP4), router.next_hop(VIP6)


@pytest.mark.lab(nodes=2, backends=0)
@pytest.mark.parametrize(("node_asn", "attribute"), [(ASN, "local_preference"), (4_200_000_000, "med")])
def test_the_router_prefers_the_primary_and_follows_a_change(lab, speaker_on, node_asn, attribute):
    router, (first, second) = lab.router, lab.nodes
    router.start_bird(lab.nodes, node_asn=node_asn)
    peers = [Peer("router", router.ipv4, ASN, node_asn)]
    one, two = speaker_on(first), speaker_on(second)
    assert one.update(peers, PRIMARY) == two.update(peers, STANDBY) == {}

    eventually(lambda: len(router.routes()) == 4 and next_hops(router) == (first.ipv4, first.ipv6))
    primary, standby = (100, 50) if attribute == "local_preference" else (50, 100)
    assert {(r.node, getattr(r, attribute)) for r in router.routes()} == {(first.name, primary), (second.name, standby)}
    assert one.sessions() == {"router": ("Established", "")}

    one.update(peers, STANDBY)
    two.update(peers, PRIMARY)
    eventually(lambda: next_hops(router) == (second.ipv4, second.ipv6))
    assert set(count_row(router.birdc('show protocols all "node*"'), "Import withdraws")) == {0}

    two.update(peers, {})
    eventually(lambda: next_hops(router) == (first.ipv4, first.ipv6))


@pytest.mark.lab(nodes=2, backends=0, ipv6_only=["node-2"])
def test_an_ipv6_session_carries_both_families_even_from_a_node_without_ipv4(lab, speaker_on):
    router = lab.router
    router.start_bird(lab.nodes)
    for node in lab.nodes:
        speaker_on(node).update([Peer("router", router.ipv6, ASN, ASN)], PRIMARY)

    expected = {(prefix, node.ipv6) for prefix in PRIMARY for node in lab.nodes}
    eventually(lambda: {(route.prefix, route.next_hop) for route in router.routes()} == expected)
    eventually(lambda: router.next_hop(VIP4) in {node.ipv6 for node in lab.nodes})


def test_without_extended_next_hops_ipv4_routes_use_the_nodes_ipv4_address(lab, speaker_on):
    router, [node] = lab.router, lab.nodes
    router.start_bird([node])
    edit_config(router, "extended next hop on;", "")
    speaker_on(node).update([Peer("router", router.ipv6, ASN, ASN)], PRIMARY)

    eventually(lambda: next_hops(router) == (node.ipv4, node.ipv6))


def test_the_node_imports_nothing_and_leaves_its_kernel_and_port_179_alone(lab, speaker_on):
    router, [node] = lab.router, lab.nodes
    router.start_bird([node], port=1790)
    edit_config(router, "import all; export none;", "import all; export all;")
    before = node.run("ip", "route"), node.run("ip", "-6", "route")
    speaker = speaker_on(node)

    with node.socket() as other_daemon:
        other_daemon.bind(("0.0.0.0", 179))
        other_daemon.listen()
        speaker.update([Peer("router", router.ipv4, ASN, ASN, port=1790)], PRIMARY)
        eventually(lambda: len(router.routes()) == 2)

    def birdc(command):
        return node.run("birdc", "-s", speaker.directory / "bird.ctl", command)

    eventually(lambda: any(count_row(birdc("show protocols all"), "Import updates")))
    assert "peer_" not in birdc("show route")
    assert (node.run("ip", "route"), node.run("ip", "-6", "route")) == before


@pytest.mark.lab(nodes=3, backends=0)
def test_only_the_right_password_opens_a_session(lab, speaker_on):
    router, password = lab.router, "a \\ {b}; #é /*"
    router.start_bird(lab.nodes, password=password)
    right, wrong, missing = speakers = [speaker_on(node) for node in lab.nodes]
    peer = Peer("router", router.ipv4, ASN, ASN, password=password.encode())
    wrong.update([peer._replace(password=b"wrong")], PRIMARY)
    missing.update([peer._replace(password=None)], PRIMARY)
    right.update([peer], PRIMARY)

    eventually(lambda: right.established() and router.established())
    eventually(lambda: wrong.sessions()["router"].state == missing.sessions()["router"].state == "Connect")
    assert router.established() == {"node-1"}

    for speaker in speakers:
        speaker.update([peer], PRIMARY)
    eventually(lambda: len(router.established()) == 3)


@pytest.mark.lab(nodes=2, backends=0)
def test_bfd_moves_traffic_off_a_node_that_falls_silent(lab, speaker_on):
    router, (first, second) = lab.router, lab.nodes
    router.start_bird(lab.nodes, bfd=True)
    peers = [Peer("router", router.ipv4, ASN, ASN, hold_seconds=0, bfd=True)]  # No hold timer, so only BFD can tell.
    primary = speaker_on(first)
    primary.update(peers, PRIMARY)
    speaker_on(second).update(peers, STANDBY)
    eventually(lambda: router.birdc("show bfd sessions").count(" Up ") == 2 and router.next_hop(VIP4) == first.ipv4)

    os.kill(primary.bird_pid(), signal.SIGSTOP)
    eventually(lambda: router.next_hop(VIP4) == second.ipv4)


@pytest.mark.parametrize("family", [socket.AF_INET, socket.AF_INET6])
def test_a_peer_beyond_a_router_gets_multihop_bgp_and_bfd(lab, speaker_on, bird, family):
    distant, [node] = lab.client, lab.nodes
    theirs, ours = (distant.ipv4, node.ipv4) if family == socket.AF_INET else (distant.ipv6, node.ipv6)
    config, control = distant.directory / "bird.conf", distant.directory / "bird.ctl"
    config.write_text(
        f"""router id {distant.ipv4}; protocol device {{}} protocol bfd {{}}
        protocol bgp {{ local {theirs} as 65001; neighbor {ours} as 65002; multihop; passive; bfd on;
            ipv4 {{ import all; export none; }}; ipv6 {{ import all; export none; }}; }}"""
    )
    distant.start("bird", bird, "-f", "-c", config, "-s", control)
    speaker_on(node).update([Peer("distant", theirs, 65001, 65002, bfd=True)], PRIMARY)

    def shows(command, *texts):
        output = distant.run("birdc", "-s", control, command, check=False)
        return all(text in output for text in texts)

    eventually(lambda: shows("show route all", *PRIMARY, f"next_hop: {node.ipv4}", f"next_hop: {node.ipv6}"))
    eventually(lambda: shows("show bfd sessions", " Up "))


def edit_config(router, old, new):
    config = router.directory / "bird.conf"
    assert old in config.read_text()
    config.write_text(config.read_text().replace(old, new))
    assert "Reconfigur" in router.birdc("configure")


def count_row(output, heading):
    """The first counter of each of BIRD's rows of route statistics with this heading."""
    return [int(line.split(":")[1].split()[0]) for line in output.splitlines() if line.strip().startswith(heading)]
