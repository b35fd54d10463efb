"""Generated CRDs, judged by a real API server and kubectl."""

import enum
import ipaddress
import json
import uuid
from typing import Annotated, Any, Literal

import msgspec
import pytest
from msgspec import Meta

from tests.support.objects import network_gateway, network_rule
from tidegate.sandbox.connection import ApiError
from tidegate.schemas.crds import InexpressibleType, crd, validation
from tidegate.schemas.kinds import Kind, Model, Resource, Status
from tidegate.schemas.resources import CUSTOM_RESOURCES, NetworkGateway, NetworkRule

BACKEND = {"address": "192.0.2.1", "port": 80}
NOT_AN_ADDRESS = "must be an IPv4 or IPv6 address"


def kubectl_apply(cluster, obj):
    return cluster.kubectl("apply", "-f", "-", input=json.dumps(obj))


def bare(kind, namespace, **fields):
    metadata = {"name": "bare", "namespace": namespace}
    return {"apiVersion": "tidegate.dev/v1alpha1", "kind": kind, "metadata": metadata, **fields}


@pytest.mark.parametrize(
    ("spec", "field", "why"),
    [
        ({"vipAddresses": []}, "spec.vipAddresses", "at least 1"),
        ({"vipAddresses": [f"192.0.2.{n}" for n in range(9)]}, "spec.vipAddresses", "at most 8"),
        ({"vipAddresses": ["example.com"]}, "spec.vipAddresses[0]", NOT_AN_ADDRESS),
        ({"vipAddresses": [""]}, "spec.vipAddresses[0]", NOT_AN_ADDRESS),
        ({"vipAddresses": ["192.0.2.1", "192.0.2.256"]}, "spec.vipAddresses[1]", NOT_AN_ADDRESS),
        ({"vipAddresses": ["192.0.2.0/24"]}, "spec.vipAddresses[0]", NOT_AN_ADDRESS),
        ({"vipAddresses": ["192.0.2.1\n"]}, "spec.vipAddresses[0]", NOT_AN_ADDRESS),
        ({"vipAddresses": ["192.0.02.1"]}, "spec.vipAddresses[0]", NOT_AN_ADDRESS),
        ({"vipAddresses": ["fe80::1%eth0"]}, "spec.vipAddresses[0]", NOT_AN_ADDRESS),
        ({"vipAddresses": ["::ffff:192.0.2.1"]}, "spec.vipAddresses[0]", NOT_AN_ADDRESS),
        ({"vipAddresses": ["0:0:0:0:0:FFFF:c000:201"]}, "spec.vipAddresses[0]", NOT_AN_ADDRESS),
        ({"vipAddresses": ["02001:db8::1"]}, "spec.vipAddresses[0]", NOT_AN_ADDRESS),
        ({"vipAddresses": [None]}, "spec.vipAddresses[0]", "must be of type string"),
        ({"protocol": "sctp"}, "spec.protocol", "Unsupported value"),
        ({"port": 0}, "spec.port", "greater than or equal to 1"),
        ({"port": 65536}, "spec.port", "less than or equal to 65535"),
        ({"port": "http"}, "spec.port", "must be of type integer"),
        ({"port": None}, "spec.port", "Required value"),
        ({"backends": [BACKEND | {"address": "db"}]}, "spec.backends[0].address", NOT_AN_ADDRESS),
        ({"backends": [{"address": "192.0.2.1"}]}, "spec.backends[0].port", "Required value"),
        ({"backends": [BACKEND | {"weight": -1}]}, "spec.backends[0].weight", "greater than or equal to 0"),
        ({"backends": [BACKEND | {"weight": 1_000_001}]}, "spec.backends[0].weight", "less than or equal to"),
        ({"backends": [BACKEND] * 4097}, "spec.backends", "at most 4096"),
        ({"sourceRanges": ["10.0.0.1"]}, "spec.sourceRanges[0]", "must be a CIDR"),
        ({"sourceRanges": ["10.0.0.0/33"]}, "spec.sourceRanges[0]", "must be a CIDR"),
        ({"sourceRanges": ["::ffff:10.0.0.0/104"]}, "spec.sourceRanges[0]", "must be a CIDR"),
        ({"sourceRanges": ["10.0.0.0/8"] * 4097}, "spec.sourceRanges", "at most 4096"),
        ({"refusedWeight": -1}, "spec.refusedWeight", "greater than or equal to 0"),
        ({"preserveClientIp": True}, "spec.preserveClientIp", "unknown field"),
    ],
    ids=lambda value: str(value)[:50],
)
def test_a_bad_rule_is_refused_at_apply_naming_the_field(cluster, spec, field, why):
    rule = network_rule("bad", "default")
    rule["spec"] |= spec
    result = cluster.kubectl("apply", "--dry-run=server", "-f", "-", input=json.dumps(rule))
    assert result.returncode != 0
    assert field in result.stderr
    assert why in result.stderr


