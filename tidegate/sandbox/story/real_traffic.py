"""A client connects through a VIP, and a router learns that VIP over BGP."""

import sys
from contextlib import ExitStack

from tidegate.errors import TidegateError
from tidegate.sandbox import manifests
from tidegate.sandbox.client import condition
from tidegate.sandbox.network.agent import start_agent
from tidegate.sandbox.network.lab import ECHO_PORTS, Lab
from tidegate.sandbox.network.namespaces import LabUnavailable, program
from tidegate.sandbox.network.router import ASN
from tidegate.sandbox.process import Process
from tidegate.sandbox.scratch import scratch_directory
from tidegate.sandbox.stack import Sandbox
from tidegate.sandbox.story.gateway_api import gateway_api
from tidegate.sandbox.story.narrator import Narrator, expect, wait

NAMESPACE = "shop"
POOL, VIP, PORT = "198.51.100.0/24", "198.51.100.10", 80
CONNECTION = "a real connection through a VIP"


def real_traffic(sandbox: Sandbox, narrator: Narrator) -> None:
    narrator.heading("A gateway node carries real traffic")
    narrator.say(
        "A client, a router, a gateway node and two backends each get a network namespace. This machine's own "
        "network is not altered."
    )
    with ExitStack() as stack:
        try:
            program("nft", "nftables")
            directory = stack.enter_context(scratch_directory(for_sockets=True))
            lab = stack.enter_context(Lab(directory, backends=2))
        except LabUnavailable as error:
            narrator.leave_out(CONNECTION, error)
            return
        sandbox.cluster.api.create(manifests.namespace(NAMESPACE))
        sandbox.cluster.api.create(manifests.network_gateway(lab.nodes[0].name, NAMESPACE))
        agent = start_agent(sandbox, lab.nodes[0], NAMESPACE)
        try:
            if obstacle := _kernel_obstacle(sandbox, lab, agent):
                narrator.leave_out(CONNECTION, obstacle)
                return
            _forward(sandbox, lab, narrator)
            _announce(sandbox, lab, narrator)
            gateway_api(sandbox, lab, NAMESPACE, narrator)
            _outlive(lab, agent, narrator)
        except TidegateError:
            print(f"--- log of {agent.name}", *agent.log().splitlines()[-15:], sep="\n", file=sys.stderr)
            raise


def _kernel_obstacle(sandbox: Sandbox, lab: Lab, agent: Process) -> str | None:
    """Wait until the node is ready, or says why this kernel will not let it be."""

    def readiness() -> dict[str, str]:
        return condition(sandbox.cluster.api.get("NetworkGateway", lab.nodes[0].name, NAMESPACE), "Ready")

    agent.wait_until_ready(lambda: readiness().get("reason") in ("Ready", "KernelUnavailable"), 60)
    ready = readiness()
    return ready["message"] if ready["reason"] == "KernelUnavailable" else None


def _forward(sandbox: Sandbox, lab: Lab, narrator: Narrator) -> None:
    api = sandbox.cluster.api
    lab.router.route(lab.nodes[0], POOL)
    weights = zip(lab.backends, (70, 30), strict=True)
    backends = [{"address": host.ipv4, "port": ECHO_PORTS[0], "weight": weight} for host, weight in weights]
    narrator.say(f"`tidegate node` is ready. A rule maps {VIP}:{PORT} to the backends, with weights 70 and 30.")
    with narrator.step(f"the rule is created, and a connection to {VIP}:{PORT} is answered"):
        api.create(manifests.network_rule("store", NAMESPACE, VIP, PORT, backends=backends))
        wait(lambda: lab.client.probe(VIP, PORT, timeout=0.01), "no backend answered")
    with narrator.step(f"{NAMESPACE}/store is Programmed", timed=False):
        api.wait_for("NetworkRule", "store", NAMESPACE, manifests.is_programmed)
    narrator.kubectl(sandbox.cluster, "get", "networkrules", "-n", NAMESPACE)
    narrator.say("The client opens 1,000 connections.")
    outcomes = lab.client.tally(1000, VIP, PORT)
    first, second = (outcomes[backend.name] for backend in lab.backends)
    with narrator.step(f"backend-1 answered {first}, and backend-2 {second}", timed=False):
        expect(first + second == 1000 and 600 < first < 800, f"the outcomes were {dict(outcomes)}")


def _announce(sandbox: Sandbox, lab: Lab, narrator: Narrator) -> None:
    api, [node] = sandbox.cluster.api, lab.nodes
    narrator.say("The router loses its static route and runs BIRD. The namespace gets a BGPPeer and an AddressPool.")
    try:
        lab.router.start_bird(lab.nodes)
    except LabUnavailable as error:
        narrator.leave_out("announcing the VIP over BGP", error)
        return
    lab.router.unroute(POOL)
    with narrator.step(f"the router has learnt {VIP}/32 from {node.name}, and connections follow that route"):
        api.create(manifests.address_pool("public", NAMESPACE, POOL))
        api.create(manifests.bgp_peer("router", NAMESPACE, lab.router.ipv4, ASN))
        wait(lambda: lab.router.next_hop(VIP) == node.ipv4, "it has no such route")
        expect(lab.client.probe(VIP, PORT), "no backend answered")


def _outlive(lab: Lab, agent: Process, narrator: Narrator) -> None:
    narrator.say("The agent is killed. Forwarding is the kernel's work.")
    with narrator.step("an open connection goes on, and new ones are answered", timed=False):
        with lab.client.flow(VIP, PORT) as flow:
            expect(flow.ask(), "no backend answered")
            agent.kill()
            expect(flow.ask(), "the open connection broke")
        expect(lab.client.probe(VIP, PORT), "a new connection failed")
