"""What the faults strike: two replicas of each role, each behind proxies of its own, and optionally real nodes."""

from contextlib import ExitStack, closing, contextmanager
from dataclasses import dataclass, field

from tests.chaos.support.world import EDGE, STATIC_VIP
from tests.gateway.support.installation import required_crds
from tests.pipeline.support.accounts import environment_of
from tests.support.lab import open_lab
from tests.support.nats_cluster import NatsCluster
from tests.support.proxy import Proxy
from tidegate.sandbox.broker import NatsServer
from tidegate.sandbox.cluster import Cluster
from tidegate.sandbox.network.agent import start_agent
from tidegate.sandbox.network.lab import Lab
from tidegate.sandbox.roles import PIPELINE, Roles
from tidegate.sandbox.scratch import scratch_directory
from tidegate.sandbox.stack import Sandbox, tidegate_crds


@dataclass(frozen=True)
class Stage(Sandbox):
    lab: Lab | None
    # By a replica's name, its proxies to "nats" and to "api".
    links: dict[str, dict[str, list[Proxy]]] = field(default_factory=dict)
    agents: dict = field(default_factory=dict)

    @property
    def nats_servers(self):
        return list(self.nats.servers.values()) if isinstance(self.nats, NatsCluster) else [self.nats]

    @property
    def processes(self):
        return [*self.cluster.processes, *self.nats_servers, *self.roles.processes, *self.agents.values()]


@contextmanager
def open_stage(logs, *, clustered, with_nodes):
    with ExitStack() as stack:
        lab = stack.enter_context(open_lab(nodes=2, backends=1)) if with_nodes else None
        directory = stack.enter_context(scratch_directory())
        nats = stack.enter_context(closing((NatsCluster if clustered else NatsServer)(directory)))
        nats.start()
        crds = [*tidegate_crds(), *required_crds(None)]
        # No garbage collector runs, so that it cannot hide an orphan.
        cluster = stack.enter_context(Cluster(directory, crds=crds, controller_manager=False))
        roles = stack.enter_context(Roles(logs, cluster.tidegate_kubeconfig, nats.url))
        # A resync would hide a missed wake-up. The window is short so that faults also strike during compaction.
        roles.configure(resync=0, replicas=3 if clustered else 1, window="20s", grace="20s")
        stage = Stage(directory, cluster, nats, roles, lab)
        for role in PIPELINE * 2:
            _start_behind_proxies(stage, role, lambda port: stack.enter_context(closing(Proxy(port))))
        if lab:
            _start_nodes(stage)
        try:
            yield stage
        finally:
            for name, process in (("nats", nats), *stage.agents.items()):
                (logs / f"{name}.log").write_text(process.log())


def _start_behind_proxies(stage, role, proxy):
    to_nats, to_api = [proxy(server.port) for server in stage.nats_servers], proxy(stage.cluster.apiserver.port)
    environment = environment_of(stage.cluster, f"through-{to_api.port}", url=f"https://{to_api.address}")
    environment["NATS_URL"] = ",".join(f"nats://{link.address}" for link in to_nats)
    process = stage.roles.start(role, *(("rules", "gateway") if role == "worker" else ()), env=environment)
    stage.links[process.name] = {"nats": to_nats, "api": [to_api]}


def _start_nodes(stage):
    lab = stage.lab
    lab.router.start_bird(lab.nodes)
    lab.route_through(lab.nodes[0], f"{STATIC_VIP}/32")
    for node in lab.nodes:
        stage.agents[node.name] = start_agent(stage, node, EDGE)
