"""BGP peers, and what is announced to them."""

from typing import Annotated

from msgspec import Meta, field

from tidegate.schemas.kinds import Column, Kind, Model, Resource, Status
from tidegate.schemas.resources.fields import API_VERSION, Address, AddressRange, Port, condition_columns, doc

ASN = Annotated[int, Meta(ge=1, le=4_294_967_295)]


class SecretKey(Model, frozen=True):
    """A value in a Secret of the same namespace."""

    name: Annotated[str, Meta(min_length=1, max_length=253), doc("The Secret.")]
    key: Annotated[str, Meta(min_length=1, max_length=253), doc("The key in it.")] = "password"


class BGPPeerSpec(Model, frozen=True):
    address: Annotated[Address, doc("The router's address.")]
    asn: Annotated[ASN, doc("The router's AS number.")]
    local_asn: Annotated[ASN, doc("The nodes' AS number. The same as the router's means iBGP.")] = field(
        name="localASN"
    )
    port: Annotated[Port, doc("The router's TCP port.")] = 179
    hold_time_seconds: Annotated[int, Meta(ge=3, le=65535), doc("How long a silent session lasts.")] = 90
    bfd: Annotated[bool, doc("Notices a dead link within a second, through BFD.")] = False
    password_secret: Annotated[SecretKey | None, doc("The session's TCP MD5 password.")] = None


class NodeSession(Model, frozen=True):
    """One node's session with the peer."""

    node: Annotated[str, doc("The gateway node.")]
    state: Annotated[str, doc("Such as Established or Active; Unknown while the node is not ready.")]
    message: Annotated[str, doc("The last error.")] = ""


class BGPPeerStatus(Status, frozen=True):
    sessions: Annotated[tuple[NodeSession, ...], doc("The session of each node.")] = ()


class BGPPeerIntent(Resource, frozen=True):
    """A BGPPeer without its status."""

    KIND = Kind(API_VERSION, "BGPPeer", "bgppeers")

    spec: Annotated[BGPPeerSpec, doc("The router, and how to talk to it.")]


class BGPPeer(BGPPeerIntent, frozen=True):
    """A router to which every gateway node of this namespace announces its VIPs."""

    COLUMNS = (Column("Address", ".spec.address"), Column("ASN", ".spec.asn", "integer"), *condition_columns("Ready"))

    status: Annotated[BGPPeerStatus, doc("The state of its sessions.")] = BGPPeerStatus()


class BGPAdvertisementSpec(Model, frozen=True):
    prefixes: Annotated[tuple[AddressRange, ...], Meta(max_length=8), doc("The rule's VIPs, as host routes.")]
    primary_node: Annotated[str | None, doc("The node whose routes are preferred.")] = None


class BGPAdvertisement(Resource, frozen=True):
    """Written by Tidegate: the routes of the NetworkRule of the same name."""

    KIND = Kind(API_VERSION, "BGPAdvertisement", "bgpadvertisements")
    COLUMNS = (Column("Prefixes", ".spec.prefixes"), Column("Primary", ".spec.primaryNode"))

    spec: Annotated[BGPAdvertisementSpec, doc("What the nodes announce.")]