def test_a_rule_without_a_spec_is_refused(cluster, namespace):
    assert "spec: Required value" in kubectl_apply(cluster, bare("NetworkRule", namespace)).stderr


def test_a_gateway_can_only_stand_for_a_node(cluster, namespace):
    gateway = network_gateway("edge", namespace, targetRef={"kind": "Pod", "name": "edge"})
    assert 'spec.targetRef.kind: Unsupported value: "Pod"' in kubectl_apply(cluster, gateway).stderr


@pytest.mark.parametrize(
    "address",
    [
        *("2001:db8::1", "2001:DB8:0:0:0:0:0:1", "2001:0db8:0000:0000:0000:0000:0000:0001", "2001:db8::192.0.2.1"),
        *("2001:0db8:0000:0000:0000:0000:192.100.200.100", "2001:db8:1:2:3:4:5::", "::192.0.2.1"),
        # The worker, not the schema, refuses these, so that it can say why in a condition.
        *("127.0.0.1", "::1", "169.254.0.1", "fe80::1", "224.0.0.1", "ff02::1", "0.0.0.0", "::"),
    ],
)
def test_every_spelling_of_an_address_is_admitted_and_decodes(api, namespace, address):
    backends = [BACKEND | {"address": address}]
    stored = api.create(network_rule("web", namespace, address, backends=backends, sourceRanges=[f"{address}/32"]))
    spec = msgspec.convert(stored, NetworkRule).spec
    assert ipaddress.ip_address(spec.vip_addresses[0]) == ipaddress.ip_address(spec.backends[0].address)
    assert ipaddress.ip_address(address) in ipaddress.ip_network(spec.source_ranges[0], strict=False)


def test_the_largest_rule_is_admitted(api, namespace):
    addresses = [f"2001:0db8:0000:0000:0000:0000:0000:{n:04x}" for n in range(4096)]
    rule = network_rule(
        "large",
        namespace,
        addresses[:8],
        backends=[{"address": address, "port": 65535, "weight": 1_000_000} for address in addresses],
        sourceRanges=[f"{address}/128" for address in addresses],
    )
    spec = msgspec.convert(api.create(rule), NetworkRule).spec
    assert (len(spec.backends), len(spec.source_ranges)) == (4096, 4096)


def test_defaults_are_stored_and_a_new_rule_has_no_status(api, namespace):
    spec = {"vipAddresses": ["192.0.2.9"], "port": 80.0, "backends": [BACKEND], "vpcRef": None}
    stored = api.create(bare("NetworkRule", namespace, spec=spec))
    assert stored["spec"] == {
        "vipAddresses": ["192.0.2.9"],
        "protocol": "tcp",
        "port": 80,
        "backends": [BACKEND | {"weight": 1}],
        "sessionAffinity": False,
        "preserveClientIP": False,
        "enableICMP": False,
        "refusedWeight": 0,
    }
    assert "status" not in stored
    assert msgspec.convert(stored, NetworkRule).status.primary_node is None


@pytest.mark.parametrize(
    ("fields", "node"),
    [({}, "bare"), ({"spec": {"targetRef": {}}}, "bare"), ({"spec": {"targetRef": {"name": "other"}}}, "other")],
)
def test_a_gateway_stands_for_the_node_of_its_name_unless_told_otherwise(api, namespace, fields, node):
    stored = api.create(bare("NetworkGateway", namespace, **fields))
    assert stored["spec"]["drain"] is False
    assert msgspec.convert(stored, NetworkGateway).node == node


def test_controllers_apply_their_conditions_side_by_side(api, namespace):
    api.create(network_rule("bare", namespace))
    conditions = [{"type": "First", "status": "True"}, {"type": "Second", "status": "False"}]
    for condition in conditions:
        change = bare("NetworkRule", namespace, status={"conditions": [condition]})
        stored = api.apply(change, manager=condition["type"], subresource="status")
    assert stored["status"] == {"conditions": conditions}
    assert stored["metadata"]["generation"] == 1


def test_kubectl_get_shows_the_verdict_under_the_short_names(cluster, api, namespace):
    api.create(network_gateway("edge", namespace, "node-1"))
    api.create(network_rule("web", namespace, "192.0.2.9"))
    status = {"primaryNode": "node-1", "conditions": [{"type": "Accepted", "status": "True", "reason": "Fine"}]}
    api.patch("NetworkRule", "web", namespace, {"status": status}, subresource="status")

    def row(short_name):
        heading, values = map(str.split, cluster.kubectl("get", short_name, "-n", namespace).stdout.splitlines())
        assert heading[-1] == "AGE"
        return values[:-1]

    assert row("nr") == ["web", "192.0.2.9", "tcp", "80", "True", "Fine", "node-1"]
    assert row("ngw") == ["edge", "node-1", "false"]


