"""What `tidegate worker` runs when it is given no name."""

from tidegate import Worker
from tidegate.workers.gateway.classes import classes, configurations
from tidegate.workers.gateway.gateways import gateways
from tidegate.workers.gateway.routes import tcproutes, udproutes
from tidegate.workers.operator import classes as operator_classes
from tidegate.workers.operator import crds, health, installation
from tidegate.workers.operator import nodes as operator_nodes
from tidegate.workers.rules.peers import peers
from tidegate.workers.rules.pools import pools
from tidegate.workers.rules.readiness import nodes
from tidegate.workers.rules.worker import rules

BUILT_IN: dict[str, tuple[Worker, ...]] = {
    "rules": (rules, nodes, peers, pools),
    "gateway": (classes, configurations, gateways, tcproutes, udproutes),
    "operator": (
        health.health,
        crds.crds,
        installation.namespace,
        installation.agents,
        operator_classes.classes,
        operator_nodes.nodes,
        operator_nodes.cleanup,
    ),
}
