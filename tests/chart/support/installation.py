"""The chart, installed by Helm on a real API server, with each of its pods running."""

import subprocess
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

import yaml

from tests.chart.support.broker import start_nats, wait_until_ready
from tests.chart.support.helm import NAMESPACE, Helm
from tests.chart.support.kubelet import TIDEGATE, Kubelet
from tests.support.audit import audit_flags
from tidegate.sandbox import gateway_crds, manifests
from tidegate.sandbox.cluster import Cluster
from tidegate.sandbox.roles import Roles
from tidegate.sandbox.scratch import scratch_directory


def extra_worker_values():
    command = [TIDEGATE, "chart-values", "notes", Path(__file__).with_name("notes.py")]
    return yaml.safe_load(subprocess.run(command, capture_output=True, check=True).stdout)


@dataclass
class Installation:
    cluster: Cluster
    kubelet: Kubelet
    nats: list
    # By component.
    pods: dict
    # Runs commands with the credentials that the chart made for a person.
    person: Roles

    @property
    def processes(self):
        return list(self.kubelet.processes.values())

    def credentials(self, user):
        return self.kubelet.secret(f"tidegate-nats-{user}", NAMESPACE)


@contextmanager
def install(nats_program, crd_source, **values):
    with (
        scratch_directory() as directory,
        Cluster(directory, controller_manager=False, apiserver_flags=audit_flags(directory)) as cluster,
        Kubelet(directory, cluster.api.get, cluster) as kubelet,
    ):
        api = cluster.api
        gateway = {"crds": gateway_crds.for_roles(crd_source, directory), "spec": {"nodeAgent": {"metricsPort": 9465}}}
        Helm(directory, cluster.kubeconfig).install(
            gateway=gateway, router={"args": ["--resync=0"]}, **extra_worker_values(), **values
        )
        nats = start_nats(kubelet, api.get("StatefulSet", "tidegate-nats", NAMESPACE), nats_program)
        pods = {
            each["metadata"]["name"].removeprefix("tidegate-"): kubelet.start(kubelet.schedule(each))
            for each in api.list("Deployment", NAMESPACE)
        }
        wait_until_ready(kubelet, *pods.values())
        person = Roles(directory / "person", directory / "absent", f"nats://localhost:{nats[-1].port('client')}")
        person.configure(nats_secret_dir=person.directory, prefix=values.get("prefix", "tidegate"))
        installation = Installation(cluster, kubelet, nats, pods, person)
        for name, text in installation.credentials("person").items():
            (person.directory / name).write_text(text)
        api.wait_for(
            "GatewayAPI", "default", None, lambda found: manifests.condition(found, "Available").get("status") == "True"
        )
        person.wait_until_healthy()
        yield installation