def test_kubectl_explain_describes_a_field(cluster):
    explained = cluster.kubectl("explain", "networkrule.spec.backends").stdout
    assert "Where connections go" in explained
    assert "share of new connections" in explained


@pytest.mark.parametrize("resource", CUSTOM_RESOURCES)
def test_every_field_has_a_description(resource):
    def undescribed(schema, path):
        for name, field in schema.get("items", schema).get("properties", {}).items():
            if "description" not in field:
                yield f"{path}.{name}"
            yield from undescribed(field, f"{path}.{name}")

    schema = crd(resource)["spec"]["versions"][0]["schema"]["openAPIV3Schema"]
    assert list(undescribed(schema, "")) == [".apiVersion", ".kind", ".metadata"]


class Colour(enum.Enum):
    RED = "red"
    BLUE = "blue"


class Span(Model, frozen=True):
    low: int = 1
    high: int = 10


class GadgetSpec(Model, frozen=True):
    colour: Colour = Colour.RED
    span: Annotated[Span, validation("self.low <= self.high", "low must not pass high")] = Span(high=5)
    spare: Span | None = None
    labels: dict[str, str] = msgspec.field(default_factory=dict)
    spans: dict[str, tuple[Span, ...]] | None = None
    port: int | str = "http"
    share: Annotated[float, Meta(gt=0, le=1)] = 0.5
    tags: frozenset[str] = frozenset()
    extra: dict[str, Any] | None = None


class GadgetStatus(Status, frozen=True):
    phase: Literal["New", "Old"] = "New"


class Gadget(Resource, frozen=True):
    KIND = Kind("crds.example.com/v1", "Gadget", "gadgets", namespaced=False)
    spec: GadgetSpec = GadgetSpec()
    status: GadgetStatus = GadgetStatus()


@pytest.mark.private_cluster(crds=[crd(Gadget)])
def test_a_third_party_type_is_served_as_it_was_declared(api):
    def create(name, **fields):
        return api.create({"apiVersion": "crds.example.com/v1", "kind": "Gadget", "metadata": {"name": name}, **fields})

    assert msgspec.convert(create("bare"), Gadget).spec == GadgetSpec()
    plain = create("plain", spec={})
    assert plain["spec"] == {"colour": "red", "span": {"low": 1, "high": 5}, "port": "http", "share": 0.5}
    assert msgspec.convert(plain, Gadget).spec == GadgetSpec()
    assert api.patch("Gadget", "plain", None, {"status": {}}, subresource="status")["status"] == {}

    spec = {"spare": {}, "labels": {"a": "b"}, "spans": {"a": [{}]}, "port": 80, "extra": {"any": [{"thing": 1}]}}
    assert msgspec.convert(create("full", spec=spec), Gadget).spec == GadgetSpec(
        spare=Span(), labels={"a": "b"}, spans={"a": (Span(),)}, port=80, extra={"any": [{"thing": 1}]}
    )

    for spec, why in [
        ({"colour": "green"}, "spec.colour: Unsupported value"),
        ({"span": {"low": 11}}, "low must not pass high"),
        ({"labels": {"a": 1}}, "spec.labels.a"),
        ({"port": True}, "spec.port"),
        ({"share": 0}, "spec.share"),
        ({"tags": ["a", "a"]}, "Duplicate value"),
    ]:
        with pytest.raises(ApiError, match=why):
            create("bad", spec=spec)


class Tree(Model, frozen=True):
    children: tuple["Tree", ...] = ()


def resource_with(field, annotation, api_version="example.com/v1"):
    members = {"KIND": Kind(api_version, "Odd", "odds")}
    return msgspec.defstruct("Odd", [(field, annotation)], bases=(Resource,), namespace=members, frozen=True)


@pytest.mark.parametrize(
    ("resource", "message"),
    [
        (resource_with("spec", Tree), r"Odd\.spec\.children\[\] .* Tree contains itself"),
        (resource_with("spec", str | Span), r"Odd\.spec .* the only unions are"),
        (resource_with("spec", dict[int, str]), "keys of a map must be plain strings"),
        (resource_with("spec", Literal[1, "one"]), "all strings or all integers"),
        (resource_with("spec", frozenset[Span]), "a set holds only"),
        (resource_with("spec", uuid.UUID), "UUID is not supported"),
        (resource_with("status", Status), "needs a default"),
        (resource_with("spec", Span, api_version="v1"), "needs an API group"),
    ],
)
def test_a_type_that_no_crd_can_express_is_refused_with_its_path(resource, message):
    with pytest.raises(InexpressibleType, match=message):
        crd(resource)
