"""All of the sandbox at once."""

from collections.abc import Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass
from pathlib import Path

from tidegate.sandbox import gateway_crds
from tidegate.sandbox.broker import NatsServer
from tidegate.sandbox.client import Object
from tidegate.sandbox.cluster import Cluster
from tidegate.sandbox.process import Process
from tidegate.sandbox.roles import Roles
from tidegate.sandbox.scratch import scratch_directory
from tidegate.schemas.crds import crd
from tidegate.schemas.resources import CUSTOM_RESOURCES


@dataclass(frozen=True)
class Sandbox:
    directory: Path
    cluster: Cluster
    nats: NatsServer
    roles: Roles

    @property
    def processes(self) -> list[Process]:
        return [*self.cluster.processes, self.nats, *self.roles.processes]

    def check(self) -> None:
        """Raise if a server or role has ended without being told to."""
        for process in self.processes:
            process.check()


def tidegate_crds() -> list[Object]:
    return [crd(resource) for resource in CUSTOM_RESOURCES]


@contextmanager
def open_sandbox(*, controller_manager: bool = True, gateway_api_crds: str | None = None) -> Iterator[Sandbox]:
    """Running servers with Tidegate's CRDs, and Gateway API's or stand-ins. The caller starts the roles."""
    crds = [*tidegate_crds(), *gateway_crds.load(gateway_api_crds)]
    with (
        scratch_directory() as directory,
        closing(NatsServer(directory)) as nats,
        Cluster(directory, crds=crds, controller_manager=controller_manager) as cluster,
        Roles(directory, cluster.tidegate_kubeconfig, nats.url) as roles,
    ):
        nats.start()
        roles.configure(gateway_api_crds=gateway_crds.for_roles(gateway_api_crds, directory))
        yield Sandbox(directory, cluster, nats, roles)
