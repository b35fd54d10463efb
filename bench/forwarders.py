"""What turns objects in the API server into forwarding. Each contender has a node and a range of VIPs of its own."""

import ipaddress
import time
from abc import ABC, abstractmethod
from collections.abc import Sequence

import psutil
import yaml

from bench.observer import Observer
from bench.population import create_all
from bench.usage import wait_until_quiet
from tidegate.sandbox import manifests
from tidegate.sandbox.client import Object
from tidegate.sandbox.errors import WaitTimeout
from tidegate.sandbox.network.agent import start_agent
from tidegate.sandbox.network.host import Node
from tidegate.sandbox.network.lab import ECHO_PORTS, Lab
from tidegate.sandbox.process import Process
from tidegate.sandbox.programs import kubernetes_programs
from tidegate.sandbox.stack import Sandbox

NAMESPACE = "bench"
PORT = 80


class Forwarder(ABC):
    """A VIP serves `PORT` from all of the lab's backends, which see the node's address."""

    name: str
    network: ipaddress.IPv4Network

    def __init__(self, sandbox: Sandbox, lab: Lab, node: Node) -> None:
        self.node = node
        self.vips: list[str] = []
        self._sandbox, self._api, self._backends = sandbox, sandbox.cluster.api, [host.ipv4 for host in lab.backends]
        lab.router.route(node, str(self.network))
        # An early datagram is dropped before its flow is tracked, and cannot circle between the node and the router.
        node.ip(f"route add blackhole {self.network}")
        self.process = self._start()

    def new_rule(self, protocol: str = "udp", backend_port: int = ECHO_PORTS[0]) -> tuple[str, Sequence[Object]]:
        """An unused VIP, and the objects to create for it, in order."""
        self.vips.append(vip := str(self.network[256 + len(self.vips)]))
        return vip, self._objects(vip, protocol, backend_port)

    def grow_to(self, rules: int) -> None:
        create_all(self._sandbox.cluster, [obj for _ in range(rules - len(self.vips)) for obj in self.new_rule()[1]])

    def shut_down(self) -> None:
        """Leave the node as a reboot would."""
        self.process.kill()
        self.node.run("nft", "flush", "ruleset")
        self.node.run("conntrack", "--flush")

    @abstractmethod
    def wait_until_quiet(self) -> None: ...

    def settle(self) -> None:
        """Wait until nothing is left to do after a large change."""
        self.wait_until_quiet()

    @abstractmethod
    def _start(self) -> Process:
        """Start everything, and return the process that programs the node."""

    @abstractmethod
    def _objects(self, vip: str, protocol: str, backend_port: int) -> Sequence[Object]: ...


class Tidegate(Forwarder):
    name = "Tidegate"
    network = ipaddress.IPv4Network("198.18.0.0/16")

    def wait_until_quiet(self) -> None:
        wait_until_quiet([*self._sandbox.roles.processes, self.process])

    def settle(self) -> None:
        self._api.wait_for("NetworkGateway", self.node.name, NAMESPACE, manifests.is_ready)
        self.wait_until_quiet()
        Observer(self._api, NAMESPACE, manifests.is_programmed).wait(self._check)
        self.wait_until_quiet()

    def _start(self) -> Process:
        self._sandbox.roles.start_pipeline()
        self._api.create(manifests.network_gateway(self.node.name, NAMESPACE))
        agent = start_agent(self._sandbox, self.node, NAMESPACE)
        self._api.wait_for("NetworkGateway", self.node.name, NAMESPACE, manifests.is_ready)
        return agent

    def _objects(self, vip: str, protocol: str, backend_port: int) -> Sequence[Object]:
        backends = [{"address": address, "port": backend_port} for address in self._backends]
        return [manifests.network_rule(vip, NAMESPACE, vip, PORT, protocol=protocol, backends=backends)]

    def _check(self) -> None:
        self._sandbox.check()
        self.process.check()


class KubeProxy(Forwarder):
    name = "kube-proxy"
    network = ipaddress.IPv4Network("10.96.0.0/16")  # the sandbox's range for Services

    def grow_to(self, rules: int) -> None:
        # Left running, it would sync without pause, and only slow the set-up.
        self.process.kill()
        super().grow_to(rules)
        self.process.start()

    def wait_until_quiet(self) -> None:
        # Most of a sync is spent in its child, nft.
        deadline = time.monotonic() + 600
        while time.monotonic() < deadline:
            reaped = (process := psutil.Process(self.process.pid)).cpu_times().children_system
            wait_until_quiet([self.process])
            if not process.children() and process.cpu_times().children_system == reaped:
                return
        raise WaitTimeout("kube-proxy is still syncing after 600 s")

    def _start(self) -> Process:
        status = {"addresses": [{"type": "InternalIP", "address": self.node.ipv4}]}
        self._api.create({"apiVersion": "v1", "kind": "Node", "metadata": {"name": self.node.name}, "status": status})
        config = {
            "apiVersion": "kubeproxy.config.k8s.io/v1alpha1",
            "kind": "KubeProxyConfiguration",
            "mode": "nftables",
            "hostnameOverride": self.node.name,
            "clientConnection": {"kubeconfig": str(self._sandbox.cluster.kubeconfig), "qps": 1000, "burst": 1000},
            # No periodic sync gets in the way of a timed one.
            "nftables": {"minSyncPeriod": "1ms", "syncPeriod": "1h", "masqueradeAll": True},
            # Zero leaves each setting alone. The table's size is the host's, even from inside a namespace.
            "conntrack": {"maxPerCore": 0, "min": 0, "tcpEstablishedTimeout": "0s", "tcpCloseWaitTimeout": "0s"},
            "oomScoreAdj": 0,
        }
        path = self.node.directory / "kube-proxy.yaml"
        path.write_text(yaml.safe_dump(config))
        self.node.relay(self._sandbox.cluster.apiserver.port)
        return self.node.start(self.name, kubernetes_programs() / "kube-proxy", f"--config={path}")

    def _objects(self, vip: str, protocol: str, backend_port: int) -> Sequence[Object]:
        name = f"vip-{vip.replace('.', '-')}"
        metadata = {"name": name, "namespace": NAMESPACE}
        endpoints = {
            "apiVersion": "discovery.k8s.io/v1",
            "kind": "EndpointSlice",
            "metadata": {**metadata, "labels": {"kubernetes.io/service-name": name}},
            "addressType": "IPv4",
            "ports": [{"name": "", "protocol": protocol.upper(), "port": backend_port}],
            "endpoints": [{"addresses": [address]} for address in self._backends],
        }
        spec = {"clusterIP": vip, "ports": [{"protocol": protocol.upper(), "port": PORT}]}
        # The slice comes last because it is the quicker to create: a Service waits for its address to be allocated.
        return [{"apiVersion": "v1", "kind": "Service", "metadata": metadata, "spec": spec}, endpoints]
