"""Tidegate's own kinds. Their CRDs are generated from these types, descriptions included.

Each kind has an `Intent` class without the status. Read that one unless you need the status: a change in status alone
does not wake its readers.
"""

from tidegate.schemas.kinds import Resource
from tidegate.schemas.resources.bgp import BGPAdvertisement, BGPPeer, BGPPeerIntent
from tidegate.schemas.resources.configurations import LoadBalancerConfiguration
from tidegate.schemas.resources.installation import GatewayAPI, GatewayAPIIntent
from tidegate.schemas.resources.nodes import NetworkGateway, NetworkGatewayIntent, NodeReport
from tidegate.schemas.resources.pools import AddressClaim, AddressPool, AddressPoolIntent
from tidegate.schemas.resources.rules import NetworkRule, NetworkRuleIntent

__all__ = [
    "CUSTOM_RESOURCES",
    "AddressClaim",
    "AddressPool",
    "AddressPoolIntent",
    "BGPAdvertisement",
    "BGPPeer",
    "BGPPeerIntent",
    "GatewayAPI",
    "GatewayAPIIntent",
    "LoadBalancerConfiguration",
    "NetworkGateway",
    "NetworkGatewayIntent",
    "NetworkRule",
    "NetworkRuleIntent",
    "NodeReport",
]

CUSTOM_RESOURCES: tuple[type[Resource], ...] = (
    NetworkGateway,
    NetworkRule,
    AddressPool,
    AddressClaim,
    BGPPeer,
    BGPAdvertisement,
    NodeReport,
    LoadBalancerConfiguration,
    GatewayAPI,
)
