"""Pools, claims and static addresses."""

from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.gateway.support.installation import POOLS
from tests.gateway.support.tenant import unused_prefix
from tests.support.waiting import eventually
from tidegate.sandbox import gateway_manifests as make
from tidegate.sandbox import manifests
from tidegate.sandbox.client import condition
from tidegate.schemas import names


def unassigned(site, name="web"):
    return site.says("Gateway", name, "Programmed", False, "AddressNotAssigned")


@pytest.mark.parametrize(("type", "families"), [("ipv6", [6]), ("dualstack", [4, 6])])
def test_each_address_of_the_configured_families_carries_packets(site, type, families):
    site.add_class(ipAddressType=type)
    site.set_endpoints(1, family="ipv6")
    site.serve()
    assert [6 if ":" in address else 4 for address in site.addresses()] == families
    for address in site.addresses():
        site.reaches(address, {"backend-1"})


def test_a_service_of_one_family_has_its_share_refused_in_the_other(site):
    site.add_class(ipAddressType="dualstack")
    site.add_service(1)
    site.create(make.service("six", site.name), make.route("web", site.name, "web", "web", "six"))
    site.set_endpoints(2, service="six", family="ipv6")
    site.set_endpoints(1, family="ipv6")
    site.add_gateway()
    four, six = site.addresses()
    site.reaches(four, {"backend-1", "refused"})
    site.reaches(six, {"backend-1", "backend-2"})


@pytest.mark.both_crds
def test_a_static_address_is_served_if_it_is_in_the_pool_and_free(site):
    prefix = unused_prefix()
    site.add_class_with_pool(f"{prefix}.0/24")
    assert site.serve(addresses=[{"value": f"{prefix}.7"}]) == f"{prefix}.7"
    site.add_gateway(name="second", addresses=[{"value": f"{prefix}.7"}])
    site.add_gateway(name="outside", addresses=[{"value": "198.18.0.7"}])
    assert f"{prefix}.7 is in use" in site.says("Gateway", "second", "Programmed", False, "AddressNotUsable")
    assert "198.18.0.7" in site.says("Gateway", "outside", "Programmed", False, "AddressNotUsable")

    site.patch("Gateway", "web", spec={"addresses": [{"value": f"{prefix}.8"}]})
    site.reaches(f"{prefix}.8", {"backend-1"})
    assert site.addresses("second") == [f"{prefix}.7"]


def test_an_address_that_a_rule_or_a_gateway_frees_reaches_a_waiting_gateway(site):
    address = f"{unused_prefix()}.1"
    site.create(manifests.network_rule(site.name, POOLS, address, 9999))
    site.api.wait_for("NetworkRule", site.name, POOLS, manifests.is_programmed)
    site.add_class_with_pool(address)
    site.add_gateway(name="first")
    eventually(lambda: "no free IPv4 address" in unassigned(site, "first"))
    site.api.delete("NetworkRule", site.name, POOLS)
    assert site.addresses("first") == [address]

    site.add_gateway()
    unassigned(site)
    site.delete("Gateway", "first")
    assert site.addresses() == [address]


def test_a_pool_gives_nothing_to_a_namespace_until_it_admits_it(site):
    address = f"{unused_prefix()}.1"
    site.add_class()
    site.add_gateway(settings={"addressPool": site.pool}, addresses=[{"value": address}])
    assert "was not found" in unassigned(site)
    site.create(
        site.pool_manifest(
            address, allowedNamespaces={"from": "Selector", "selector": {"matchLabels": {"tier": "gold"}}}
        )
    )
    eventually(lambda: f"does not admit namespace {site.name}" in unassigned(site))
    assert site.api.find("AddressClaim", address) is None
    site.api.patch("Namespace", site.name, None, {"metadata": {"labels": {"tier": "gold"}}})
    assert site.addresses() == [address]


