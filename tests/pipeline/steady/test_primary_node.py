"""Which node a rule prefers."""

import pytest

from tests.pipeline.support.reports import wait_until_idle
from tests.support.objects import is_accepted, network_gateway, network_rule, unique_vip
from tests.support.waiting import eventually

NODES = {"node-1", "node-2", "node-3"}


@pytest.fixture
def primaries(api, streams, namespace):
    """Fills the pool. Gives a function that waits until all rules are accepted on `nodes`, and returns where."""
    with streams.tap(f"tidegate.event.*.NetworkGateway.{namespace}.*") as heard:
        for node in NODES:
            api.create(network_gateway(node, namespace))
        # Kinds are watched apart, so a rule could otherwise overtake the gateways and settle on the first of them.
        eventually(lambda: len(heard()) >= len(NODES))

    def wait(nodes=NODES):
        def is_placed(rule):
            return is_accepted(rule) and rule["status"].get("primaryNode") in nodes

        rules = api.wait_for_all("NetworkRule", namespace, lambda rules: all(map(is_placed, rules)))
        return {rule["metadata"]["name"]: rule["status"].get("primaryNode") for rule in rules}

    return wait


def spread(api, namespace):
    for number in range(40):
        api.create(network_rule(f"web-{number}", namespace, vpcRef=f"tenant-{number}"))


def test_rules_spread_over_the_pool_and_stay_when_a_node_joins(tidegate, api, streams, namespace, primaries):
    spread(api, namespace)
    before = primaries()
    assert set(before.values()) == NODES
    with streams.work() as items:
        api.create(network_gateway("node-4", namespace))
        eventually(lambda: len({item["name"] for item in items(namespace) if item["worker"] == "rules"}) == len(before))
    wait_until_idle(tidegate)
    assert primaries({*NODES, "node-4"}) == before


@pytest.mark.parametrize("how", ["leaves", "drains"])
def test_only_the_rules_of_a_node_that_goes_move(api, namespace, primaries, how):
    spread(api, namespace)
    before = primaries()
    if how == "leaves":
        api.delete("NetworkGateway", "node-2", namespace)
    else:
        api.patch("NetworkGateway", "node-2", namespace, {"spec": {"drain": True}})
    after = primaries(NODES - {"node-2"})
    assert {name for name in before if after[name] != before[name]} == {
        name for name in before if before[name] == "node-2"
    }


def test_when_every_node_drains_a_rule_stays_accepted_with_no_primary(api, namespace, primaries):
    api.create(network_rule("web", namespace))
    primaries()
    for node in NODES:
        api.patch("NetworkGateway", node, namespace, {"spec": {"drain": True}})
    assert primaries({None}) == {"web": None}
    api.patch("NetworkGateway", "node-3", namespace, {"spec": {"drain": False}})
    assert primaries() == {"web": "node-3"}


def test_the_rules_of_one_tenant_share_a_primary(api, namespace, primaries):
    for number in range(10):
        api.create(network_rule(f"web-{number}", namespace, vpcRef="tenant"))
    assert len(set(primaries().values())) == 1


def test_a_rule_that_shares_a_vip_adopts_the_older_ones_primary_and_follows_it(api, namespace, primaries):
    vip = unique_vip()
    api.create(network_rule("a-elder", namespace, vip))
    elders = primaries()["a-elder"]
    for number in range(10):
        api.create(network_rule(f"web-{number}", namespace, [unique_vip(), vip], 81 + number, vpcRef=f"t-{number}"))
    primaries({elders})

    api.delete("NetworkGateway", elders, namespace)
    primaries({primaries(NODES - {elders})["a-elder"]})
