"""The network lab, with rules and routes written by the test in place of Tidegate's."""

import socket
import subprocess
import sys

import psutil
import pytest

from tests.support.lab import open_lab, require_namespaces
from tests.support.waiting import eventually

FORWARD = """
table inet test {
    chain in { type nat hook prerouting priority -100; %s; }
    chain out { type nat hook postrouting priority 100; masquerade; }
}
"""
ANNOUNCE = """
router id 1.1.1.1;
protocol device { }
protocol static { ipv4; route 198.18.0.1/32 blackhole; }
protocol bgp {
    local as 65000; neighbor 10.2.0.1 as 65000; direct; password "secret";
    ipv4 { export filter { bgp_local_pref = 50; bgp_med = 7; accept; }; };
}
"""
ABANDON = """
import pathlib, sys
from tidegate.sandbox.network.lab import Lab
with Lab(pathlib.Path(sys.argv[1])) as lab:
    lab.client.run("sh", "-c", "setsid sleep 60 >/dev/null 2>&1 &")
    print(*(pid for host in lab.hosts for pid in host.pids()), flush=True)
    sys.stdin.read()
"""


def is_alive(pid):
    try:
        return psutil.Process(pid).status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False


@pytest.mark.parametrize(("family", "vip"), [("ip", "198.18.0.1"), ("ip6", "2001:db8::1")])
def test_the_client_reaches_a_backend_only_through_a_node(lab, family, vip):
    [node], backend = lab.nodes, lab.backends[1]
    assert lab.client.probe(backend.address(vip), 8080).outcome == "unreachable"
    lab.route_through(node, vip)
    node.run("nft", "-f", "-", input=FORWARD % f"{family} daddr {vip} dnat {family} to {backend.address(vip)}")
    inner = node.inner_ipv4 if family == "ip" else node.inner_ipv6
    for protocol in ("tcp", "udp"):
        assert lab.client.probe(vip, 8081, protocol, timeout=0.9) == ("backend-2", inner, backend.address(vip), 8081)
        assert lab.client.tally(100, vip, 9, protocol) == {"refused": 100}
    assert lab.client.ping(vip)
    assert not lab.client.ping(backend.address(vip))
    with lab.client.flow(vip, 8080) as flow:
        assert flow.ask()
        flow.transfer(1 << 20)
        assert flow.ask().outcome == "backend-2"


def test_the_router_learns_and_installs_routes(lab):
    [node] = lab.nodes
    lab.router.start_bird(lab.nodes, password="secret")
    (node.directory / "bird.conf").write_text(ANNOUNCE)
    node.start("bird", "bird", "-f", "-c", "bird.conf", "-s", "bird.ctl")
    assert eventually(lab.router.routes) == [("198.18.0.1/32", "node-1", node.ipv4, True, 50, 7)]
    assert lab.router.established() == {"node-1"}
    eventually(lambda: lab.router.next_hop("198.18.0.1") == node.ipv4)


def test_a_relay_can_be_cut_and_restored(lab, nats):
    [node] = lab.nodes

    def greeting():
        with node.socket() as connection:
            connection.settimeout(10)
            connection.connect(("127.0.0.1", nats.port))
            return connection.recv(4)

    node.relay(nats.port)
    assert greeting() == b"INFO"
    node.cut()
    with pytest.raises(ConnectionRefusedError):
        greeting()
    node.relay()
    assert greeting() == b"INFO"


def test_a_lab_leaves_the_host_alone_and_ends_its_daemons():
    interfaces = socket.if_nameindex()
    with open_lab(nodes=2, ipv6_only=["node-2"]) as lab:
        assert socket.if_nameindex() == interfaces
        assert lab.nodes[1].run("ip", "-4", "address", "show", "scope", "global") == ""
        lab.client.run("sh", "-c", "setsid sleep 60 >/dev/null 2>&1 &")
        [daemon] = eventually(lambda: lab.client.pids("sleep"))
    eventually(lambda: not is_alive(daemon), timeout=10)


def test_nothing_in_a_lab_outlives_a_killed_owner(tmp_path):
    require_namespaces()
    command = [sys.executable, "-c", ABANDON, tmp_path]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as owner:
        pids = [int(pid) for pid in owner.stdout.readline().split()]
        pids += [child.pid for child in psutil.Process(owner.pid).children()]
        owner.kill()
    assert len(set(pids)) == 5  # three backends, the daemon and the keeper
    eventually(lambda: not any(map(is_alive, pids)), timeout=10)
