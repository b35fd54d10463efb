"""What a GatewayClass or a Gateway can ask for. A field that is None is not set, and loses any merge."""

from typing import Annotated, Literal

from msgspec import Meta, field

from tidegate.schemas.crds import validation
from tidegate.schemas.kinds import Kind, Model, Resource, Status
from tidegate.schemas.resources.fields import API_VERSION, AddressRange, condition_columns, doc
from tidegate.schemas.resources.pools import Reference


class Attribute(Model, frozen=True):
    """A switch of the generated rules."""

    key: Annotated[Literal["sessionAffinity", "preserveClientIP"], doc("The NetworkRule field of that name.")]
    value: Annotated[Literal["true", "false"], doc("In quotes, since it is a string.")]


Attributes = Annotated[tuple[Attribute, ...], Meta(max_length=8), doc("Switches, each false by default.")]
Tags = Annotated[
    dict[str, Annotated[str, Meta(max_length=63)]],
    Meta(max_length=64),
    validation("self.all(key, !key.contains('tidegate.dev/'))", "keys under tidegate.dev/ are reserved"),
]


class ListenerConfiguration(Model, frozen=True):
    """Settings for one listener, over those for all."""

    protocol_port: Annotated[str, Meta(pattern="^(TCP|UDP):[1-9][0-9]{0,4}$"), doc("The listener, such as TCP:443.")]
    source_ranges: Annotated[
        Annotated[tuple[AddressRange, ...], Meta(max_length=128)] | None, doc("The clients that it admits.")
    ] = None
    load_balancer_attributes: Attributes = ()


class Configuration(Model, frozen=True):
    merging_mode: Annotated[
        Literal["prefer-gateway-class", "prefer-gateway"] | None,
        doc("Who wins where both set a field. Read only from a class's configuration; the class wins by default."),
    ] = None
    address_pool: Annotated[
        Reference | None, doc("Where the address comes from. Its namespace is the pool of nodes.")
    ] = None
    ip_address_type: Annotated[
        Literal["ipv4", "ipv6", "dualstack"] | None, doc("The address families; ipv4 by default.")
    ] = None
    enable_icmp: Annotated[bool | None, doc("The address answers ping; false by default.")] = field(
        default=None, name="enableICMP"
    )
    source_ranges: Annotated[
        Annotated[tuple[AddressRange, ...], Meta(max_length=4096)] | None,
        doc("The clients that are admitted. An empty list admits everyone, and counts as set."),
    ] = None
    tags: Annotated[Tags, doc("Labels for the generated rules.")] = {}
    load_balancer_attributes: Attributes = ()
    listener_configurations: Annotated[
        tuple[ListenerConfiguration, ...], Meta(max_length=64), doc("Settings for single listeners.")
    ] = ()


class LoadBalancerConfigurationIntent(Resource, frozen=True):
    """A LoadBalancerConfiguration without its status."""

    KIND = Kind(API_VERSION, "LoadBalancerConfiguration", "loadbalancerconfigurations")

    spec: Annotated[Configuration, doc("The settings. Each is optional.")] = Configuration()


class LoadBalancerConfiguration(LoadBalancerConfigurationIntent, frozen=True):
    """Settings that a GatewayClass or a Gateway names in its parametersRef."""

    SHORT_NAMES = ("lbc",)
    COLUMNS = condition_columns("Accepted")

    status: Annotated[Status, doc("Whether it is valid.")] = Status()
