"""Tidegate with one gateway node. Resync is off, and every role runs under the account that `tidegate rbac` prints."""

from contextlib import closing, contextmanager
from dataclasses import dataclass

from tests.pipeline.support.accounts import environment_of
from tests.support.audit import audit_flags
from tests.support.lab import open_lab
from tests.support.replaying import check_replay
from tidegate.sandbox import gateway_crds, manifests
from tidegate.sandbox.broker import NatsServer
from tidegate.sandbox.cluster import Cluster
from tidegate.sandbox.network.agent import start_agent
from tidegate.sandbox.network.lab import Lab
from tidegate.sandbox.roles import Roles
from tidegate.sandbox.scratch import scratch_directory
from tidegate.sandbox.stack import Sandbox, tidegate_crds
from tidegate.workers.operator.crds import REQUIRED

POOLS = "tidegate-gateway"
ROUTED = ("198.18.0.0/15", "192.0.2.0/24", "2001:db8::/32")


def required_crds(source):
    return [crd for crd in gateway_crds.load(source) if crd["metadata"]["name"] in REQUIRED]


@dataclass(frozen=True)
class Installation(Sandbox):
    lab: Lab


@contextmanager
def install(crds):
    with (
        open_lab() as lab,
        scratch_directory() as directory,
        closing(NatsServer(directory)) as nats,
        Cluster(
            directory, crds=[*tidegate_crds(), *crds], controller_manager=False, apiserver_flags=audit_flags(directory)
        ) as cluster,
        Roles(directory, directory / "absent", nats.url) as roles,
    ):
        nats.start()
        api, [node], installation = cluster.api, lab.nodes, Installation(directory, cluster, nats, roles, lab)
        api.create(manifests.namespace(POOLS))
        applied = cluster.kubectl("apply", "-f", "-", input=roles.run("rbac", "--namespace", POOLS).stdout)
        assert applied.returncode == 0, applied.stderr

        def account(role):
            return environment_of(cluster, role, token=api.service_account_token(f"tidegate-{role}", POOLS))

        roles.configure(resync=0)
        roles.start("watcher", env=account("watcher"))
        roles.start("router")
        roles.start("worker", env=account("worker"))
        everyone = {"from": "All"}
        api.create(
            manifests.address_pool("default", POOLS, "198.18.0.0/16", "2001:db8::/64", allowedNamespaces=everyone)
        )
        api.create(manifests.network_gateway(node.name, POOLS))
        lab.route_through(node, *ROUTED)
        # A packet to an address that nobody holds would otherwise circle between the node and the router.
        node.ip(*(f"route add unreachable {prefix}" for prefix in ROUTED))
        start_agent(installation, node, POOLS, env=account("node"))
        roles.wait_until_healthy()
        api.wait_for("NetworkGateway", node.name, POOLS, manifests.is_ready)
        yield installation
        check_replay(roles)
