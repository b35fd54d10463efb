"""What `tidegate worker` runs when it is given no name."""

from tidegate import Worker
from tidegate.workers.gateway.classes import classes, configurations
from tidegate.workers.gateway.gateways import gateways
from tidegate.workers.gateway.routes import tcproutes, udproutes
from tidegate.workers.rules.peers import peers
from tidegate.workers.rules.pools import pools
from tidegate.workers.rules.readiness import nodes
from tidegate.workers.rules.worker import rules

BUILT_IN: dict[str, tuple[Worker, ...]] = {
    "rules": (rules, nodes, peers, pools),
    "gateway": (classes, configurations, gateways, tcproutes, udproutes),
}
