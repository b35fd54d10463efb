"""The BGPPeer's reconciler: it gathers each node's session."""

import tidegate
from tidegate.schemas import names
from tidegate.schemas.resources import BGPPeer, NetworkGateway, NodeReport
from tidegate.schemas.resources.bgp import NodeSession

ESTABLISHED = "Established"


@tidegate.worker(BGPPeer, reads=[NetworkGateway, NodeReport], debounce=0.2)
def peers(peer: BGPPeer, ctx: tidegate.Context) -> None:
    gateways = {gateway.node: gateway for gateway in ctx.list(NetworkGateway, peer.namespace)}
    sessions = [_session(peer, gateway, ctx) for _, gateway in sorted(gateways.items())]
    ctx.status(sessions=sessions)
    down = [session for session in sessions if session.state != ESTABLISHED]
    if not sessions:
        ctx.condition(names.READY, False, names.NO_GATEWAY_NODES, f"namespace {peer.namespace} has no NetworkGateway")
    elif down:
        first = f"{down[0].node} is {down[0].state}: {down[0].message}".removesuffix(": ")
        ctx.condition(names.READY, False, names.SESSIONS_DOWN, f"{len(down)} of {len(sessions)} are down; {first}")
    else:
        ctx.condition(names.READY, True, ESTABLISHED, "every node has a session")


def _session(peer: BGPPeer, gateway: NetworkGateway, ctx: tidegate.Context) -> NodeSession:
    report = ctx.get(NodeReport, gateway.node, peer.namespace) if gateway.status.is_true(names.READY) else None
    for session in report.spec.sessions if report else ():
        if session.peer == peer.name:
            return NodeSession(gateway.node, session.state, session.message)
    return NodeSession(
        gateway.node, "Unknown", "the node has not reported on it" if report else "the node is not ready"
    )
