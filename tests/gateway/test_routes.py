"""Routes, their backends and their status."""

import pytest

from tests.gateway.support.tenant import our_parents, unused_prefix
from tests.pipeline.support.streams import Streams
from tidegate.sandbox import gateway_manifests as make
from tidegate.schemas import names

both_protocols = pytest.mark.parametrize("protocol", ["TCP", "UDP"])


def lead_to(site, *refs, protocol="TCP"):
    site.patch(f"{protocol}Route", "web", spec={"rules": [{"backendRefs": list(refs)}]})


@pytest.mark.both_crds
@both_protocols
def test_each_wrong_backend_is_named_in_a_condition_and_its_share_is_refused(site, protocol):
    site.add_class()
    address, elsewhere = site.serve(protocol), site.new_namespace()
    site.create(make.service("external", site.name, type="ExternalName", externalName="example.com", clusterIP=None))
    for wrong, reason, named in [
        ({"kind": "ConfigMap"}, "InvalidKind", "ConfigMap"),
        ({"group": "example.com"}, "InvalidKind", "example.com"),
        ({"name": "external"}, "InvalidKind", "ExternalName"),
        ({"name": "absent"}, "BackendNotFound", f"{site.name}/absent"),
        ({"port": 81}, "BackendNotFound", "port 81"),
        ({"namespace": elsewhere}, "RefNotPermitted", f"{elsewhere}/web"),
    ]:
        lead_to(site, {"name": "web", "port": 80}, {"name": "web", "port": 80} | wrong, protocol=protocol)
        assert named in site.says(f"{protocol}Route", "web", "ResolvedRefs", False, reason)
        site.reaches(address, {"backend-1", "refused"}, protocol=protocol)
        # Or this refusal would pass for the next one.
        lead_to(site, {"name": "web", "port": 80}, protocol=protocol)
        site.reaches(address, {"backend-1"}, protocol=protocol)


@pytest.mark.both_crds
def test_a_route_follows_the_listeners_and_its_namespaces_labels(site):
    gateways = site.new_namespace()
    gold = {"namespaces": {"from": "Selector", "selector": {"matchLabels": {"tier": "gold"}}}}
    site.add_class()
    site.add_service(1)
    site.create(make.route("web", site.name, {"name": "web", "namespace": gateways, "sectionName": "tcp-81"}, "web"))
    site.create(make.gateway("web", gateways, site.name))
    assert "tcp-81" in site.says("TCPRoute", "web", "Accepted", False, "NoMatchingParent")
    site.api.patch("Gateway", "web", gateways, {"spec": {"listeners": [make.listener(81, allowedRoutes=gold)]}})
    [address] = make.addresses(site.api.wait_for("Gateway", "web", gateways, make.addresses))
    for tier, accepted, reason, outcome in [
        ("gold", True, "Accepted", "backend-1"),
        ("tin", False, "NotAllowedByListeners", "refused"),
    ]:
        site.api.patch("Namespace", site.name, None, {"metadata": {"labels": {"tier": tier}}})
        site.says("TCPRoute", "web", "Accepted", accepted, reason)
        site.reaches(address, {outcome}, 81)


@pytest.mark.both_crds
def test_a_route_repointed_at_another_controller_loses_our_entry_and_backends_and_keeps_theirs(site):
    site.add_class()
    address = site.serve()
    site.create(make.gateway_class(f"{site.name}-other", controllerName="example.com/other"))
    site.create(make.gateway("other", site.name, f"{site.name}-other"))
    [ours] = our_parents(site.wait_for("TCPRoute", "web", our_parents))
    theirs = ours | {"controllerName": "example.com/other", "parentRef": ours["parentRef"] | {"name": "other"}}
    site.api.patch("TCPRoute", "web", site.name, {"status": {"parents": [theirs]}}, subresource="status")
    assert site.wait_for("TCPRoute", "web", our_parents)["status"]["parents"][0] == theirs

    site.patch("TCPRoute", "web", spec={"parentRefs": [{"name": "other"}]})
    site.wait_for("TCPRoute", "web", lambda route: route["status"]["parents"] == [theirs])
    site.reaches(address, {"refused"})
    site.wait_for("Gateway", "web", lambda gateway: gateway["status"]["listeners"][0]["attachedRoutes"] == 0)


@both_protocols
def test_terminating_endpoints_serve_until_one_is_ready(site, protocol):
    site.add_class()
    address = site.serve(protocol)
    with site.client.flow(address, 80, protocol.lower()) as flow:
        assert flow.ask().outcome == "backend-1"
        site.set_endpoints(1, 2, ready=False, serving=True, terminating=True)
        site.reaches(address, {"backend-1", "backend-2"}, protocol=protocol)
        site.wait_until_applied()
        assert flow.ask().outcome == "backend-1"
        site.set_endpoints(3, suffix="new")
        site.reaches(address, {"backend-3"}, protocol=protocol)
        site.wait_until_applied()
        assert flow.ask().outcome == ("backend-1" if protocol == "TCP" else "backend-3")


def test_each_slice_gives_its_own_number_for_a_named_port(site):
    site.add_class()
    address = site.serve()
    site.create(make.endpoint_slice("web", site.name, [site.backends[1].ipv4], 8081, suffix="other"))
    site.reaches(address, {"backend-1", "backend-2"})
    answers = [site.client.probe(address, 80) for _ in range(40)]
    assert {(each.outcome, each.port) for each in answers} == {("backend-1", 8080), ("backend-2", 8081)}
    site.delete("Service")
    site.reaches(address, {"refused"})


def test_endpoints_outside_the_pools_backend_ranges_are_left_out_and_reported(site):
    site.add_class_with_pool(f"{unused_prefix()}.1", backendRanges=[f"{site.backends[0].ipv4}/32"])
    address = site.serve()
    site.set_endpoints(1, 2)
    assert site.backends[1].ipv4 in site.says("Gateway", "web", names.ENDPOINTS_LEFT_OUT, True, "NotAllowed")
    assert set(site.client.tally(40, address, 80)) == {"backend-1"}


def test_an_endpoint_change_reconciles_only_what_uses_that_service(site):
    site.add_class()
    address = site.serve()
    site.add_service(1, name="other")
    site.create(make.route("other", site.name, "other", "other"))
    # Last, so that its rule never changes: a wake-up by a child may be put off while the router looks idle.
    site.add_gateway(name="other")
    site.reaches(*site.addresses("other"), {"backend-1"})
    site.installation.roles.wait_until_idle()
    with Streams(site.installation.nats.url).work() as items:
        site.set_endpoints(2)
        site.reaches(address, {"backend-2"})
        site.installation.roles.wait_until_idle()
        assert {(item["worker"], item["name"]) for item in items(site.name)} == {("gateways", "web")}
