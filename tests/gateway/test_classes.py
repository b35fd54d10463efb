"""GatewayClasses, the gate, and finalizers."""

import pytest

from tests.gateway.support.tenant import CONFIGURATION
from tests.support.waiting import eventually
from tidegate.sandbox import gateway_manifests as make
from tidegate.sandbox.manifests import is_programmed
from tidegate.schemas import names
from tidegate.schemas.gateway_api import GATEWAY_EXISTS

INVALID = {"tags": {"not a label": ""}}


def finalizers(found):
    return found["metadata"].get("finalizers", [])


@pytest.mark.both_crds
def test_a_class_follows_its_configuration_through_creation_edit_deletion_and_re_creation(site):
    def refusal():
        return site.says("GatewayClass", site.name, "Accepted", False, "InvalidParameters")

    site.create(site.class_manifest())
    assert f"{site.name}/class was not found" in refusal()
    for _ in range(2):
        site.create(make.configuration("class", site.name))
        site.says("GatewayClass", site.name, "Accepted", True, "Accepted")
        site.patch(CONFIGURATION, "class", spec=INVALID)
        assert "not a label" in refusal()
        site.patch(CONFIGURATION, "class", spec={"tags": None})
        site.says("GatewayClass", site.name, "Accepted", True, "Accepted")
        site.wait_for(CONFIGURATION, "class", finalizers)
        site.delete(CONFIGURATION, "class")
        site.patch(CONFIGURATION, "class", metadata={"finalizers": None})
        assert "was not found" in refusal()
    features = [each["name"] for each in site.get("GatewayClass", site.name)["status"]["supportedFeatures"]]
    assert features == sorted(features) and {"Gateway", "TCPRoute", "UDPRoute"} < set(features)


def test_under_an_invalid_class_a_new_gateway_waits_and_a_serving_one_keeps_its_configuration(site):
    site.add_class()
    address = site.serve()
    site.patch(CONFIGURATION, "class", spec=INVALID | {"sourceRanges": ["10.99.0.0/16"]})
    assert "not a label" in site.says("Gateway", "web", names.CONFIGURATION_HELD, True, "Pending")
    site.add_gateway(name="new")
    assert "not a label" in site.says("Gateway", "new", "Accepted", "Unknown", "Pending")
    site.set_endpoints(2)
    site.reaches(address, {"backend-2"})
    assert is_programmed(site.get("Gateway")) and site.rules("new") == []

    site.delete("Gateway")
    site.api.wait_until_gone("AddressClaim", address)
    site.patch(CONFIGURATION, "class", spec={"tags": None})
    assert site.addresses("new")


def test_edits_to_labels_and_valid_edits_flap_no_gateway(site, writes):
    site.add_class()
    address = site.serve()
    site.installation.roles.wait_until_idle()
    writes.reset()
    for kind, name in ((CONFIGURATION, "class"), ("GatewayClass", site.name), ("Gateway", "web")):
        site.patch(kind, name, metadata={"labels": {"edited": "yes"}})
    site.patch("GatewayClass", site.name, spec={"description": "edited"})
    site.patch(CONFIGURATION, "class", spec={"enableICMP": True})
    site.set_endpoints(2)
    site.reaches(address, {"backend-2"})
    # The endpoints do not wait for the class to process its configuration.
    eventually(lambda: site.client.ping(address, timeout=0.2))
    site.installation.roles.wait_until_idle()
    assert writes.since_reset(resource="gateways", subresource="status", namespace=site.name) == []


def test_finalizers_hold_a_class_and_configurations_until_their_last_reference_goes(site):
    site.add_class()
    address = site.serve(settings={})
    held = [("GatewayClass", site.name), (CONFIGURATION, "class"), (CONFIGURATION, "web")]
    for kind, name in held:
        site.wait_for(kind, name, finalizers)
        site.delete(kind, name)
    site.set_endpoints(2)
    site.reaches(address, {"backend-2"})
    assert finalizers(site.get(*held[0])) == [GATEWAY_EXISTS] and finalizers(site.get(*held[1]))

    site.patch("Gateway", "web", spec={"infrastructure": None})
    site.wait_until_gone(*held[2])
    site.delete("Gateway")
    site.wait_until_gone(*held[0])
    site.wait_until_gone(*held[1])


@pytest.mark.both_crds
def test_another_controllers_class_gateway_and_route_are_never_touched(site, writes):
    foreign = make.gateway_class(f"{site.name}-other", controllerName="example.com/other")
    foreign["metadata"]["finalizers"] = [GATEWAY_EXISTS]
    odd = {"namespaces": {"from": "Selector", "selector": {"matchExpressions": [{"key": "a", "operator": "Odd"}]}}}
    site.create(
        foreign,
        make.gateway("other", site.name, f"{site.name}-other", make.listener(allowedRoutes=odd)),
        make.route("other", site.name, "other", "web"),
    )
    site.add_class()
    site.serve()
    site.installation.roles.wait_until_idle()
    assert [write for write in writes.since_reset() if "other" in (write.name or "")] == []
