"""Each field of a configuration reaches the packets, and a tenant cannot get round the class."""

import json

import pytest

from tests.gateway.support.tenant import CONFIGURATION
from tests.support.waiting import eventually
from tidegate.sandbox import gateway_manifests as make
from tidegate.sandbox.connection import ApiError
from tidegate.schemas.names import EFFECTIVE_CONFIGURATION

INSIDER = "10.1.0.77"
ONLY_INSIDER = [f"{INSIDER}/32"]


@pytest.fixture
def site(site):
    site.client.ip(f"address replace {INSIDER}/24 dev eth0")
    return site


def switched_on(key):
    return [{"key": key, "value": "true"}]


def shown(gateway):
    return json.loads(gateway["metadata"].get("annotations", {}).get(EFFECTIVE_CONFIGURATION, "{}"))


def is_shut_out(site, address, port=80):
    return not site.client.probe(address, port, timeout=0.2) and site.client.probe(address, port, source=INSIDER)


def test_the_class_wins_until_it_prefers_the_gateway_and_false_and_an_empty_list_count(site):
    site.add_class(enableICMP=False, sourceRanges=[])
    address = site.serve(settings={"mergingMode": "prefer-gateway", "enableICMP": True, "sourceRanges": ONLY_INSIDER})
    assert not site.client.ping(address, timeout=0.2)
    assert shown(site.get("Gateway"))["enableICMP"] == {"value": False, "from": "class"}

    site.patch(CONFIGURATION, "class", spec={"mergingMode": "prefer-gateway"})
    eventually(lambda: is_shut_out(site, address))
    site.wait_for("Gateway", "web", lambda it: shown(it)["sourceRanges"] == {"value": ONLY_INSIDER, "from": "gateway"})
    site.patch(CONFIGURATION, "web", spec={"sourceRanges": None})
    eventually(lambda: site.client.ping(address, timeout=0.2))


def test_attributes_from_both_sides_reach_the_packets(site):
    site.add_class()
    address = site.serve(settings={})
    site.set_endpoints(1, 2, 3)
    site.reaches(address, {"backend-1", "backend-2", "backend-3"})
    assert site.client.probe(address, 80).client != site.client.ipv4
    site.patch(CONFIGURATION, "web", spec={"loadBalancerAttributes": switched_on("sessionAffinity")})
    site.patch(CONFIGURATION, "class", spec={"loadBalancerAttributes": switched_on("preserveClientIP")})
    eventually(lambda: site.client.probe(address, 80).client == site.client.ipv4)
    assert len(site.client.tally(40, address, 80)) == 1


def test_a_listener_entry_concerns_one_listener_and_never_overrides_the_winner(site):
    entry = {
        "protocolPort": "TCP:81",
        "sourceRanges": ONLY_INSIDER,
        "loadBalancerAttributes": switched_on("preserveClientIP"),
    }
    site.add_class()
    address = site.serve(settings={"listenerConfigurations": [entry]})
    site.patch("Gateway", "web", spec={"listeners": [make.listener(80), make.listener(81)]})
    site.addresses()
    assert is_shut_out(site, address, 81).client == INSIDER
    assert site.client.probe(address, 80).client not in ("", site.client.ipv4)

    site.patch(CONFIGURATION, "class", spec={"sourceRanges": []})
    site.reaches(address, {"backend-1"}, 81)
    assert site.client.probe(address, 81).client == site.client.ipv4


def test_tags_label_the_rules_until_they_are_removed_and_reserved_ones_are_refused(site):
    def labels():
        return {key: value for key, value in site.rules()[0]["metadata"]["labels"].items() if "/" not in key}

    site.add_class(tags={"cost": "shared"})
    site.serve(settings={"tags": {"cost": "free", "team": "web"}})
    assert labels() == {"cost": "shared", "team": "web"}
    site.patch(CONFIGURATION, "web", spec={"tags": None})
    eventually(lambda: labels() == {"cost": "shared"})
    with pytest.raises(ApiError, match="reserved"):
        site.patch(CONFIGURATION, "web", spec={"tags": {"owner.tidegate.dev/gateways": "x"}})


def test_editing_the_shown_configuration_changes_nothing_even_while_the_gate_is_shut(site):
    site.add_class(sourceRanges=ONLY_INSIDER)
    site.add_service(1)
    site.create(make.route("web", site.name, "web", "web"))
    site.add_gateway()
    [address] = site.addresses()
    site.reaches(address, {"backend-1"}, source=INSIDER)
    [rule], honest = site.rules(), shown(site.get("Gateway"))
    site.patch(CONFIGURATION, "class", spec={"tags": {"not a label": ""}})
    site.says("GatewayClass", site.name, "Accepted", False, "InvalidParameters")

    forged = json.dumps(honest | {"sourceRanges": {"value": [], "from": "class"}})
    site.patch("Gateway", "web", metadata={"annotations": {EFFECTIVE_CONFIGURATION: forged}})
    site.wait_for("Gateway", "web", lambda gateway: shown(gateway) == honest)
    assert site.rules()[0]["metadata"]["generation"] == rule["metadata"]["generation"]
    eventually(lambda: is_shut_out(site, address))


def test_a_gateway_with_no_room_for_the_annotation_still_gets_the_classs_edits(site):
    site.add_class()
    address = site.serve()
    site.patch("Gateway", "web", metadata={"annotations": {EFFECTIVE_CONFIGURATION: None, "notes": "x" * 262_100}})
    site.patch(CONFIGURATION, "class", spec={"sourceRanges": ONLY_INSIDER})
    eventually(lambda: is_shut_out(site, address))
