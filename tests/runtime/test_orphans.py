import pytest

import tidegate
from tests.support.objects import config_map
from tidegate.schemas.kubernetes import ConfigMap, Service
from tidegate.testing import Simulation

CHILD = {"apiVersion": "v1", "kind": "Service", "metadata": {"name": "child"}}


@tidegate.worker(ConfigMap, owns=[Service])
def parent(config, ctx):
    ctx.child(CHILD)


@pytest.mark.parametrize("owner_has_changed", [False, True])
def test_a_childs_reference_is_restored_only_if_the_view_of_its_owner_is_current(owner_has_changed):
    simulation = Simulation(parent, objects=[config_map("owner", "default")])
    if owner_has_changed:
        # As by `kubectl delete --cascade=orphan`, whose event is still on its way.
        simulation._api.objects[ConfigMap.KIND.id, "default/owner"]["metadata"]["resourceVersion"] = "unseen"
    simulation.apply(CHILD | {"metadata": {"name": "child", "ownerReferences": None}})
    assert bool(simulation.get(Service, "child").metadata.owner_references) is not owner_has_changed
