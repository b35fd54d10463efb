"""Properties of a rule's weights, over seeded random routes."""

import random

import pytest

from tidegate.sandbox import gateway_manifests as make
from tidegate.schemas import names
from tidegate.schemas.addresses import family
from tidegate.schemas.resources.fields import HEAVIEST
from tidegate.schemas.resources.rules import MOST_BACKENDS


@pytest.fixture
def translate(world):
    world.put(make.configuration("both", "app", ipAddressType="dualstack"))
    world.put(make.gateway("web", "app", "tidegate", infrastructure={"parametersRef": make.parameters_ref("both")}))

    def rule_for(services):
        """Each Service is a weight and its endpoints."""
        for number, (_, addresses) in enumerate(services):
            world.put(make.service(f"s{number}", "app"))
            for version in (4, 6):
                own = [address for address in addresses if family(address) == version]
                world.put(make.endpoint_slice(f"s{number}", "app", own, suffix=version))
        refs = [{"name": f"s{number}", "port": 80, "weight": weight} for number, (weight, _) in enumerate(services)]
        world.put(make.route("web", "app", "web", *refs))
        return world.settle().list("NetworkRule")[0]["spec"]

    return rule_for


def shares(spec, version):
    weights = {each["address"]: each["weight"] for each in spec["backends"] if family(each["address"]) == version}
    refused = spec.get("refusedWeightIPv6", spec["refusedWeight"]) if version == 6 else spec["refusedWeight"]
    assert all(0 < weight <= HEAVIEST for weight in weights.values()) and 0 <= refused <= HEAVIEST
    return {address: weight / (sum(weights.values()) + refused) for address, weight in weights.items()}


def test_each_service_gets_its_share_in_each_family_split_evenly_and_the_rest_is_refused(translate):
    addresses = [f"{prefix}{number}" for prefix in ("10.0.0.", "fd00::") for number in range(1, 40)]
    for seed in range(150):
        rng = random.Random(seed)
        services = [
            (
                rng.choice([0, 1, rng.randint(1, 100), rng.randint(1, HEAVIEST)]),
                rng.sample(addresses, rng.choice([0, 1, 2, 7, 31, 60])),
            )
            for _ in range(rng.randint(1, 16))
        ]
        spec, total = translate(services), sum(weight for weight, _ in services)
        for version in (4, 6):
            expected = {}
            for weight, endpoints in services:
                own = [address for address in endpoints if weight and family(address) == version]
                for address in own:
                    expected[address] = expected.get(address, 0) + weight / total / len(own)
            assert shares(spec, version) == pytest.approx(expected, abs=1e-4), seed


def test_endpoints_beyond_a_rules_limit_are_left_out_and_reported_and_the_weights_hold(translate, world):
    many = [f"10.1.{number // 250}.{number % 250 + 1}" for number in range(5000)]
    spec = translate([(1, many), (1, ["10.0.0.1"])])
    assert len(spec["backends"]) == MOST_BACKENDS
    assert shares(spec, 4)["10.0.0.1"] == pytest.approx(0.5)
    conditions = {each["type"]: each for each in world.get("Gateway", "web", "app")["status"]["conditions"]}
    assert f": {5001 - MOST_BACKENDS}," in conditions[names.ENDPOINTS_LEFT_OUT]["message"]
