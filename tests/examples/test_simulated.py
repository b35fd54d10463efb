"""The examples with no servers."""

from tests.examples.inventory_service import inventory_service
from tests.extending.installation import EXAMPLES
from tests.support.objects import config_map, network_gateway, network_rule
from tidegate import Kind
from tidegate.sandbox.manifests import namespace, reason
from tidegate.schemas.kubernetes import ConfigMap
from tidegate.schemas.resources import NetworkRule
from tidegate.testing import Simulation

SHARED = Kind("example.com/v1", "SharedConfig", namespaced=False)


def test_the_index_follows_acceptance_and_undoes_edits():
    objects = [namespace("a"), namespace("b"), network_rule("web", "a", ["192.0.2.1", "2001:db8::1"])]
    simulation = Simulation("rules", EXAMPLES / "rule_index.py", objects=objects)
    assert [(index.key, index.data) for index in simulation.list(ConfigMap)] == [("a/rule-index", {})]

    simulation.apply(network_gateway("edge", "a"))
    simulation.apply(config_map("rule-index", "a", {"web": "edited", "added": "by hand"}))
    assert simulation.get(ConfigMap, "rule-index", "a").data == {"web": "192.0.2.1,2001:db8::1"}

    simulation.delete(NetworkRule, "web", "a")
    assert simulation.list(ConfigMap) == []


def test_a_shared_config_waits_for_a_namespace_and_takes_its_copies_with_it():
    shared = {"apiVersion": "example.com/v1", "kind": "SharedConfig", "metadata": {"name": "motd"}}
    simulation = Simulation(EXAMPLES / "shared_config.py", objects=[namespace("a")])
    simulation.apply(shared | {"spec": {"namespaces": ["a", "b"], "data": {"x": "1", "y": "2"}}})
    assert reason(simulation.get(SHARED, "motd"), "Ready") == "NamespaceMissing"

    simulation.apply(namespace("b"), shared | {"spec": {"data": {"y": None}}})
    assert {copy.key: copy.data for copy in simulation.list(ConfigMap)} == {"a/motd": {"x": "1"}, "b/motd": {"x": "1"}}

    simulation.delete(SHARED, "motd")
    assert simulation.list(ConfigMap) == simulation.list(SHARED) == []


def test_a_rule_stays_until_the_inventory_has_forgotten_it():
    with inventory_service() as service:
        simulation = Simulation(EXAMPLES / "inventory.py", settings={"inventory_url": service.url}, allow_failures=True)
        simulation.apply(network_rule("web", "a", "192.0.2.1"))
        assert service.entries == {"/rules/a/web": {"vips": ["192.0.2.1"], "port": 80}}

        service.refusals = 3
        simulation.delete(NetworkRule, "web", "a")
        assert simulation.get(NetworkRule, "web", "a").deleting
        assert "503" in simulation.decisions[-1].message

        simulation.advance(1)
        assert (simulation.list(NetworkRule), service.entries) == ([], {})
