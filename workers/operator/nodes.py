"""A NetworkGateway for each selected Node, and the removal of the node agents once nothing needs them."""

from typing import Any

import tidegate
from tidegate.schemas import names
from tidegate.schemas.gateway_api import GatewayClassIntent, GatewayIntent
from tidegate.schemas.kubernetes import Namespace, Node
from tidegate.schemas.resources import AddressClaim, GatewayAPIIntent, NetworkGatewayIntent, NetworkRuleIntent
from tidegate.schemas.resources.installation import NAME as DEFAULT
from tidegate.workers.gateway.classes import GATEWAYS_OF_CLASS
from tidegate.workers.operator import daemonset
from tidegate.workers.operator.classes import is_marked
from tidegate.workers.operator.installation import is_open

NAME = "operator-nodes"

MADE_FOR = tidegate.Index(NetworkGatewayIntent, names.owner_index(NAME))
RULES = tidegate.Index(NetworkRuleIntent, "metadata.namespace")
CLAIMS = tidegate.Index(AddressClaim, "spec.pool.namespace")


def _gateway(node: str, namespace: str) -> dict[str, Any]:
    """It leaves out `drain`, which is the administrator's."""
    kind, spec = NetworkGatewayIntent.KIND, {"targetRef": {"kind": "Node", "name": node}}
    return {
        "apiVersion": kind.api_version,
        "kind": kind.name,
        "metadata": {"name": node, "namespace": namespace},
        "spec": spec,
    }


@tidegate.worker(
    Node,
    name=NAME,
    reads=[GatewayAPIIntent, Namespace],
    indexes=[MADE_FOR],
    owns=[NetworkGatewayIntent],
    read_only=True,
)
def nodes(node: Node, ctx: tidegate.Context) -> None:
    api = ctx.get(GatewayAPIIntent, DEFAULT)
    namespace = api.spec.namespace.name if api and not api.deleting else None
    # What no GatewayAPI describes may still carry traffic, so it stays until the clean-up takes it.
    for existing in ctx.lookup(MADE_FOR, node.name):
        if existing.namespace != namespace:
            ctx.child(_gateway(node.name, existing.namespace))
    if api and namespace and daemonset.node_selector(api.spec.node_agent).items() <= node.metadata.labels.items():
        found = ctx.get(NetworkGatewayIntent, node.name, namespace)
        if is_marked(found, NAME) if found else is_open(namespace, ctx):
            ctx.child(_gateway(node.name, namespace))


@tidegate.worker(
    daemonset.DAEMON_SET,
    name="operator-cleanup",
    reads=[GatewayAPIIntent],
    optional=[GatewayClassIntent, GatewayIntent],
    indexes=[RULES, CLAIMS, GATEWAYS_OF_CLASS],
    writes=[daemonset.DAEMON_SET, daemonset.ACCOUNT, daemonset.BINDING, NetworkGatewayIntent],
    read_only=True,
)
def cleanup(agents: dict[str, Any], ctx: tidegate.Context) -> None:
    namespace, api = agents["metadata"]["namespace"], ctx.get(GatewayAPIIntent, DEFAULT)
    if agents["metadata"]["name"] != daemonset.NAME or (api and api.spec.namespace.name == namespace):
        return
    if ctx.exists(RULES, namespace) or ctx.exists(CLAIMS, namespace):
        return
    if api is None:
        ours = (each for each in ctx.list(GatewayClassIntent) if each.spec.controller_name == names.CONTROLLER)
        if any(ctx.exists(GATEWAYS_OF_CLASS, each.name) for each in ours):
            return
    gateways = [each for each in ctx.list(NetworkGatewayIntent, namespace) if is_marked(each, NAME)]
    access = [ctx.get(kind, daemonset.NAME, namespace) for kind in (daemonset.ACCOUNT, daemonset.BINDING)]
    # The DaemonSet goes last, since it is what wakes this worker.
    leftovers: list[Any] = gateways or [found for found in access if found] or [agents]
    for leftover in leftovers:
        ctx.delete(leftover)
