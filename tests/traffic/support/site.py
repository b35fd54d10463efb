"""A lab, and the namespace whose gateway nodes are in it."""

import base64
import ipaddress
import itertools
import secrets
from contextlib import contextmanager
from functools import partial

from tests.support.lab import open_lab
from tests.support.namespaces import remove_namespace
from tests.support.objects import unique_vip
from tests.support.waiting import eventually
from tidegate.sandbox import manifests
from tidegate.sandbox.network.agent import start_agent
from tidegate.sandbox.network.router import ASN

VIP_RANGES = ("198.18.0.0/15", "2001:db8::/64")
PATIENCE = 30

_offsets = itertools.count(1)


def unique_vip6():
    return str(ipaddress.ip_address("2001:db8::") + next(_offsets))


def new_vip(family):
    return unique_vip() if family == "ipv4" else unique_vip6()


def target(host, family="ipv4", **fields):
    return {"address": getattr(host, family), "port": 8080, **fields}


def until(probe, timeout=PATIENCE):
    __tracebackhide__ = True
    return eventually(probe, timeout=timeout)


@contextmanager
def open_site(installation, **layout):
    namespace = f"site-{secrets.token_hex(4)}"
    installation.cluster.api.create(manifests.namespace(namespace))
    # The node's account is bound in one namespace only, and each site has its own.
    binding = installation.cluster.api.get("RoleBinding", "tidegate-node", "default")
    installation.cluster.api.create({**binding, "metadata": {"name": "tidegate-node", "namespace": namespace}})
    try:
        with open_lab(**layout) as lab:
            site = Site(installation, lab, namespace)
            yield site
            for process in site.processes:
                process.check()
    finally:
        remove_namespace(installation.cluster.api, namespace)


class Site:
    def __init__(self, installation, lab, namespace):
        self.installation, self.lab, self.namespace = installation, lab, namespace
        self.api = installation.cluster.api
        self.client, self.router, self.nodes, self.backends = lab.client, lab.router, lab.nodes, lab.backends
        self.node = lab.nodes[0]
        self.agents = {}

    @property
    def processes(self):
        return [*self.installation.roles.processes, *self.agents.values(), *self.router.processes]

    def start_agent(self, node, **options):
        self.agents[node.name] = start_agent(self.installation, node, self.namespace, **options)
        return self.agents[node.name]

    def join(self, *nodes, **options):
        """Give the nodes, by default all, a NetworkGateway and an agent, and wait until they are ready."""
        for node in nodes or self.nodes:
            self.api.create(manifests.network_gateway(node.name, self.namespace))
            self.start_agent(node, **options)
        for node in nodes or self.nodes:
            agent = self.agents[node.name]
            agent.wait_until_ready(partial(self._is_ready, node), PATIENCE)

    def _is_ready(self, node):
        return manifests.is_ready(self.get("NetworkGateway", node.name))

    def route_statically(self):
        self.lab.route_through(self.node, *VIP_RANGES)

    def add_peer(self, name="router", address=None, **spec):
        self.api.create(manifests.bgp_peer(name, self.namespace, address or self.router.ipv4, ASN, **spec))

    def add_pool(self, *addresses, name="pool"):
        self.api.create(manifests.address_pool(name, self.namespace, *(addresses or VIP_RANGES)))

    def join_with_bgp(self, **options):
        self.router.start_bird(self.nodes)
        self.add_pool()
        self.add_peer()
        self.join(**options)
        until(lambda: len(self.router.established()) == len(self.nodes))

    def set_secret(self, name, **values):
        data = {key: base64.b64encode(value.encode()).decode() for key, value in values.items()}
        metadata = {"name": name, "namespace": self.namespace}
        self.api.apply({"apiVersion": "v1", "kind": "Secret", "metadata": metadata, "data": data})

    def create_rule(self, name, vips=None, port=80, **spec):
        """Returns its first VIP. By default that is a new one, and leads to the first backend."""
        vips = [vips or unique_vip()] if not isinstance(vips, list) else vips
        families = sorted({"ipv6" if ":" in vip else "ipv4" for vip in vips})
        spec.setdefault("backends", [target(self.backends[0], family) for family in families])
        self.api.create(manifests.network_rule(name, self.namespace, vips, port, **spec))
        return vips[0]

    def serve(self, name, vips=None, port=80, **spec):
        """Like `create_rule`, and waits until it is Programmed."""
        vip = self.create_rule(name, vips, port, **spec)
        self.wait_for("NetworkRule", name, manifests.is_programmed)
        return vip

    def change(self, name, **spec):
        self.patch("NetworkRule", name, **spec)
        self.wait_for("NetworkRule", name, manifests.is_programmed)

    def patch(self, kind, name, **spec):
        self.api.patch(kind, name, self.namespace, {"spec": spec})

    def delete(self, kind, name):
        self.api.delete(kind, name, self.namespace)
        self.api.wait_until_gone(kind, name, self.namespace, PATIENCE)

    def get(self, kind, name):
        return self.api.get(kind, name, self.namespace)

    def names(self, kind):
        return {each["metadata"]["name"] for each in self.api.list(kind, self.namespace)}

    def wait_for(self, kind, name, holds):
        return self.api.wait_for(kind, name, self.namespace, holds, PATIENCE)

    def wait_for_status(self, kind, name, holds):
        return self.wait_for(kind, name, lambda obj: holds(obj.get("status", {}))).get("status", {})

    def wait_for_refusal(self, kind, name, type, reason):
        """The message, once the condition is false for that reason."""
        found = manifests.condition(self.wait_for(kind, name, lambda obj: manifests.reason(obj, type) == reason), type)
        assert found["status"] == "False"
        return found["message"]

    def wait_for_session(self, peer, holds, node="node-1"):
        def matching(status):
            return [each for each in status.get("sessions", ()) if each["node"] == node and holds(each)]

        return matching(self.wait_for_status("BGPPeer", peer, matching))[0]

    def primary_and_standby(self, rule):
        name = self.wait_for_status("NetworkRule", rule, lambda status: status.get("primaryNode"))["primaryNode"]
        return sorted(self.nodes, key=lambda node: node.name != name)

    def announcers(self, vip):
        return {route.node for route in self.router.routes(vip)}

    def wait_until_carried_by(self, node, vip, timeout=PATIENCE):
        """Until the client's connections are served through `node`, whose address the backend then sees."""
        inner = node.inner_ipv6 if ":" in vip else node.inner_ipv4
        until(lambda: self.router.next_hop(vip) and self.client.probe(vip, 80, timeout=0.3).client == inner, timeout)
