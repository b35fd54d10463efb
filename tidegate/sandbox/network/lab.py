"""The lab's layout. Every link carries both families: 10.N.0.H/24 and fd00:N::H/64.

    client --- N=1 --- router --- N=2 --- node-1, node-2, ... --- N=3 --- backend-1, backend-2, ...
     H=2                H=1                H=11, 12, ...                   H=101, 102, ...

The router has no route to the backends, and none to a VIP until it is given or learns one.
"""

from collections.abc import Collection
from contextlib import ExitStack
from pathlib import Path
from typing import Self, TypeVar

from tidegate.sandbox.errors import SandboxError
from tidegate.sandbox.network.host import Host, Node
from tidegate.sandbox.network.namespaces import LabUnavailable, Namespaces, program, script
from tidegate.sandbox.network.router import Router
from tidegate.sandbox.process import Process

ECHO_PORTS = (8080, 8081)
FORWARDING = {"net.ipv4.ip_forward": 1, "net.ipv6.conf.all.forwarding": 1}
_OUTSIDE, _FRONT, _BACK = 1, 2, 3

_Kind = TypeVar("_Kind", bound=Host)


class Lab:
    """Exists inside a `with` block, whose end also ends every process in it. `ipv6_only` holds names of nodes."""

    def __init__(self, directory: Path, *, nodes: int = 1, backends: int = 3, ipv6_only: Collection[str] = ()) -> None:
        self.directory = directory
        self.hosts: list[Host] = []
        self._node_count, self._backend_count, self._ipv6_only = nodes, backends, ipv6_only

    def __enter__(self) -> Self:
        program("ip", "iproute2")
        self._namespaces = Namespaces()
        with ExitStack() as on_failure:
            on_failure.push(self)
            try:
                self._build()
            except SandboxError as error:
                raise LabUnavailable(f"cannot build a network of namespaces: {error}") from error
            self._start_backends()
            on_failure.pop_all()
        return self

    def __exit__(self, *exception: object) -> None:
        for host in self.hosts:
            host.close()
        self._namespaces.close()

    @property
    def processes(self) -> list[Process]:
        return [process for host in self.hosts for process in host.processes]

    def route_through(self, node: Node, *prefixes: str) -> None:
        """Give the router static routes through `node`, and make it the backends' way out.

        Replies to a client whose address was preserved must return through the node that forwarded the request.
        """
        self.router.route(node, *prefixes)
        for backend in self.backends:
            backend.ip(*_default_routes(node.inner_ipv4, node.inner_ipv6))

    def _build(self) -> None:
        # The bridges have a namespace of their own, so that no node's netfilter sees bridged frames.
        self._switch = self._add(Host, "switch")
        self._switch.ip(*(f"link add net{link} up type bridge mcast_snooping 0" for link in (_OUTSIDE, _FRONT, _BACK)))
        self.router = self._add(Router, "router")
        self.router.sysctl(FORWARDING)
        self.router.ipv4, self.router.ipv6 = self._plug(self.router, "eth0", _FRONT, 1)
        outside = self._plug(self.router, "eth1", _OUTSIDE, 1)
        self.client = self._add(Host, "client")
        self.client.ipv4, self.client.ipv6 = self._plug(self.client, "eth0", _OUTSIDE, 2)
        self.client.ip(*_default_routes(*outside))
        self.nodes = [self._add_node(number) for number in range(1, self._node_count + 1)]
        self.backends = [self._add(Host, f"backend-{number}") for number in range(1, self._backend_count + 1)]
        for number, backend in enumerate(self.backends, 101):
            backend.ipv4, backend.ipv6 = self._plug(backend, "eth0", _BACK, number)
        self.route_through(self.nodes[0])

    def _add_node(self, number: int) -> Node:
        node = self._add(Node, f"node-{number}")
        node.sysctl(FORWARDING)
        node.ipv4, node.ipv6 = self._plug(node, "eth0", _FRONT, 10 + number)
        node.inner_ipv4, node.inner_ipv6 = self._plug(node, "eth1", _BACK, 10 + number)
        node.ip(*_default_routes(self.router.ipv4 if node.ipv4 else "", self.router.ipv6))
        return node

    def _add(self, kind: type[_Kind], name: str) -> _Kind:
        host = kind(name, self._namespaces, self.directory)
        self.hosts.append(host)
        return host

    def _plug(self, host: Host, device: str, link: int, number: int) -> tuple[str, str]:
        ipv4 = "" if host.name in self._ipv6_only else f"10.{link}.0.{number}"
        ipv6 = f"fd00:{link}::{number}"
        self._switch.ip(
            f"link add port{link}-{number} up master net{link} type veth peer name {device} netns {host.namespace_path}"
        )
        host.ip(
            "link set lo up",
            f"link set {device} up",
            f"address add {ipv6}/64 dev {device} nodad",
            *([f"address add {ipv4}/24 dev {device}"] if ipv4 else []),
            # Asking makes the kernel act on the new carrier now, not up to a second later.
            f"link show {device}",
        )
        self._switch.ip(f"link show port{link}-{number}", f"link show net{link}")
        return ipv4, ipv6

    def _start_backends(self) -> None:
        servers = [host.start("echo", *script("echo"), host.name, *map(str, ECHO_PORTS)) for host in self.backends]
        for server in servers:
            _wait_until_serving(server)


def _wait_until_serving(server: Process) -> None:
    server.wait_until_ready(lambda: "serving" in server.log())


def _default_routes(ipv4: str, ipv6: str) -> list[str]:
    return [f"route replace {everything} via {hop}" for everything, hop in (("0.0.0.0/0", ipv4), ("::/0", ipv6)) if hop]
