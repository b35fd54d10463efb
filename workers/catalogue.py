"""What `tidegate worker` runs when it is given no name."""

from tidegate import Worker
from tidegate.workers.rules.peers import peers
from tidegate.workers.rules.pools import pools
from tidegate.workers.rules.readiness import nodes
from tidegate.workers.rules.worker import rules

BUILT_IN: dict[str, tuple[Worker, ...]] = {"rules": (rules, nodes, peers, pools)}
