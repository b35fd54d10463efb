"""Random changes to the cluster, and a record of what users have asked for."""

import random

from tests.support.waiting import eventually
from tidegate.sandbox import gateway_manifests as make
from tidegate.sandbox import manifests
from tidegate.sandbox.connection import ApiError
from tidegate.sandbox.network.router import ASN

# The first always has node-1, and has a BGP peer. The second loses all of its nodes now and then.
EDGE, SPARE, TENANT = "edge", "spare", "tenant"
CLASS = "chaos"
CONFIGURATION = "LoadBalancerConfiguration"

STEADY_VIPS = ["198.18.0.1", "198.18.0.2"]
CONTESTED_VIPS = ["198.18.1.1", "198.18.1.2", "198.18.1.3"]
# In no pool, so never announced: the router sends it to node-1.
STATIC_VIP = "198.19.0.1"
INVALID_VIP = "127.0.0.1"
# As many as there can be Gateways, so that they race for addresses and one that leaks is missed.
GATEWAY_VIPS = [f"198.18.3.{number}" for number in range(1, 8)]


class World:
    """`wanted` has each kind's specs by namespace and name. Only rules named `rival-*` may ever be refused."""

    def __init__(self, api, seed, router="192.0.2.1", backend="192.0.2.10"):
        self._api = api
        self._random = random.Random(f"world {seed}")
        self._backend = backend
        self.wanted = {}
        self.endpoints = []
        self.changes = 0
        for name in (EDGE, SPARE, TENANT):
            api.create(manifests.namespace(name))
        self._apply(manifests.address_pool("rules", EDGE, "198.18.0.0/23", "198.18.2.0/24"))
        self._apply(manifests.address_pool("gateways", EDGE, *GATEWAY_VIPS, allowedNamespaces={"from": "All"}))
        self._apply(manifests.bgp_peer("router", EDGE, router, ASN))
        self._apply(manifests.network_gateway("node-1", EDGE))
        self._apply(make.service("web", TENANT))
        self._apply(make.gateway_class(CLASS, parametersRef=make.parameters_ref(CLASS, namespace=TENANT)))
        self._change_class_configuration()
        self._change_endpoints()
        self._put_gateway("steady")
        for number, vip in enumerate([*STEADY_VIPS, STATIC_VIP]):
            self._put_rule(f"steady-{number}", EDGE, vip, 80)

    def change(self):
        weights = {
            self._change_rival: 5,
            self._change_own_rule: 4,
            self._change_steady_rule: 1,
            self._change_node: 2,
            self._change_gateway: 4,
            self._change_class_configuration: 1,
            self._change_endpoints: 1,
        }
        self._random.choices(list(weights), list(weights.values()))[0]()
        self.changes += 1

    def _change_rival(self):
        pick = self._random.choice
        name, namespace = f"rival-{pick(range(6))}", pick([EDGE, SPARE])
        if self._sometimes():
            self._delete("NetworkRule", name, namespace)
        else:
            self._put_rule(name, namespace, pick([*CONTESTED_VIPS, STEADY_VIPS[0], INVALID_VIP]), pick([80, 81]))

    def _change_own_rule(self):
        number = self._random.randrange(1, 11)
        if self._sometimes():
            self._delete("NetworkRule", f"own-{number}", EDGE)
        else:
            self._put_rule(f"own-{number}", EDGE, f"198.18.2.{number}", self._random.choice([80, 81]))

    def _change_steady_rule(self):
        number, vip = self._random.choice(list(enumerate([*STEADY_VIPS, STATIC_VIP])))
        self._put_rule(f"steady-{number}", EDGE, vip, 80)

    def _put_rule(self, name, namespace, vip, port):
        backends = [{"address": self._backend, "port": self._random.choice([8080, 8081])}]
        self._apply(manifests.network_rule(name, namespace, vip, port, backends=backends))

    def _change_node(self):
        name, namespace = self._random.choice([("node-2", EDGE), ("node-3", EDGE), ("node-4", SPARE)])
        if self._sometimes():
            self._delete("NetworkGateway", name, namespace)
        else:
            self._apply(manifests.network_gateway(name, namespace, drain=self._sometimes()))

    def _change_gateway(self):
        name = self._random.choice(["steady", *(f"web-{number}" for number in range(1, len(GATEWAY_VIPS)))])
        if self._sometimes() and name != "steady":
            # The configuration first, so that its finalizer has something to wait for.
            for kind in (CONFIGURATION, "Gateway", "TCPRoute"):
                self._delete(kind, name, TENANT)
        else:
            self._put_gateway(name)

    def _put_gateway(self, name):
        listeners = map(make.listener, [80, *self._random.sample([81, 82], self._random.randrange(3))])
        if self._apply(make.configuration(name, TENANT, **self._settings())):
            infrastructure = {"parametersRef": make.parameters_ref(name)}
            self._apply(make.gateway(name, TENANT, CLASS, *listeners, infrastructure=infrastructure))
            self._apply(make.route(name, TENANT, name, "web"))

    def _change_class_configuration(self):
        mode = self._random.choice(["prefer-gateway", "prefer-gateway-class"])
        pool = {"namespace": EDGE, "name": "gateways"}
        self._apply(make.configuration(CLASS, TENANT, mergingMode=mode, addressPool=pool, **self._settings()))

    def _settings(self):
        pick = self._random.choice
        settings = {"enableICMP": pick([True, False]), "sourceRanges": pick([[], ["10.0.0.0/8"], ["10.1.0.0/16"]])}
        return {field: value for field, value in settings.items() if not self._sometimes()}

    def _change_endpoints(self):
        self.endpoints = [f"192.0.2.{number}" for number in self._random.sample(range(20, 26), 2)]
        self._apply(make.endpoint_slice("web", TENANT, self.endpoints))

    def _sometimes(self):
        return self._random.random() < 0.35

    def _apply(self, manifest):
        """Returns false if the name still belongs to an object that is being deleted."""
        metadata = insisting(lambda: self._api.apply(manifest))["metadata"]
        if "deletionTimestamp" in metadata:
            return False
        self.wanted.setdefault(manifest["kind"], {})[metadata.get("namespace"), metadata["name"]] = manifest.get("spec")
        return True

    def _delete(self, kind, name, namespace):
        def delete():
            try:
                self._api.delete(kind, name, namespace)
            except ApiError as error:
                # A server that is starting answers 404 for a whole kind, which says nothing of the object.
                if error.status != 404 or name not in error.message:
                    raise
            return True

        if self.wanted.get(kind, {}).pop((namespace, name), None) is not None:
            insisting(delete)


def insisting(request):
    """Outlasts restarts of the API server."""
    return eventually(request, timeout=300, interval=0.25, ignoring=(OSError, ApiError))
