"""Which of a rule's VIPs are announced."""

from tidegate import Index, Metadata, Reading
from tidegate.schemas.addresses import address_set, host_prefix
from tidegate.schemas.resources import AddressClaim, AddressPoolIntent, BGPAdvertisement, BGPPeerIntent, NetworkRule
from tidegate.schemas.resources.bgp import BGPAdvertisementSpec
from tidegate.workers.rules.acceptance import endpoints

CLAIMS = Index(AddressClaim, "spec.pool.namespace", "spec.address|ip")
READS = (BGPPeerIntent, AddressPoolIntent)


def advertisement(rule: NetworkRule, primary: str | None, view: Reading) -> BGPAdvertisement | None:
    if not view.list(BGPPeerIntent, rule.namespace):
        return None
    pools = [address_set(pool.spec.addresses) for pool in view.list(AddressPoolIntent, rule.namespace)]
    prefixes = tuple(
        host_prefix(address)
        for address, _, _ in endpoints(rule)
        if any(address in pool for pool in pools) or view.lookup(CLAIMS, rule.namespace, address)
    )
    return BGPAdvertisement(Metadata(rule.name), BGPAdvertisementSpec(prefixes, primary)) if prefixes else None
