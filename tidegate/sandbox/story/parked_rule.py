"""A rule that is created before its gateway waits, and wakes when the gateway arrives."""

from tidegate.sandbox.manifests import is_accepted, is_parked, namespace, network_gateway, network_rule
from tidegate.sandbox.stack import Sandbox
from tidegate.sandbox.story.narrator import Narrator, expect


def parked_rule(sandbox: Sandbox, narrator: Narrator) -> None:
    api = sandbox.cluster.api
    api.create(namespace("edge"))
    api.create(namespace("lab"))
    narrator.heading("A parked rule wakes when its gateway arrives")

    narrator.say("Two namespaces get a NetworkRule. Neither has a gateway node yet.")
    with narrator.step("edge/web is parked: Accepted=False, NoGatewayNodes"):
        api.create(network_rule("web", "edge", "203.0.113.10", 443))
        api.wait_for("NetworkRule", "web", "edge", is_parked)
    with narrator.step("lab/db is parked too"):
        api.create(network_rule("db", "lab", "203.0.113.20", 5432))
        bystander = api.wait_for("NetworkRule", "db", "lab", is_parked)
    narrator.kubectl(sandbox.cluster, "get", "networkrules", "-A")

    narrator.say(
        "A NetworkGateway appears in edge. The worker has no watch mapping: it listed\n"
        "that namespace's gateways, and whatever a reconcile read wakes it."
    )
    with narrator.step("edge/web is accepted, with node-1 as its primary node"):
        api.create(network_gateway("node-1", "edge"))
        primary = api.wait_for("NetworkRule", "web", "edge", is_accepted)["status"].get("primaryNode")
        expect(primary == "node-1", f"its primary node is {primary}")
    narrator.kubectl(sandbox.cluster, "get", "networkrules", "-A")

    narrator.say("The gateway is deleted.")
    with narrator.step("edge/web is parked again, with no primary node"):
        api.delete("NetworkGateway", "node-1", "edge")
        primary = api.wait_for("NetworkRule", "web", "edge", is_parked)["status"].get("primaryNode")
        expect(not primary, f"its primary node is still {primary}")
    with narrator.step("lab/db was not touched by any of this", timed=False):
        sandbox.roles.wait_until_idle()
        expect(api.get("NetworkRule", "db", "lab") == bystander, "it has changed")
