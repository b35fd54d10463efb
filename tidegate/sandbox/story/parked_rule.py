"""A rule that is created before its gateway waits, and wakes when the gateway arrives."""

from functools import partial

from tidegate.sandbox.manifests import is_accepted, is_parked, namespace, network_gateway, network_rule
from tidegate.sandbox.stack import Sandbox
from tidegate.sandbox.story.narrator import Narrator, expect


def parked_rule(sandbox: Sandbox, narrator: Narrator) -> None:
    api = sandbox.cluster.api
    api.create(namespace("edge"))
    api.create(namespace("lab"))
    narrator.heading("A parked rule wakes when its gateway arrives")

    narrator.say("Two namespaces get a NetworkRule. Neither has a gateway node yet.")
    with narrator.step("edge/web is parked: Accepted=False, NoGatewayNodes") as step:
        create = partial(api.create, network_rule("web", "edge", "203.0.113.10", 443))
        _, step.seconds = api.time_until("NetworkRule", "web", "edge", is_parked, after=create)
    with narrator.step("lab/db is parked too") as step:
        create = partial(api.create, network_rule("db", "lab", "203.0.113.20", 5432))
        bystander, step.seconds = api.time_until("NetworkRule", "db", "lab", is_parked, after=create)
    narrator.kubectl(sandbox.cluster, "get", "networkrules", "-A")

    narrator.say(
        "A NetworkGateway appears in edge. The worker has no watch mapping: it listed that namespace's gateways, "
        "and whatever a reconcile read wakes it."
    )
    with narrator.step("edge/web is accepted, with node-1 as its primary node") as step:
        create = partial(api.create, network_gateway("node-1", "edge"))
        rule, step.seconds = api.time_until("NetworkRule", "web", "edge", is_accepted, after=create)
        expect(rule["status"].get("primaryNode") == "node-1", f"its status is {rule['status']}")
    narrator.kubectl(sandbox.cluster, "get", "networkrules", "-A")

    narrator.say("The gateway is deleted.")
    with narrator.step("edge/web is parked again, with no primary node") as step:
        delete = partial(api.delete, "NetworkGateway", "node-1", "edge")
        rule, step.seconds = api.time_until("NetworkRule", "web", "edge", is_parked, after=delete)
        expect(not rule["status"].get("primaryNode"), f"its status is {rule['status']}")
    with narrator.step("lab/db was not touched by any of this", timed=False):
        sandbox.roles.wait_until_idle()
        expect(api.get("NetworkRule", "db", "lab") == bystander, "it has changed")
