"""Pools of addresses, and claims on them."""

from typing import Annotated, Literal

from msgspec import Meta, field

from tidegate.schemas.crds import validation
from tidegate.schemas.kinds import Column, Kind, Model, Resource, Status
from tidegate.schemas.resources.fields import (
    API_VERSION,
    Address,
    AddressRange,
    LabelSelector,
    doc,
)

Block = Annotated[
    str,
    Meta(max_length=96),
    validation(
        "isCIDR(self) || (self.split('-', 3).size() <= 2 && self.split('-', 2).all(end, isIP(end.trim())))",
        "must be a CIDR, an address, or a range such as 192.0.2.10-192.0.2.20",
    ),
]


class AllowedNamespaces(Model, frozen=True):
    """Which namespaces may use something."""

    from_: Annotated[Literal["Same", "Selector", "All"], doc("Its own, those that match the selector, or all.")] = (
        field(default="Same", name="from")
    )
    selector: Annotated[LabelSelector | None, doc("For Selector: the namespaces' labels. Without it, none match.")] = (
        None
    )


class AddressPoolSpec(Model, frozen=True):
    addresses: Annotated[tuple[Block, ...], Meta(min_length=1, max_length=256), doc("CIDRs, ranges or addresses.")]
    allowed_namespaces: Annotated[AllowedNamespaces, doc("Whose Gateways may take an address.")] = AllowedNamespaces()
    backend_ranges: Annotated[
        tuple[AddressRange, ...],
        Meta(max_length=256),
        doc("If any are given, a Gateway's endpoints outside them are left out."),
    ] = ()


class AddressPoolStatus(Status, frozen=True):
    used: Annotated[int, doc("Its addresses that a Gateway has claimed or a rule uses.")] = 0
    free: Annotated[int, doc("The others, capped at 9007199254740991.")] = 0


class AddressPoolIntent(Resource, frozen=True):
    """An AddressPool without its status."""

    KIND = Kind(API_VERSION, "AddressPool", "addresspools")

    spec: Annotated[AddressPoolSpec, doc("Which addresses, and for whom.")]


class AddressPool(AddressPoolIntent, frozen=True):
    """Addresses that the gateway nodes of this namespace may announce, and Gateways may take."""

    COLUMNS = (
        Column("Addresses", ".spec.addresses"),
        Column("Used", ".status.used", "integer"),
        Column("Free", ".status.free", "integer"),
    )

    status: Annotated[AddressPoolStatus, doc("How much of it is taken.")] = AddressPoolStatus()


class Reference(Model, frozen=True):
    """An object in some namespace."""

    namespace: Annotated[str, Meta(min_length=1, max_length=63), doc("Its namespace.")]
    name: Annotated[str, Meta(min_length=1, max_length=253), doc("Its name.")]

    @property
    def key(self) -> str:
        return f"{self.namespace}/{self.name}"


class AddressClaimSpec(Model, frozen=True):
    address: Annotated[Address, doc("The address.")]
    pool: Annotated[Reference, doc("The AddressPool that it came from.")]
    gateway: Annotated[Reference, doc("The Gateway that holds it.")]
    configuration: Annotated[str, doc("The Gateway's last merged configuration, as JSON.")] = ""


class AddressClaim(Resource, frozen=True):
    """Written by Tidegate: a Gateway's hold on an address. It is named after the address, so there is only one."""

    KIND = Kind(API_VERSION, "AddressClaim", "addressclaims", namespaced=False)
    COLUMNS = (
        Column("Address", ".spec.address"),
        Column("Namespace", ".spec.gateway.namespace"),
        Column("Gateway", ".spec.gateway.name"),
        Column("Pool", ".spec.pool.name"),
    )

    spec: Annotated[AddressClaimSpec, doc("Who holds what.")]