def test_an_address_edited_out_of_its_pool_stays_served_and_announced_and_is_not_given_again(site):
    prefix = unused_prefix()
    site.add_class_with_pool(f"{prefix}.1")
    address = site.serve()
    site.api.patch("AddressPool", site.name, POOLS, {"spec": {"addresses": [f"{prefix}.2"]}})
    assert address in site.says("Gateway", "web", names.ADDRESS_OUTSIDE_POOL, True, "PoolChanged")
    assert site.addresses() == [address] and site.client.probe(address, 80)
    site.create(manifests.bgp_peer("router", POOLS, site.installation.lab.router.ipv4, 65000))
    advertisement = site.api.wait_for("BGPAdvertisement", site.rules()[0]["metadata"]["name"], POOLS, bool)
    site.api.delete("BGPPeer", "router", POOLS)
    assert advertisement["spec"]["prefixes"] == [f"{address}/32"]

    site.api.patch("AddressPool", site.name, POOLS, {"spec": {"addresses": [address]}})
    site.wait_for("Gateway", "web", lambda gateway: not condition(gateway, names.ADDRESS_OUTSIDE_POOL))
    site.add_gateway(name="second")
    unassigned(site, "second")


def test_a_deleted_claim_or_rule_comes_back_and_a_restart_changes_nothing(site):
    site.add_class()
    address = site.serve()
    [rule] = site.rules()
    site.api.delete("AddressClaim", address)
    site.api.wait_for("AddressClaim", address, None, bool)
    site.installation.roles["worker"].stop()
    assert site.rules()[0]["metadata"]["uid"] == rule["metadata"]["uid"]
    site.api.delete("NetworkRule", rule["metadata"]["name"], POOLS)
    site.set_endpoints(2)
    site.installation.roles["worker"].start()
    site.reaches(address, {"backend-2"})
    assert site.addresses() == [address]


def test_a_gateway_is_not_programmed_while_its_pool_has_no_nodes(site):
    site.create(manifests.address_pool("own", site.name, f"{unused_prefix()}.1"))
    site.add_class(addressPool={"namespace": site.name, "name": "own"})
    site.add_gateway()
    assert "no NetworkGateway" in site.says("Gateway", "web", "Programmed", False, "NoResources")
    assert condition({"status": site.get("Gateway")["status"]["listeners"][0]}, "Programmed")["status"] == "False"


def test_names_of_253_characters_or_with_dots_give_valid_and_distinct_rules(site):
    long = ".".join(["a" * 62] * 4)
    all_names = ["a.b", "a-b", f"{long}.x", f"{long}.y"]
    site.add_class()
    site.add_service(1)
    for name in all_names:
        site.add_gateway(name=name)
        site.create(make.route(name, site.name, name, "web"))
    for name in all_names:
        site.reaches(*site.addresses(name), {"backend-1"})
    assert len({rule["metadata"]["name"] for name in all_names for rule in site.rules(name)}) == 4


def test_200_gateways_racing_through_three_workers_get_100_different_addresses(site, request):
    roles, prefix = site.installation.roles, unused_prefix()
    for _ in range(2):
        request.addfinalizer(roles.start("worker", "gateway", env=roles["worker"].environment).stop)
    eventually(lambda: sum(each["role"] == "worker" for each in roles.status()["roles"]) == 3)
    site.create(site.pool_manifest(f"{prefix}.1-{prefix}.100"))
    with ThreadPoolExecutor(4) as threads:
        list(threads.map(lambda number: site.add_gateway(name=f"g{number}"), range(200)))
    site.add_class(addressPool=site.pool)
    given = {}

    def settled(gateways):
        for gateway in gateways:
            name, addresses = gateway["metadata"]["name"], make.addresses(gateway)
            if addresses or name in given:
                assert given.setdefault(name, addresses) == addresses, "an address changed"
        reasons = [manifests.reason(gateway, "Programmed") for gateway in gateways]
        return reasons.count("Programmed") == reasons.count("AddressNotAssigned") == 100

    site.api.wait_for_all("Gateway", site.name, settled, 120)
    assert sorted(given.values()) == sorted([f"{prefix}.{number}"] for number in range(1, 101))
    claims = [claim["spec"] for claim in site.api.list("AddressClaim") if claim["spec"]["pool"] == site.pool]
    assert {claim["gateway"]["name"]: [claim["address"]] for claim in claims} == given

    site.api.delete("AddressPool", site.name, POOLS)
    site.api.delete_all("Gateway", site.name)
    site.api.wait_for_all(
        "AddressClaim", None, lambda claims: all(each["spec"]["pool"] != site.pool for each in claims)
    )
    roles.wait_until_idle()
