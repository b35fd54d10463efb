"""The inputs of Gateway API's own conformance tests, for TCP and again for UDP. This is no conformance result."""

import time

import pytest
import yaml

from tests.support.waiting import eventually
from tidegate.sandbox import gateway_manifests as make
from tidegate.sandbox.client import condition
from tidegate.sandbox.manifests import reason
from tidegate.schemas import names

pytestmark = pytest.mark.both_crds
both_protocols = pytest.mark.parametrize("protocol", ["TCP", "UDP"])


@pytest.fixture
def apply(pytestconfig, site):
    """Creates a manifest's objects in the test's namespaces. Its Deployments become backend-1, backend-2 and so on."""
    folder = pytestconfig.rootpath.parent / "shared/gateway-api/manifests"
    if not folder.is_dir():
        pytest.skip("Gateway API's test manifests are not in ../shared/gateway-api/manifests")
    site.create(make.gateway_class(site.name))

    def create(name, protocol="TCP"):
        text = (folder / f"{name}.yaml").read_text()
        for old, new in {
            "{GATEWAY_CLASS_NAME}": site.name,
            "{GATEWAY_CONTROLLER_NAME}": names.CONTROLLER,
            "gateway-conformance-infra": site.name,
            "gateway-conformance-web-backend": site.new_namespace(),
            "TCP": protocol,
        }.items():
            text = text.replace(old, new)
        objects, hosts = list(filter(None, yaml.safe_load_all(text))), iter(site.backends)
        for found in objects:
            if found["kind"] == "Deployment":
                found = make.endpoint_slice(
                    found["metadata"]["name"], found["metadata"]["namespace"], [next(hosts).ipv4]
                )
                found["ports"] = [{"name": "tcp", "protocol": protocol, "port": 8080}]
            site.create(found)
        return {found["kind"]: found["metadata"] for found in objects}

    return create


def listeners(site, gateway):
    return {each["name"]: each for each in site.get("Gateway", gateway)["status"]["listeners"]}


def test_gatewayclass_observed_generation_bump(site, apply):
    name = apply("gatewayclass-observed-generation-bump")["GatewayClass"]["name"]
    site.says("GatewayClass", name, "Accepted", True, "Accepted")
    site.patch("GatewayClass", name, spec={"description": "new"})
    found = site.wait_for("GatewayClass", name, lambda found: reason(found, "Accepted"))
    assert condition(found, "Accepted")["observedGeneration"] == 2


def test_gateway_invalid_parameters_ref(site, apply):
    name = apply("gateway-invalid-parameters-ref")["Gateway"]["name"]
    assert "invalid.io" in site.says("Gateway", name, "Accepted", False, "InvalidParameters")


def test_gateway_invalid_listeners_unsupported_protocol(site, apply):
    apply("gateway-invalid-listeners-unsupported-protocol")
    mixed = "gateway-supported-and-unsupported-protocols"
    # Its other listener is HTTP, which is not valid here either.
    for name in ("gateway-only-unsupported-protocols", mixed):
        site.says("Gateway", name, "Accepted", False, "ListenersNotValid")
        status = listeners(site, name)["invalid"]
        accepted = condition({"status": status}, "Accepted")
        assert (accepted["status"], accepted["reason"], status["supportedKinds"]) == (
            "False",
            "UnsupportedProtocol",
            [],
        )
    site.patch(
        "Gateway", mixed, spec={"listeners": [*site.get("Gateway", mixed)["spec"]["listeners"], make.listener(22)]}
    )
    site.says("Gateway", mixed, "Accepted", True, "ListenersNotValid")


@both_protocols
@pytest.mark.parametrize(
    ("manifest", "port", "why"),
    [("backendref-nonexistent", 9300, "BackendNotFound"), ("cross-namespace-backend-ref", 9321, "RefNotPermitted")],
)
def test_tcproute_invalid_backend(site, apply, protocol, manifest, port, why):
    created, kind = apply(f"tcproute-invalid-{manifest}", protocol), f"{protocol}Route"
    site.says(kind, created[kind]["name"], "Accepted", True, "Accepted")
    site.says(kind, created[kind]["name"], "ResolvedRefs", False, why)
    [address] = site.addresses(created["Gateway"]["name"])
    assert site.client.probe(address, port, protocol.lower()).outcome == "refused"


