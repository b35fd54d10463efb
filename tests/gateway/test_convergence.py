"""The order of events does not matter, and what has settled stays quiet."""

import json
import random
from collections import Counter

import pytest

from tests.gateway.support.installation import POOLS, install, required_crds
from tests.gateway.support.tenant import Tenant, unused_prefix
from tests.pipeline.support.streams import Streams
from tests.support.waiting import eventually
from tidegate.sandbox import gateway_manifests as make
from tidegate.sandbox import manifests


def scene(tenant, address):
    backends = tenant.new_namespace()
    return [
        tenant.class_manifest(),
        make.configuration("class", tenant.name, addressPool=tenant.pool, enableICMP=True),
        tenant.pool_manifest(address),
        make.gateway("web", tenant.name, tenant.name),
        make.route("web", tenant.name, "web", {"name": "web", "namespace": backends, "port": 80}),
        make.service("web", backends),
        make.endpoint_slice("web", backends, [tenant.backends[0].ipv4]),
        make.reference_grant("web", backends, tenant.name),
    ]


def state(tenant, address):
    """Without times, and without what tells one tenant from another."""
    parts = [tenant.get("GatewayClass", tenant.name), tenant.get("Gateway"), tenant.get("TCPRoute")]
    text = json.dumps([[part.get("status") for part in parts], [rule["spec"] for rule in tenant.rules()]])
    return json.loads(
        text.replace(address, "address"),
        object_hook=lambda fields: {key: value for key, value in fields.items() if key != "lastTransitionTime"},
    )


@pytest.mark.both_crds
def test_objects_created_in_any_order_reach_the_same_state(site):
    tenants = {f"{unused_prefix()}.1": Tenant(site.installation) for _ in range(20)}
    scenes = [scene(tenant, address) for address, tenant in tenants.items()]
    for seed, objects in enumerate(scenes[1:]):
        random.Random(seed).shuffle(objects)
    # In turns, so that the workers see each scene's steps one by one.
    for step in zip(*scenes, strict=True):
        site.create(*step)
    for address, tenant in tenants.items():
        tenant.reaches(address, {"backend-1"})
        tenant.says("TCPRoute", "web", "ResolvedRefs", True, "ResolvedRefs")
        assert tenant.addresses() == [address]

    def all_agree():
        first, *others = (state(tenant, address) for address, tenant in tenants.items())
        assert others == [first] * len(others)
        return True

    eventually(all_agree)


@pytest.mark.both_crds
def test_what_has_settled_is_not_written_by_a_resync(site, writes, request):
    site.add_class(ipAddressType="dualstack", tags={"a": "b"})
    site.serve(settings={"sourceRanges": []})
    site.add_gateway(make.listener(80, "HTTP"), name="refused")
    site.add_gateway(name="waiting", addresses=[{"value": "203.0.113.1"}])
    site.create(make.route("stray", site.name, "refused", "absent", protocol="UDP"))
    roles = site.installation.roles
    roles["router"].stop()
    request.addfinalizer(roles["router"].start)
    request.addfinalizer(roles.start("router", env={"TIDEGATE_RESYNC": "1s"}).stop)

    with Streams(site.installation.nats.url).work() as items:

        def resyncs():
            counts = Counter(
                (each["worker"], each["name"]) for each in items(site.name) if each["cause"]["trigger"] == "resync"
            )
            return min(counts.values()) if len(counts) == 7 else 0

        eventually(lambda: resyncs() >= 2)
        writes.reset()
        eventually(lambda: resyncs() >= 4)
    assert [write for write in writes.since_reset() if write.resource != "leases"] == []


def test_without_the_crds_rules_work_and_the_workers_wait_visibly_until_they_arrive(pytestconfig):
    crds = {crd["spec"]["names"]["kind"]: crd for crd in required_crds(pytestconfig.getoption("--gateway-api-crds"))}
    with install([]) as installation:
        site, roles = Tenant(installation), installation.roles
        assert all(f"waiting for the CRD of {kind}." in roles.run("status").stdout for kind in ("Gateway", "TCPRoute"))
        backends = [{"address": site.backends[1].ipv4, "port": 8080}]
        site.create(manifests.network_rule("by-hand", POOLS, "198.18.0.1", backends=backends))
        site.reaches("198.18.0.1", {"backend-2"})

        site.api.install_crds([crds.pop(kind) for kind in ("GatewayClass", "Gateway", "TCPRoute")])
        site.add_class()
        address = site.serve()
        site.api.install_crds(crds.values())
        site.patch("Gateway", "web", spec={"listeners": [make.listener(53, "UDP")]})
        site.create(make.route("dns", site.name, "web", "web", protocol="UDP"))
        site.reaches(address, {"backend-1"}, 53, "UDP")
        eventually(lambda: roles.status()["waiting"] == [])
