"""A namespace with a GatewayClass and a class configuration of its own, all of one name."""

import itertools
import secrets

from tests.gateway.support.installation import POOLS
from tests.support.waiting import eventually
from tidegate.sandbox import gateway_manifests as make
from tidegate.sandbox import manifests
from tidegate.sandbox.client import condition
from tidegate.schemas import names

PATIENCE = 30
CONFIGURATION = "LoadBalancerConfiguration"

_blocks = itertools.count()


def unused_prefix():
    """The first three octets of addresses that are routed to the node, and in no pool yet."""
    return f"198.19.{next(_blocks)}"


def our_parents(route):
    return [each for each in route.get("status", {}).get("parents", ()) if each["controllerName"] == names.CONTROLLER]


class Tenant:
    def __init__(self, installation):
        self.installation, self.api = installation, installation.cluster.api
        self.client, self.backends = installation.lab.client, installation.lab.backends
        self.name = self.new_namespace()

    @property
    def processes(self):
        return [*self.installation.roles.processes, *self.installation.lab.nodes[0].processes]

    def new_namespace(self):
        return self.api.create(manifests.namespace(f"t-{secrets.token_hex(4)}"))["metadata"]["name"]

    def create(self, *objects):
        for each in objects:
            self.api.create(each)

    def _namespace(self, kind):
        return None if kind == "GatewayClass" else self.name

    def get(self, kind, name="web"):
        return self.api.get(kind, name, self._namespace(kind))

    def patch(self, kind, name, **fields):
        return self.api.patch(kind, name, self._namespace(kind), fields)

    def delete(self, kind, name="web"):
        self.api.delete(kind, name, self._namespace(kind))

    def wait_for(self, kind, name, holds):
        return self.api.wait_for(kind, name, self._namespace(kind), holds, PATIENCE)

    def wait_until_gone(self, kind, name):
        self.api.wait_until_gone(kind, name, self._namespace(kind), PATIENCE)

    def class_manifest(self):
        return make.gateway_class(self.name, parametersRef=make.parameters_ref("class", namespace=self.name))

    def add_class(self, **settings):
        self.create(make.configuration("class", self.name, **settings), self.class_manifest())

    def pool_manifest(self, *addresses, **spec):
        return manifests.address_pool(self.name, POOLS, *addresses, **{"allowedNamespaces": {"from": "All"}} | spec)

    @property
    def pool(self):
        return {"namespace": POOLS, "name": self.name}

    def add_class_with_pool(self, *addresses, **spec):
        self.create(self.pool_manifest(*addresses, **spec))
        self.add_class(addressPool=self.pool)

    def add_gateway(self, *listeners, name="web", settings=None, **spec):
        if settings is not None:
            self.create(make.configuration(name, self.name, **settings))
            spec["infrastructure"] = {"parametersRef": make.parameters_ref(name)}
        self.create(make.gateway(name, self.name, self.name, *listeners, **spec))

    def set_endpoints(self, *numbers, service="web", family="ipv4", suffix=None, **conditions):
        """Backends by their numbers, from 1."""
        addresses = [getattr(self.backends[number - 1], family) for number in numbers]
        self.api.apply(make.endpoint_slice(service, self.name, addresses, suffix=suffix or family, **conditions))

    def add_service(self, *numbers, name="web"):
        self.create(make.service(name, self.name))
        self.set_endpoints(*numbers, service=name)

    def serve(self, protocol="TCP", **gateway):
        """A Gateway, a route and a Service, all named web, that lead to backend-1. Returns the first address."""
        self.add_service(1)
        self.create(make.route("web", self.name, "web", "web", protocol=protocol))
        self.add_gateway(make.listener(80, protocol), **gateway)
        address = self.addresses()[0]
        self.reaches(address, {"backend-1"}, protocol=protocol)
        return address

    def addresses(self, name="web"):
        """Once it is Programmed."""
        return make.addresses(self.wait_for("Gateway", name, manifests.is_programmed))

    def rules(self, name="web"):
        uid = self.get("Gateway", name)["metadata"]["uid"]
        return self.api.list("NetworkRule", labels=f"{names.owner_key('gateways')}={uid}")

    def wait_until_applied(self, name="web"):
        """A Gateway stays Programmed while its rules change. A rule is so only once open UDP flows have moved too."""
        for rule in self.rules(name):
            self.api.wait_for("NetworkRule", rule["metadata"]["name"], POOLS, manifests.is_programmed, PATIENCE)

    def says(self, kind, name, type, status, reason):
        """Waits for that condition at the current generation, and returns its message. A route has it in a parent."""

        def holder(found):
            return found | {"status": next(iter(our_parents(found)), {})} if kind.endswith("Route") else found

        def holds(found):
            return manifests.reason(holder(found), type) == reason and condition(holder(found), type)["status"] == str(
                status
            )

        return condition(holder(self.wait_for(kind, name, holds)), type)["message"]

    def reaches(self, address, outcomes, port=80, protocol="TCP", source=None):
        """Waits until a series of new flows has exactly these outcomes."""

        def probe():
            count = 5 if len(outcomes) == 1 else 60
            seen = {
                self.client.probe(address, port, protocol.lower(), source=source, timeout=0.1).outcome
                for _ in range(count)
            }
            assert seen == outcomes, seen
            return True

        eventually(probe, timeout=PATIENCE)
