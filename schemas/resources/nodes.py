"""Gateway nodes, and what their agents report."""

from typing import Annotated, Literal

from msgspec import Meta

from tidegate.schemas.events import Position
from tidegate.schemas.kinds import Column, Kind, Model, Resource, Status
from tidegate.schemas.resources.fields import (
    API_VERSION,
    condition_columns,
    doc,
)


class TargetRef(Model, frozen=True):
    kind: Annotated[Literal["Node"], Meta(description="Always Node.")] = "Node"
    name: Annotated[
        str, Meta(max_length=253, description="The Node's name. Defaults to the name of the NetworkGateway.")
    ] = ""


class NetworkGatewaySpec(Model, frozen=True):
    target_ref: Annotated[
        TargetRef | None, Meta(description="The Node that this stands for. Defaults to the Node of the same name.")
    ] = None
    drain: Annotated[
        bool, Meta(description="Withdraws the node's routes, but goes on forwarding what still reaches it.")
    ] = False


class NetworkGatewayIntent(Resource, frozen=True):
    """A NetworkGateway without its status."""

    KIND = Kind(API_VERSION, "NetworkGateway", "networkgateways")

    spec: Annotated[NetworkGatewaySpec, Meta(description="Which node, and whether it is draining.")] = (
        NetworkGatewaySpec()
    )

    @property
    def node(self) -> str:
        target = self.spec.target_ref
        return target.name if target and target.name else self.name


class Repair(Model, frozen=True):
    """Something that was found changed, and put back."""

    time: Annotated[str, doc("When.")]
    message: Annotated[str, doc("What was found.")]


class Outage(Model, frozen=True):
    """An address family that a node cannot forward."""

    family: Annotated[Literal[4, 6], doc("The IP version.")]
    message: Annotated[str, doc("The cause and the remedy.")]


class NetworkGatewayStatus(Status, frozen=True):
    problems: Annotated[tuple[str, ...], doc("What the node lacks, such as a program or a sysctl.")] = ()
    outages: Annotated[tuple[Outage, ...], doc("The address families that it cannot forward.")] = ()
    last_repair: Annotated[Repair | None, doc("The last time that it restored its nftables table.")] = None
    last_heartbeat: Annotated[str | None, doc("Set once the agent is lost: when it was last heard of.")] = None


class NetworkGateway(NetworkGatewayIntent, frozen=True):
    """Makes a Node one of the gateway nodes that serve the NetworkRules of this namespace."""

    SHORT_NAMES = ("ngw",)
    COLUMNS = (
        Column("Target", ".spec.targetRef.name"),
        Column("Drain", ".spec.drain", "boolean"),
        *condition_columns("Ready"),
    )

    status: Annotated[NetworkGatewayStatus, doc("How its agent is doing.")] = NetworkGatewayStatus()


class FailedRule(Model, frozen=True):
    """A rule that a node could not apply."""

    name: Annotated[str, doc("The NetworkRule.")]
    generation: Annotated[int, doc("The generation that failed; 0 if the rule could not be read.")]
    message: Annotated[str, doc("Why.")]


class PeerSession(Model, frozen=True):
    """A node's BGP session."""

    peer: Annotated[str, doc("The BGPPeer.")]
    state: Annotated[str, doc("Such as Established or Active.")]
    message: Annotated[str, doc("The last error.")] = ""


class NodeReportSpec(Model, frozen=True):
    epoch: Annotated[str, doc("The epoch of the position in the event log that the node has applied.")] = ""
    sequence: Annotated[int, doc("The sequence of that position.")] = 0
    unsynced: Annotated[str, doc("Why its view is out of date, if it is.")] = ""
    kernel_error: Annotated[str, doc("Why it cannot forward at all, if it cannot.")] = ""
    problems: Annotated[tuple[str, ...], doc("What else it lacks.")] = ()
    outages: Annotated[tuple[Outage, ...], doc("The address families that it cannot forward.")] = ()
    failed: Annotated[tuple[FailedRule, ...], doc("The rules that it could not apply.")] = ()
    sessions: Annotated[tuple[PeerSession, ...], doc("Its BGP sessions.")] = ()
    last_repair: Annotated[Repair | None, doc("The last time that it restored its nftables table.")] = None

    @property
    def position(self) -> Position:
        return Position(self.epoch, self.sequence)


class NodeReport(Resource, frozen=True):
    """Written by the agent of the node that it is named after. Other objects' statuses are derived from it."""

    KIND = Kind(API_VERSION, "NodeReport", "nodereports")
    COLUMNS = (Column("Sequence", ".spec.sequence", "integer"), Column("Sessions", ".spec.sessions[*].state"))

    spec: Annotated[NodeReportSpec, doc("How far the node has got, and what stands in its way.")] = NodeReportSpec()
