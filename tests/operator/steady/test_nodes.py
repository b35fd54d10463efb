import pytest

from tests.operator.installation import AGENTS, DEFAULT, NAMESPACE, SELECTED, node, pod_of
from tests.support.objects import network_gateway


@pytest.fixture(autouse=True)
def no_nodes_left(installation, api):
    yield
    api.delete_all("Node")
    # A gateway deleted before the operator knows that its Node is gone would come back, in the next test.
    installation.settle()
    api.delete_all("NetworkGateway", NAMESPACE)
    wait_for_gateways(api)
    installation.wait_until("Progressing", "False")


def wait_for_gateways(api, *names):
    api.wait_for_all("NetworkGateway", NAMESPACE, lambda found: {e["metadata"]["name"] for e in found} == set(names))


def test_gateways_follow_nodes_their_labels_and_the_selector(installation, api):
    api.create(node("a.example.test"))
    api.create(node("b", {"edge": ""}))
    wait_for_gateways(api, "a.example.test")
    installation.wait_until("Progressing", "True", "1 of 1 nodes are not ready")

    api.patch("Node", "b", None, {"metadata": {"labels": SELECTED}})
    wait_for_gateways(api, "a.example.test", "b")
    api.patch("Node", "b", None, {"metadata": {"labels": dict.fromkeys(SELECTED)}})
    wait_for_gateways(api, "a.example.test")

    installation.install(nodeAgent={"nodeSelector": {"edge": ""}})
    wait_for_gateways(api, "b")
    api.patch(*DEFAULT, {"spec": {"nodeAgent": {"nodeSelector": {"edge": None}}}})
    wait_for_gateways(api, "a.example.test", "b")
    api.wait_for(*AGENTS, lambda found: "nodeSelector" not in pod_of(found))
    api.patch(*DEFAULT, {"spec": {"nodeAgent": None}})
    wait_for_gateways(api, "a.example.test")
    api.create(node("c"))
    wait_for_gateways(api, "a.example.test", "c")
    api.delete("Node", "c")
    wait_for_gateways(api, "a.example.test")


def test_drain_survives_a_repair_and_a_deleted_gateway_comes_back(api):
    api.create(node("a"))
    target = ("NetworkGateway", "a", NAMESPACE)
    wait_for_gateways(api, "a")
    api.patch(*target, {"spec": {"drain": True}, "metadata": {"ownerReferences": None}})
    repaired = api.wait_for(*target, lambda found: found["metadata"].get("ownerReferences"))
    assert repaired["spec"]["drain"] is True

    api.delete(*target)
    api.wait_for(*target, lambda found: found["metadata"]["uid"] != repaired["metadata"]["uid"])


def test_a_gateway_written_by_hand_is_not_taken_over(installation, api):
    api.create(network_gateway("a", NAMESPACE))
    installation.wait_until("Progressing", "True", "such as a")
    api.create(node("a"))
    api.create(node("b"))
    wait_for_gateways(api, "a", "b")
    api.delete_all("Node")
    wait_for_gateways(api, "a")
    assert "ownerReferences" not in api.get("NetworkGateway", "a", NAMESPACE)["metadata"]


def test_a_deleted_namespace_comes_back_with_its_agents_and_gateways(installation, api):
    api.create(node("a"))
    wait_for_gateways(api, "a")
    uid = api.get("Namespace", NAMESPACE)["metadata"]["uid"]
    with installation.new_repairs() as repairs:
        api.delete("Namespace", NAMESPACE)
        api.wait_for("Namespace", NAMESPACE, None, lambda found: found["metadata"]["uid"] != uid)
        wait_for_gateways(api, "a")
        api.wait_for(*AGENTS, bool)
        installation.wait_until("Available")
    assert f"creating Namespace {NAMESPACE} again, which was gone" in repairs
