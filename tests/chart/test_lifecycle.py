"""What an upgrade and an uninstall keep."""

import pytest

from tests.chart.support.helm import GATEWAY_NAMESPACE, NAMESPACE, RELEASE, Helm
from tests.chart.support.installation import extra_worker_values
from tidegate.sandbox import manifests


@pytest.mark.private_cluster(crds=[])
def test_credentials_outlast_upgrades_and_node_agents_outlast_the_release(cluster, api, tmp_path):
    def secrets(namespace):
        found = api.list("Secret", namespace, labels="app.kubernetes.io/name=tidegate")
        return {each["metadata"]["name"].removeprefix("tidegate-nats-"): each["data"] for each in found}

    # The API server warns of a pod that this standard would refuse.
    api.create(manifests.namespace(NAMESPACE))
    api.patch("Namespace", NAMESPACE, None, {"metadata": {"labels": {"pod-security.kubernetes.io/warn": "restricted"}}})
    helm, nats = Helm(tmp_path, cluster.kubeconfig), {"replicas": 3, "tls": {"enabled": True}}
    assert "PodSecurity" not in helm.install(nats=nats)
    first = secrets(NAMESPACE)
    assert first.keys() == {"watcher", "router", "worker", "node", "person", "route", "tls"}
    assert len({data.get("password") for data in first.values()}) == len(first)
    assert secrets(GATEWAY_NAMESPACE) == {"node": first["node"]}

    helm.install(nats=nats, worker={"autoscaling": {"enabled": True}}, **extra_worker_values())
    upgraded = secrets(NAMESPACE)
    assert upgraded.pop("worker-notes")
    assert upgraded == first

    helm.succeed("uninstall", RELEASE)
    assert api.list("Deployment", NAMESPACE) == []
    assert "deletionTimestamp" not in api.get("Namespace", GATEWAY_NAMESPACE)["metadata"]
    assert api.find("ClusterRole", "tidegate-node")
    assert api.find("GatewayAPI", "default")

    helm.install(nats=nats)
    assert secrets(NAMESPACE)["node"]["password"] == first["node"]["password"]
    assert secrets(NAMESPACE)["worker"]["password"] != first["worker"]["password"]

    api.create(manifests.namespace("made-by-hand"))
    helm.install(nats=nats, gateway={"namespace": "made-by-hand"})
    assert secrets("made-by-hand").keys() == {"node"}
