"""What a change, or a stray segment, does to flows that are open."""

import socket
import struct

import pytest

from tests.support.waiting import eventually
from tests.workers.node.kernel.support import service


def test_a_connection_outlives_its_backend_its_rule_and_the_agent(lab, forwarder, vip):
    forwarder.serve(service(lab, vip))
    with lab.client.flow(vip, 80) as flow:
        assert flow.ask().outcome == "backend-1"
        for change in ((service(lab, vip, weights=(None, 1)),), (service(lab, vip, weights=()),), ()):
            forwarder.serve(*change)
            assert flow.ask()
            forwarder.restart()
            forwarder.serve(*change)
            assert flow.ask()


def test_a_udp_flow_moves_only_when_its_backend_leaves(lab, forwarder, vip):
    forwarder.serve(service(lab, vip, "udp", (1,)))
    with lab.client.flow(vip, 80, "udp") as flow:
        assert flow.ask().outcome == "backend-1"
        forwarder.serve(service(lab, vip, "udp", (1, 1_000_000, 1)))
        forwarder.serve(service(lab, vip, "udp", (1, 1_000_000)))
        forwarder.restart()
        forwarder.serve(service(lab, vip, "udp", (1, 1_000_000)))
        assert flow.ask().outcome == "backend-1"
        forwarder.serve(service(lab, vip, "udp", (None, 1)))
        assert flow.ask().outcome == "backend-2"


def test_a_udp_flow_follows_from_one_backend_to_none_to_one(lab, forwarder, vip):
    with lab.client.flow(vip, 80, "udp") as flow:
        for weights, outcome in (((1,), "backend-1"), ((), "refused"), ((None, 1), "backend-2")):
            forwarder.serve(service(lab, vip, "udp", weights))
            assert flow.ask().outcome == outcome


def test_a_udp_flow_follows_its_rule_coming_and_going(lab, node, forwarder, vip):
    forwarder.update({})
    # The router would send the packets back until their hop limit ran out.
    sink = "chain bounced { type filter hook prerouting priority 0; iif eth0 udp dport 80 drop; }"
    lab.router.run("nft", f"table inet sink {{ {sink}; }}")
    with lab.client.flow(vip, 80, "udp", timeout=0.2) as flow:
        assert not flow.ask()
        assert f"sport={flow.socket.getsockname()[1]}" in node.run("conntrack", "-L", "-d", vip)
        forwarder.serve(service(lab, vip, "udp"))
        flow.socket.settimeout(2)
        assert flow.ask()
        forwarder.serve()
        flow.socket.settimeout(0.2)
        assert not flow.ask()


def test_many_udp_flows_follow_one_update(lab, forwarder, vip):
    ports = range(80, 85)
    forwarder.serve(*(service(lab, vip, "udp", port=port) for port in ports))
    flows = [lab.client.flow(vip, port, "udp") for port in ports]
    assert {flow.ask().outcome for flow in flows} == {"backend-1"}
    forwarder.serve(*(service(lab, vip, "udp", (0, 1), port=port) for port in ports))
    assert {flow.ask().outcome for flow in flows} == {"backend-2"}
    for flow in flows:
        flow.close()


def test_narrowing_the_source_ranges_stops_a_udp_flow(lab, forwarder, vip):
    forwarder.serve(service(lab, vip, "udp"))
    with lab.client.flow(vip, 80, "udp") as flow:
        assert flow.ask()
        forwarder.serve(service(lab, vip, "udp", source_ranges=("172.16.0.0/12", "fd99::/16")))
        flow.socket.settimeout(0.2)
        assert flow.ask().outcome == "silent"


@pytest.mark.parametrize("flushed", [False, True])
def test_a_udp_flow_follows_a_change_that_the_agent_missed(lab, node, forwarder, vip, flushed):
    forwarder.serve(service(lab, vip, "udp"))
    with lab.client.flow(vip, 80, "udp") as flow:
        assert flow.ask().outcome == "backend-1"
        forwarder.restart()
        if flushed:
            node.run("nft", "flush ruleset")
        forwarder.serve(service(lab, vip, "udp", (None, 1)))
        assert flow.ask().outcome == "backend-2"
        forwarder.restart()
        forwarder.update({})
        flow.socket.settimeout(0.2)
        assert not flow.ask()