@both_protocols
def test_tcproute_invalid_non_tcp_listener(site, apply, protocol):
    name = apply("tcproute-invalid-non-tcp-listener", protocol)["Gateway"]["name"]
    site.says(f"{protocol}Route", "tcp-route", "Accepted", False, "NotAllowedByListeners")
    site.says("Gateway", name, "Accepted", False, "ListenersNotValid")
    assert listeners(site, name)["only-allow-http-routes"]["attachedRoutes"] == 0


@both_protocols
def test_tcproute_multiple_routes_attachment(site, apply, protocol):
    name, kind = apply("tcproute-multiple-routes-attachment", protocol)["Gateway"]["name"], f"{protocol}Route"
    [address] = site.addresses(name)
    # Creation times are in whole seconds, and within one the newer route would win by its name.
    older = site.get(kind, "tcproute-attach-older")["metadata"]["creationTimestamp"]
    eventually(lambda: time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime()) > older)
    site.create(
        make.route(
            "tcproute-attach-newer", site.name, name, {"name": "tcp-attach-backend-2", "port": 3000}, protocol=protocol
        )
    )
    for age in ("older", "newer"):
        site.says(kind, f"tcproute-attach-{age}", "Accepted", True, "Accepted")
    eventually(lambda: listeners(site, name)["tcp"]["attachedRoutes"] == 2)
    site.reaches(address, {"backend-1"}, 9310, protocol)
    assert site.client.tally(100, address, 9310, protocol.lower()) == {"backend-1": 100}
    site.delete(kind, "tcproute-attach-older")
    site.reaches(address, {"backend-2"}, 9310, protocol)


@both_protocols
@pytest.mark.parametrize(
    ("manifest", "backends"),
    [("attach-all", {9310: 1, 9311: 1, 9312: 1, 9313: 1}), ("port-and-section-name", {9300: 1, 9301: 2, 9302: 3})],
    ids=["attach-all", "port-and-section-name"],
)
def test_tcproute_parentref(site, apply, protocol, manifest, backends):
    name = apply(f"tcproute-parentref-{manifest}", protocol)["Gateway"]["name"]
    [address] = site.addresses(name)
    for port, number in backends.items():
        site.reaches(address, {f"backend-{number}"}, port, protocol)
    eventually(lambda: {each["attachedRoutes"] for each in listeners(site, name).values()} == {1})


@both_protocols
def test_tcproute_reference_grant(site, apply, protocol):
    created = apply("tcproute-reference-grant", protocol)
    [address] = site.addresses(created["Gateway"]["name"])
    site.reaches(address, {"backend-1"}, 9320, protocol)
    site.api.delete("ReferenceGrant", "tcp-reference-grant", created["ReferenceGrant"]["namespace"])
    site.says(f"{protocol}Route", "tcp-reference-grant", "ResolvedRefs", False, "RefNotPermitted")
    site.reaches(address, {"refused"}, 9320, protocol)


@both_protocols
def test_tcproute_weighted_routing(site, apply, protocol):
    [address] = site.addresses(apply("tcproute-weighted-routing", protocol)["Gateway"]["name"])
    site.reaches(address, {"backend-1", "backend-2"}, 9300, protocol)
    # Of 500 connections, chance alone would miss by five points in one run of seventy.
    outcomes = site.client.tally(2500, address, 9300, protocol.lower())
    assert {name: count / 25 for name, count in outcomes.items()} == pytest.approx(
        {"backend-1": 70, "backend-2": 30}, abs=5
    )


def test_udproute_simple(site, apply):
    site.create(make.service("coredns", site.name, ports=[{"name": "udp", "protocol": "UDP", "port": 53}]))
    site.set_endpoints(1, service="coredns")
    apply("udproute-simple")
    site.reaches(*site.addresses("udp-gateway"), {"backend-1"}, 5300, "UDP")
