"""What the kernel counts for each rule."""

from contextlib import ExitStack, closing
from socket import AF_INET, SOCK_DGRAM

from tests.workers.node.kernel.support import service
from tidegate.workers.node.model import Target

NOTHING = (0, (0, 0), (0, 0))


def ask_on_new_flows(lab, count, vip, protocol):
    """They are open together, since a UDP socket that got an earlier one's port would continue its flow."""
    with ExitStack() as flows:
        return [flows.enter_context(lab.client.flow(vip, 80, protocol)).ask().outcome for _ in range(count)]


def test_connections_and_both_directions_are_counted_for_their_own_rule(lab, forwarder, vip, protocol):
    forwarder.update({"web": (service(lab, vip, protocol),), "idle": (service(lab, vip, protocol, port=81),)})
    assert ask_on_new_flows(lab, 7, vip, protocol) == ["backend-1"] * 7
    counted = forwarder.traffic()
    assert counted["idle", vip] == NOTHING
    connections, inbound, outbound = counted["web", vip]
    assert connections == 7
    assert inbound.packets >= 7 <= outbound.packets
    if protocol == "udp":
        assert inbound.packets == outbound.packets == 7
        assert outbound.bytes > inbound.bytes


def test_the_bytes_of_an_open_connection_are_counted(lab, forwarder, vip):
    forwarder.serve(service(lab, vip))
    with closing(lab.client.flow(vip, 80, "tcp")) as flow:
        assert flow.ask()
        flow.transfer(500_000)
    connections, inbound, outbound = forwarder.traffic()["web", vip]
    assert connections == 1
    assert 500_000 < inbound.bytes < 750_000
    assert 500_000 < outbound.bytes < 750_000


def test_a_packet_from_the_node_to_itself_is_counted_once(lab, node, forwarder):
    vip = "198.18.0.1"
    forwarder.serve(service(lab, vip, "udp")._replace(targets=(Target(node.inner_ipv4, 9000, 1),)))
    with node.socket(AF_INET, SOCK_DGRAM) as server, node.socket(AF_INET, SOCK_DGRAM) as client:
        server.bind((node.inner_ipv4, 9000))
        server.settimeout(10)
        client.sendto(b"12345", (vip, 80))
        assert server.recv(10) == b"12345"
    assert forwarder.traffic()["web", vip] == (1, (1, 33), (0, 0))


def test_counts_outlast_an_edit_and_a_restart_and_are_no_damage(lab, forwarder, vip):
    forwarder.serve(service(lab, vip, "udp"))
    ask_on_new_flows(lab, 3, vip, "udp")
    before = forwarder.traffic()
    assert before["web", vip].connections == 3

    edited = service(lab, vip, "udp", (None, 1), preserve_client_ip=True)
    forwarder.serve(edited)
    forwarder.restart()
    forwarder.take_transactions()
    forwarder.serve(edited)
    assert forwarder.repair() is None
    assert forwarder.take_transactions() == []
    assert forwarder.traffic() == before

    forwarder.serve()
    assert forwarder.traffic() == {}
    forwarder.serve(edited)
    assert forwarder.traffic()["web", vip] == NOTHING


def test_a_table_that_is_gone_has_no_counts(lab, node, forwarder, vip):
    forwarder.serve(service(lab, vip))
    node.run("nft", "flush ruleset")
    assert forwarder.traffic() == {}