def test_a_failed_sweep_is_reported_and_tried_again(lab, forwarder, vip):
    forwarder.serve(service(lab, vip, "udp"))
    with lab.client.flow(vip, 80, "udp") as flow:
        assert flow.ask().outcome == "backend-1"
        forwarder.break_conntrack(True)
        forwarder.serve(service(lab, vip, "udp", (None, 1)))
        assert "connection tracking" in forwarder.repair()
        forwarder.break_conntrack(False)
        assert forwarder.repair() is None
        assert flow.ask().outcome == "backend-2"


def test_a_running_ping_is_forgotten_when_ping_is_switched_off(lab, node, forwarder, vip):
    forwarder.serve(service(lab, vip, ping=True))
    forwarder.repair()
    assert lab.client.ping(vip)
    assert "icmp" in node.run("conntrack", "-L", "-d", vip)
    forwarder.serve(service(lab, vip))
    assert forwarder.repair() is None
    assert "icmp" not in node.run("conntrack", "-L", "-d", vip)


def send_segment(host, source, destination, sequence, acknowledged, flags=0x10):
    family = socket.AF_INET6 if ":" in source[0] else socket.AF_INET
    header = struct.pack("!HHIIBBH", source[1], destination[1], sequence, acknowledged, 5 << 4, flags, 1000)
    covered = socket.inet_pton(family, source[0]) + socket.inet_pton(family, destination[0]) + header
    checksum = -sum(struct.unpack(f"!{len(covered) // 2}H", covered), socket.IPPROTO_TCP + 20) % 0xFFFF
    with host.socket(family, socket.SOCK_RAW, socket.IPPROTO_TCP) as raw:
        raw.bind((source[0], 0))
        raw.sendto(header + struct.pack("!HH", checksum, 0), (destination[0], 0))


def count(host, name):
    return int(host.run("nft", f"list counter inet witness {name}").split("packets ")[1].split()[0])


def watch_invalid_packets(node):
    invalid = "meta l4proto tcp ct state invalid counter name"
    table = f"""table inet witness {{
        counter arrived {{}}; counter passed {{}}; counter resets {{}}
        chain early {{ type filter hook prerouting priority -150; {invalid} arrived; }}
        chain local {{ type filter hook input priority 0; {invalid} passed; }}
        chain late {{ type filter hook postrouting priority 0; {invalid} passed; tcp flags rst counter name resets; }}
    }}"""
    node.run("nft", "-f", "-", input=table)


@pytest.mark.parametrize("preserve", [False, True])
def test_an_out_of_window_segment_resets_nothing(lab, node, forwarder, vip, preserve):
    forwarder.serve(service(lab, vip, preserve_client_ip=preserve))
    backend = lab.backends[0]
    with lab.client.flow(vip, 80) as flow:
        seen_as = flow.ask().client
        flow.transfer(200_000)
        client = flow.socket.getsockname()[:2]
        entry = node.run("conntrack", "-L", "-p", "tcp", "-d", vip, "--sport", str(client[1]))
        translated_port = int(entry.rpartition("dport=")[2].split()[0])
        watch_invalid_packets(node)
        # Wherever the window is, some of these lie beyond it.
        for sequence in range(0, 1 << 32, 1 << 30):
            send_segment(backend, (backend.address(vip), 8080), (seen_as, translated_port), sequence, sequence)
            send_segment(lab.client, client, (vip, 80), sequence, sequence)
        flow.transfer(200_000)
        eventually(lambda: count(node, "arrived") >= 2, timeout=10)
        assert (count(node, "passed"), count(node, "resets")) == (0, 0)


def test_invalid_packets_that_are_not_ours_pass(lab, node, forwarder, vip):
    forwarder.serve(service(lab, vip), service(lab, vip, weights=(None, 1), port=81, preserve_client_ip=True))
    watch_invalid_packets(node)
    syn_ack, fin_ack = 0x12, 0x11
    for backend, flags in zip(lab.backends, (fin_ack, syn_ack, fin_ack), strict=True):
        send_segment(backend, (backend.address(vip), 8080), (lab.client.address(vip), 9), 1, 1, flags)
    eventually(lambda: count(node, "passed") == 3, timeout=10)
