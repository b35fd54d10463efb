"""What `first-packet` measures: something that turns objects in the API server into forwarding on a node."""

from concurrent.futures import ThreadPoolExecutor
from typing import Protocol

from bench.observer import Observer
from tidegate.sandbox import manifests
from tidegate.sandbox.network.agent import start_agent
from tidegate.sandbox.network.lab import ECHO_PORTS, Lab
from tidegate.sandbox.process import Process
from tidegate.sandbox.stack import Sandbox

NAMESPACE = "bench"
PORT = 80


class Forwarder(Protocol):
    """Each gets a sandbox and a lab of its own. A VIP serves UDP on `PORT`, from all of the lab's backends."""

    name: str

    def __init__(self, sandbox: Sandbox, lab: Lab) -> None: ...

    def start(self) -> Process:
        """Start everything, and return the process that programs the node."""

    def add(self, vip: str) -> None:
        """Create the objects, without waiting for their effect."""

    def remove(self, vip: str) -> None:
        """Delete the objects, and wait until they are gone."""

    def settle(self) -> None:
        """Wait until nothing is left to do."""

    def clear_kernel(self) -> None:
        """Leave the node as a reboot would. Its process has been killed."""


def add_all(forwarder: Forwarder, vips: list[str]) -> None:
    with ThreadPoolExecutor(8) as threads:
        list(threads.map(forwarder.add, vips))


class Tidegate:
    name = "Tidegate"

    def __init__(self, sandbox: Sandbox, lab: Lab) -> None:
        self._sandbox, self._api, self._node = sandbox, sandbox.cluster.api, lab.nodes[0]
        self._backends = [{"address": backend.ipv4, "port": ECHO_PORTS[0]} for backend in lab.backends]

    def start(self) -> Process:
        self._sandbox.roles.configure(resync=0)  # one in the middle of a series would be measured instead
        self._sandbox.roles.start_pipeline()
        self._api.create(manifests.namespace(NAMESPACE))
        self._api.create(manifests.network_gateway(self._node.name, NAMESPACE))
        self._agent = start_agent(self._sandbox, self._node, NAMESPACE)
        self._api.wait_for("NetworkGateway", self._node.name, NAMESPACE, manifests.is_ready)
        return self._agent

    def add(self, vip: str) -> None:
        self._api.create(manifests.network_rule(vip, NAMESPACE, vip, PORT, protocol="udp", backends=self._backends))

    def remove(self, vip: str) -> None:
        self._api.wait_for("NetworkRule", vip, NAMESPACE, manifests.is_programmed)
        self._api.delete("NetworkRule", vip, NAMESPACE)
        self._api.wait_until_gone("NetworkRule", vip, NAMESPACE)

    def settle(self) -> None:
        Observer(self._api, NAMESPACE, manifests.is_programmed).wait(self._check)
        self._sandbox.roles.wait_until_idle(600)

    def clear_kernel(self) -> None:
        self._node.run("nft", "flush", "ruleset")

    def _check(self) -> None:
        self._sandbox.check()
        self._agent.check()
