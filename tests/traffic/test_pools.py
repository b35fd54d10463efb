"""What an AddressPool counts."""

import pytest

from tidegate.sandbox.connection import ApiError
from tidegate.sandbox.manifests import network_gateway


@pytest.fixture(autouse=True)
def gateway(site):
    site.api.create(network_gateway("node-1", site.namespace))


def wait_for_counts(site, used, free):
    site.wait_for_status("AddressPool", "pool", lambda status: (status.get("used"), status.get("free")) == (used, free))


def test_a_pool_counts_each_address_once_and_follows_its_rules(site):
    site.add_pool("203.0.113.0/30", "203.0.113.2-203.0.113.9")
    wait_for_counts(site, 0, 10)
    site.create_rule("http", "203.0.113.2")
    site.create_rule("https", ["203.0.113.2", "203.0.113.9", "203.0.113.10"], 443)
    wait_for_counts(site, 2, 8)
    site.delete("NetworkRule", "https")
    wait_for_counts(site, 1, 9)


def test_the_free_count_of_an_ipv6_64_is_capped(site):
    site.add_pool("2001:db8:1::/64")
    site.create_rule("web", "2001:db8:1::ffff:1")
    status = site.wait_for_status("AddressPool", "pool", lambda status: status.get("used") == 1)
    assert 2**31 - 1 <= status["free"] < 2**63


@pytest.mark.parametrize("addresses", ["pool", "203.0.113.0/33", "203.0.113.0/24; }"])
def test_a_malformed_range_is_refused(site, addresses):
    with pytest.raises(ApiError, match="422"):
        site.add_pool(addresses)


@pytest.mark.parametrize("addresses", ["203.0.113.1-2001:db8::1", "203.0.113.9-203.0.113.1"])
def test_a_range_of_two_families_or_running_backwards_is_reported_and_the_rest_counts(site, addresses):
    site.add_pool(addresses, "198.51.100.0/30")
    assert addresses in site.wait_for_refusal("AddressPool", "pool", "Accepted", "InvalidAddress")
    wait_for_counts(site, 0, 4)
