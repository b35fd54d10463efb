"""Forwarding rules."""

from typing import Annotated, Literal

from msgspec import Meta, field

from tidegate.schemas.kinds import Column, Kind, Model, Resource, Status
from tidegate.schemas.resources.fields import (
    API_VERSION,
    Address,
    AddressRange,
    Port,
    Weight,
    condition_columns,
    doc,
)

MOST_VIPS = 8
MOST_BACKENDS = 4096


class Backend(Model, frozen=True):
    """One destination of a rule's connections."""

    address: Annotated[Address, Meta(description="The backend's IPv4 or IPv6 address.")]
    port: Annotated[Port, Meta(description="The backend's port.")]
    weight: Annotated[Weight, Meta(description="Its share of new connections, relative to the other weights.")] = 1


class NetworkRuleSpec(Model, frozen=True, kw_only=True):
    vip_addresses: Annotated[
        tuple[Address, ...],
        Meta(
            min_length=1,
            max_length=MOST_VIPS,
            description="The addresses that clients connect to: 1 to 8, IPv4 or IPv6.",
        ),
    ]
    protocol: Annotated[Literal["tcp", "udp"], Meta(description="The transport protocol.")] = "tcp"
    port: Annotated[Port, Meta(description="The port that clients connect to.")]
    backends: Annotated[
        tuple[Backend, ...],
        Meta(max_length=MOST_BACKENDS, description="Where connections go. With none, they are refused."),
    ] = ()
    vpc_ref: Annotated[
        str, Meta(max_length=253, description="The tenant. It picks the primary node, in place of the first VIP.")
    ] = ""
    source_ranges: Annotated[
        tuple[AddressRange, ...],
        Meta(max_length=4096, description="The clients that are admitted, as CIDRs. With none, everyone is."),
    ] = ()
    session_affinity: Annotated[bool, Meta(description="Sends one client address always to the same backend.")] = False
    preserve_client_ip: Annotated[
        bool, Meta(description="Backends see the client's address instead of the gateway node's.")
    ] = field(default=False, name="preserveClientIP")
    enable_icmp: Annotated[bool, Meta(description="The VIPs answer ping.")] = field(default=False, name="enableICMP")
    refused_weight: Annotated[
        Weight, Meta(description="The share of connections refused at once, relative to the backends' weights.")
    ] = 0
    refused_weight_ipv6: Annotated[Weight | None, doc("In place of refusedWeight, for the IPv6 VIPs.")] = field(
        default=None, name="refusedWeightIPv6"
    )

    def refused(self, version: int) -> int:
        return self.refused_weight if version == 4 or self.refused_weight_ipv6 is None else self.refused_weight_ipv6


class NetworkRuleStatus(Status, frozen=True):
    primary_node: Annotated[
        str | None,
        Meta(description="The node that traffic should prefer. Unset if the rule is refused or every node drains."),
    ] = None
    holds: Annotated[
        tuple[str, ...],
        Meta(description='What this rule holds against other rules, each as "address protocol port".'),
    ] = ()


class NetworkRuleIntent(Resource, frozen=True):
    """A NetworkRule without its status."""

    KIND = Kind(API_VERSION, "NetworkRule", "networkrules")

    spec: Annotated[NetworkRuleSpec, Meta(description="What clients connect to, and where that leads.")]


class NetworkRule(NetworkRuleIntent, frozen=True):
    """Maps one port of some virtual addresses (VIPs) to backends, on every gateway node of this namespace."""

    SHORT_NAMES = ("nr",)
    COLUMNS = (
        Column("VIP", ".spec.vipAddresses[0]"),
        Column("Protocol", ".spec.protocol"),
        Column("Port", ".spec.port", "integer"),
        *condition_columns("Accepted"),
        condition_columns("Programmed")[0],
        Column("Primary", ".status.primaryNode"),
        Column("VIPs", ".spec.vipAddresses", wide=True),
        Column("Tenant", ".spec.vpcRef", wide=True),
        Column("Message", '.status.conditions[?(@.type=="Accepted")].message', wide=True),
    )

    status: Annotated[NetworkRuleStatus, Meta(description="What Tidegate decided.")] = NetworkRuleStatus()
