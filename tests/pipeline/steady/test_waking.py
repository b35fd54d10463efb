"""What wakes a rule, and what does not."""

from tests.pipeline.support.reports import wait_until_idle
from tests.support.objects import condition, is_accepted, is_parked, network_gateway, network_rule


def test_a_parked_rule_wakes_with_its_gateway_and_parks_again_when_the_last_one_goes(api, namespace):
    api.create(network_rule("web", namespace))
    parked = api.wait_for("NetworkRule", "web", namespace, is_parked)
    assert "primaryNode" not in parked["status"]

    api.create(network_gateway("first", namespace, "node-1"))
    accepted = api.wait_for("NetworkRule", "web", namespace, is_accepted)
    assert accepted["status"]["primaryNode"] == "node-1"
    assert accepted["status"]["observedGeneration"] == 1

    api.create(network_gateway("second", namespace, "node-2"))
    api.delete("NetworkGateway", "first", namespace)
    moved = api.wait_for("NetworkRule", "web", namespace, lambda rule: rule["status"].get("primaryNode") == "node-2")
    assert is_accepted(moved)

    api.delete("NetworkGateway", "second", namespace)
    parked = api.wait_for("NetworkRule", "web", namespace, is_parked)
    assert "primaryNode" not in parked["status"]
    assert not parked["status"].get("holds")


def test_rules_in_other_namespaces_are_not_even_reconciled(tidegate, api, streams, new_namespace):
    here, elsewhere = new_namespace(), new_namespace()
    for namespace in (here, elsewhere):
        for number in range(20):
            api.create(network_rule(f"web-{number}", namespace))
        api.wait_for_all("NetworkRule", namespace, lambda rules: all(map(is_parked, rules)))
    wait_until_idle(tidegate)

    with streams.work() as items:
        api.create(network_gateway("edge", here))
        api.wait_for_all("NetworkRule", here, lambda rules: all(map(is_accepted, rules)))
        wait_until_idle(tidegate)
        assert len({item["name"] for item in items(here) if item["worker"] == "rules"}) == 20
        assert items(elsewhere) == []


def test_a_gateways_status_wakes_no_rule(tidegate, api, streams, new_namespace):
    namespace, later = new_namespace(), new_namespace()
    api.create(network_gateway("edge", namespace))
    api.create(network_rule("web", namespace))
    api.create(network_rule("web", later))
    api.wait_for("NetworkRule", "web", namespace, is_accepted)
    api.wait_for("NetworkGateway", "edge", namespace, lambda gateway: gateway.get("status"))
    wait_until_idle(tidegate)

    with streams.work() as items:
        status = {"conditions": [{"type": "Audited", "status": "True"}]}
        api.patch("NetworkGateway", "edge", namespace, {"status": status}, subresource="status")
        # Events of one kind keep their order, so the router has seen the first once this one has had its effect.
        api.create(network_gateway("edge", later))
        api.wait_for("NetworkRule", "web", later, is_accepted)
        assert [item for item in items(namespace) if item["worker"] == "rules"] == []


def test_a_status_that_someone_else_overwrote_is_restored(api, namespace):
    api.create(network_gateway("edge", namespace))
    api.create(network_rule("web", namespace))
    api.wait_for("NetworkRule", "web", namespace, is_accepted)
    api.patch("NetworkRule", "web", namespace, {"status": None}, subresource="status")
    assert api.wait_for("NetworkRule", "web", namespace, is_accepted)["status"]["primaryNode"] == "edge"


def test_a_rule_created_again_under_the_same_name_is_decided_again(api, namespace):
    for _ in range(5):
        uid = api.create(network_rule("web", namespace))["metadata"]["uid"]
        assert api.wait_for("NetworkRule", "web", namespace, is_parked)["metadata"]["uid"] == uid
        api.delete("NetworkRule", "web", namespace)


def test_other_controllers_conditions_finalizers_and_annotations_survive(api, namespace):
    rule = network_rule("web", namespace)
    rule["metadata"] |= {"finalizers": ["example.com/keep"], "annotations": {"example.com/note": ""}}
    api.create(rule)
    api.wait_for("NetworkRule", "web", namespace, is_parked)
    theirs = {"type": "example.com/Audited", "status": "Unknown", "reason": "Later"}
    identity = {key: rule[key] for key in ("apiVersion", "kind")} | {
        "metadata": {"name": "web", "namespace": namespace}
    }
    api.apply(identity | {"status": {"conditions": [theirs]}}, manager="auditor", subresource="status")

    api.create(network_gateway("edge", namespace))
    accepted = api.wait_for("NetworkRule", "web", namespace, is_accepted)
    assert condition(accepted, theirs["type"]) == theirs
    assert "example.com/keep" in accepted["metadata"]["finalizers"]
    assert accepted["metadata"]["annotations"]["example.com/note"] == ""


def test_an_edit_advances_the_generation_but_not_the_transition_time(api, namespace):
    api.create(network_gateway("edge", namespace))
    api.create(network_rule("web", namespace))
    accepted = condition(api.wait_for("NetworkRule", "web", namespace, is_accepted), "Accepted")
    long_ago = accepted | {"lastTransitionTime": "2020-01-01T00:00:00Z"}
    api.patch("NetworkRule", "web", namespace, {"status": {"conditions": [long_ago]}}, subresource="status")

    api.patch("NetworkRule", "web", namespace, {"spec": {"port": 81}})
    edited = api.wait_for("NetworkRule", "web", namespace, is_accepted)
    assert condition(edited, "Accepted") == long_ago | {"observedGeneration": 2}
