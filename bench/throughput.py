"""Requests a second through a VIP: wrk on the lab's client, nginx on its backends, HAProxy, and plain routing."""

import re

from bench.forwarders import PORT
from tidegate.sandbox.errors import SandboxError
from tidegate.sandbox.network.host import Host, Node
from tidegate.sandbox.network.lab import Lab
from tidegate.sandbox.network.namespaces import program
from tidegate.sandbox.process import Process

HTTP_PORT = 8000
HAPROXY_VIP, ROUTED_VIP = "198.19.0.1", "198.19.0.2"
CONNECTIONS = 64
# With no socket left in TIME_WAIT, a host holds only as many ports as it has open connections.
_AMPLE_PORTS = {"net.ipv4.tcp_max_tw_buckets": 0, "net.ipv4.ip_local_port_range": "10000 65000"}

_NGINX = f"""
daemon off; master_process off; user root; pid nginx.pid;
events {{ worker_connections 1000; }}
http {{
    access_log off; keepalive_requests 100000000;
    {" ".join(f"{use}_temp_path .;" for use in ("client_body", "proxy", "fastcgi", "uwsgi", "scgi"))}
    server {{ listen {HTTP_PORT} backlog=4096; return 200 "ok"; }}
}}
"""
# It has one rule where the others have thousands, a thread for each core, no log, and no connection tracking.
_HAPROXY = f"""
global
    maxconn 400
listen vip
    mode tcp
    bind {HAPROXY_VIP}:{PORT} backlog 4096
    balance roundrobin
    option tcp-smart-accept
    option tcp-smart-connect
    timeout connect 5s
    timeout client 30s
    timeout server 30s
"""


def provide_ports(lab: Lab) -> None:
    """Call it before any connection is made."""
    for host in lab.hosts:
        host.sysctl(_AMPLE_PORTS)


def start_backends(lab: Lab) -> None:
    for backend in lab.backends:
        (backend.directory / "nginx.conf").write_text(_NGINX)
        command = (program("nginx", "nginx"), "-p", backend.directory, "-c", "nginx.conf", "-e", "stderr")
        wait_until_serving(backend.start("nginx", *command), backend, backend.ipv4, HTTP_PORT)


def start_haproxy(lab: Lab, node: Node) -> None:
    node.add_addresses(f"{HAPROXY_VIP}/32")
    lab.router.route(node, f"{HAPROXY_VIP}/32")
    path = node.directory / "haproxy.cfg"
    path.write_text(_HAPROXY + "".join(f"    server {host.name} {host.ipv4}:{HTTP_PORT}\n" for host in lab.backends))
    haproxy = node.start("haproxy", program("haproxy", "haproxy"), "-db", "-f", path)
    wait_until_serving(haproxy, lab.client, HAPROXY_VIP, PORT)


def route_plainly(lab: Lab, node: Node) -> None:
    """The ceiling: the node spreads flows over backends that all have the VIP, and translates and tracks nothing."""
    for backend in lab.backends:
        backend.add_addresses(f"{ROUTED_VIP}/32")
    node.sysctl({"net.ipv4.fib_multipath_hash_policy": 1})
    node.ip(f"route add {ROUTED_VIP}/32 " + " ".join(f"nexthop via {backend.ipv4}" for backend in lab.backends))
    lab.route_through(node, f"{ROUTED_VIP}/32")


def wait_until_serving(process: Process, client: Host, address: str, port: int) -> None:
    def connects() -> bool:
        with client.socket() as connection:
            connection.settimeout(0.2)
            return connection.connect_ex((address, port)) == 0

    process.wait_until_ready(connects)


def requests_a_second(lab: Lab, node: Node, vip: str, port: int, *, seconds: int, kept: bool) -> float:
    closing = () if kept else ("--header", "Connection: close")
    load = ("--threads=1", f"--connections={CONNECTIONS}", f"--duration={seconds}s", *closing)
    output = lab.client.run(program("wrk", "wrk"), *load, f"http://{vip}:{port}/", timeout=seconds + 60)
    _rule_out_exhaustion(lab, node, output)
    # A translated flow keeps its port for two minutes, and the hash table is shared with the next contender.
    node.run("conntrack", "--flush")
    return float(output.partition("Requests/sec:")[2].split()[0])


def _rule_out_exhaustion(lab: Lab, node: Node, output: str) -> None:
    done = int(output.partition(" requests in ")[0].split()[-1])
    failures = " ".join(re.findall(r"(?:Socket errors|3xx responses):(.*)", output))
    if not done or sum(map(int, re.findall(r"\d+", failures))) > done / 1000:
        raise SandboxError(f"too many requests failed through {node.name} to compare it: {' '.join(output.split())}")
    for host in (lab.client, node):
        if " tw 0 " not in host.run("cat", "/proc/net/sockstat"):
            raise SandboxError(f"{host.name} has sockets in TIME_WAIT, so it may have run out of ports")
