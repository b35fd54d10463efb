"""NATS and k3s from testcontainers, as docker-compose.yml describes them, in the shape of the local servers."""

import subprocess
from contextlib import closing, contextmanager
from pathlib import Path

import pytest
import yaml
from testcontainers.community.nats import NatsContainer
from testcontainers.core.container import DockerContainer

from tests.support.waiting import eventually
from tidegate.sandbox import programs
from tidegate.sandbox.apiserver import ADMIN, TIDEGATE, ApiServer
from tidegate.sandbox.cluster import Cluster
from tidegate.sandbox.ports import LOOPBACK

SERVICES = yaml.safe_load((Path(__file__).parents[2] / "docker-compose.yml").read_text())["services"]


class _Remote:
    """A test that reaches for what only a local process has, such as `restart`, is skipped."""

    def __getattr__(self, name):
        if name.startswith("_"):
            raise AttributeError(name)
        pytest.skip(f"it needs `{name}`, which a server in a container does not offer")

    def __setattr__(self, name, value):
        self.__getattr__(name)


class RemoteNats(_Remote):
    def __init__(self, port, log):
        vars(self).update(name="nats", address=LOOPBACK, port=port, url=f"nats://{LOOPBACK}:{port}", log=log)


class RemoteApiServer(_Remote):
    client = ApiServer.client
    write_kubeconfig = ApiServer.write_kubeconfig

    def __init__(self, port, certificate, tokens):
        url = f"https://{LOOPBACK}:{port}"
        vars(self).update(host=LOOPBACK, port=port, url=url, certificate=certificate, tokens=tokens)


class RemoteCluster(_Remote):
    """`admin(*arguments)` runs kubectl as someone who may do anything, and returns what it printed."""

    kubectl = Cluster.kubectl

    def __init__(self, directory, port, authority, admin):
        (directory / "ca.crt").write_text(authority)
        tokens = {}
        for user in (ADMIN, TIDEGATE):
            name = f"tests-{user}"
            admin("create", "serviceaccount", name, "-n", "kube-system")
            binding = ("--clusterrole=cluster-admin", f"--serviceaccount=kube-system:{name}")
            admin("create", "clusterrolebinding", name, *binding)
            tokens[user] = admin("create", "token", name, "-n", "kube-system", "--duration=24h").strip()
        server = RemoteApiServer(port, directory / "ca.crt", tokens)
        vars(self).update(
            directory=directory,
            apiserver=server,
            api=server.client(),
            kubeconfig=server.write_kubeconfig(directory / "kubeconfig"),
            tidegate_kubeconfig=server.write_kubeconfig(directory / "tidegate.kubeconfig", token=tokens[TIDEGATE]),
        )

    @property
    def kubectl_path(self):
        return programs.kubernetes_programs() / "kubectl"


def _on_loopback(container, port):
    """By default testcontainers publishes a port on every address."""
    container.ports = {str(port): (LOOPBACK, None)}
    return container


@contextmanager
def nats_in_docker():
    with _on_loopback(NatsContainer(SERVICES["nats"]["image"], jetstream=True), 4222) as container:
        yield RemoteNats(int(container.get_exposed_port(4222)), lambda: b"".join(container.get_logs()).decode())


@contextmanager
def k3s_in_docker(directory, crds):
    """Not testcontainers' K3SContainer, which is privileged, and adds a Node that the operator would see."""
    k3s = SERVICES["k3s"]
    with _on_loopback(DockerContainer(k3s["image"]).with_command(k3s["command"]), 6443) as container:

        def run(*command):
            status, output = container.exec(list(command))
            if status:
                raise subprocess.SubprocessError(f"{' '.join(command)}: {output.decode()}")
            return output.decode()

        eventually(
            lambda: run("kubectl", "get", "serviceaccount", "default"),
            timeout=180,
            interval=1,
            ignoring=(subprocess.SubprocessError,),
        )
        authority = run("cat", "/var/lib/rancher/k3s/server/tls/server-ca.crt")
        port = int(container.get_exposed_port(6443))
        cluster = RemoteCluster(directory, port, authority, lambda *arguments: run("kubectl", *arguments))
        with closing(cluster.api):
            cluster.api.install_crds(crds)
            yield cluster
