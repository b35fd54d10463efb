"""An application team gets an address for its Service, with Gateway API alone."""

from tidegate.sandbox import gateway_manifests as make
from tidegate.sandbox import manifests
from tidegate.sandbox.network.lab import Lab
from tidegate.sandbox.stack import Sandbox
from tidegate.sandbox.story.narrator import Narrator, expect, wait

TEAM, POOL = "team", "203.0.113.0/24"


def gateway_api(sandbox: Sandbox, lab: Lab, node_namespace: str, narrator: Narrator) -> None:
    api, (first, second) = sandbox.cluster.api, lab.backends
    narrator.say("An administrator offers a pool through a GatewayClass. A team writes a Gateway and a TCPRoute.")
    if not api.list("BGPPeer", node_namespace):
        lab.router.route(lab.nodes[0], POOL)
    api.create(manifests.address_pool("teams", node_namespace, POOL, allowedNamespaces={"from": "All"}))
    api.create(make.configuration("teams", node_namespace, addressPool={"namespace": node_namespace, "name": "teams"}))
    api.create(make.gateway_class("teams", parametersRef=make.parameters_ref("teams", namespace=node_namespace)))
    api.create(manifests.namespace(TEAM))
    api.create(make.service("web", TEAM))
    api.create(make.endpoint_slice("web", TEAM, [first.ipv4]))

    def answers(name: str) -> None:
        wait(lambda: lab.client.probe(address, 80, timeout=0.01).outcome == name, f"{name} did not answer")

    with narrator.step(f"the Gateway has an address from {POOL}, and {first.name} answers there"):
        api.create(make.gateway("web", TEAM, "teams"))
        api.create(make.route("web", TEAM, "web", "web"))
        [address] = make.addresses(api.wait_for("Gateway", "web", TEAM, make.addresses))
        answers(first.name)
    with narrator.step(f"{TEAM}/web is Programmed", timed=False):
        gateway = api.wait_for("Gateway", "web", TEAM, manifests.is_programmed)
        expect(make.addresses(gateway) == [address], "its address changed")
    narrator.kubectl(sandbox.cluster, "get", "addressclaims")
    with narrator.step(f"the Service's endpoint changes, and {second.name} answers"):
        api.apply(make.endpoint_slice("web", TEAM, [second.ipv4]))
        answers(second.name)
