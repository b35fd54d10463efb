"""The DaemonSet's own commands carry a connection through the GatewayAPI's deletion, and then all is uninstalled."""

import os
import re
import subprocess
import sys

import pytest

from tests.operator.installation import (
    AGENTS,
    CLASS,
    CRD,
    DEFAULT,
    NAMESPACE,
    ROOT,
    gateway,
    manifest,
    node,
    pod_of,
    says,
)
from tests.support.waiting import eventually
from tidegate.schemas import gateway_api

SPEC = {"gatewayClasses": [{"name": "tidegate", "parametersRef": {"name": "pingable"}}]}


def run_pod(installation, host):
    """As a kubelet would, with the containers' own capabilities and the pod's own account."""
    pod = pod_of(installation.api.get(*AGENTS))
    host.relay(installation.cluster.apiserver.port, installation.nats.port)
    for container in pod["containers"]:
        env = {each["name"]: each.get("value", host.name) for each in container["env"]}
        arguments = [word.replace("$(NODE_NAME)", env["NODE_NAME"]) for word in container["args"]]
        arguments = [word.replace("/run/tidegate", str(host.directory)) for word in arguments]
        assert container["command"] == ["tidegate"]
        kept = "".join(f",+{name.lower()}" for name in container["securityContext"]["capabilities"]["add"])
        limited = ["setpriv", f"--bounding-set=-all{kept}", "--inh-caps=-all", "--no-new-privs"]
        env |= installation.account(pod["serviceAccountName"], NAMESPACE)
        host.start(container["name"], *limited, sys.executable, "-m", "tidegate", *arguments, env=env)


def publish_service(api, lab):
    endpoints = {
        "apiVersion": "discovery.k8s.io/v1",
        "kind": "EndpointSlice",
        "metadata": {"name": "web", "namespace": NAMESPACE, "labels": {"kubernetes.io/service-name": "web"}},
        "addressType": "IPv4",
        "endpoints": [{"addresses": [lab.backends[0].ipv4]}],
        "ports": [{"port": 8080}],
    }
    route = {"parentRefs": [{"name": "web"}], "rules": [{"backendRefs": [{"name": "web", "port": 80}]}]}
    for each in (
        manifest("AddressPool", "default", NAMESPACE, addresses=["198.18.0.1-198.18.0.9"]),
        manifest("BGPPeer", "router", NAMESPACE, address=lab.router.ipv4, asn=65000, localASN=65000, bfd=True),
        manifest("Service", "web", NAMESPACE, "v1", ports=[{"port": 80}]),
        endpoints,
        gateway("web"),
        manifest("TCPRoute", "web", NAMESPACE, gateway_api.TCPRoute.KIND.api_version, **route),
    ):
        api.create(each)
    return api.wait_for("Gateway", "web", NAMESPACE, says("Programmed"))["status"]["addresses"][0]["value"]


def follow_the_docs(installation, number):
    """Runs one block of commands under Uninstalling."""
    section = (ROOT / "docs/operator.md").read_text().partition("## Uninstalling")[2]
    script = re.findall(r"```sh\n(.*?)```", section, re.DOTALL)[number]
    cluster = installation.cluster
    path = os.pathsep.join([str(cluster.kubectl_path.parent), os.path.dirname(sys.executable), os.defpath])
    env = {"PATH": path, "KUBECONFIG": str(cluster.kubeconfig), "HOME": str(cluster.directory)}
    result = subprocess.run(["bash", "-ec", script], env=env, capture_output=True, text=True, timeout=120)
    assert result.returncode == 0, result.stderr


@pytest.mark.lab(backends=1)
def test_a_connection_outlives_the_gatewayapi_and_uninstalling_leaves_nothing_stuck(lab, installation, api, tidegate):
    [host] = lab.nodes
    installation.start()
    api.create(node(host.name))
    installation.describe(**SPEC)
    api.wait_for(*AGENTS, bool)
    api.create(manifest("LoadBalancerConfiguration", "pingable", NAMESPACE, enableICMP=True))
    installation.wait_until("Available")
    run_pod(installation, host)
    lab.router.start_bird([host], bfd=True)
    address = publish_service(api, lab)
    eventually(lambda: lab.router.next_hop(address) == host.ipv4)
    # A Gateway is Programmed even before its route has reached its rule.
    eventually(lambda: lab.client.probe(address, 80))
    installation.wait_until("Progressing", "False")

    def identities():
        lasting = [api.get(*AGENTS), *api.list("NetworkGateway"), *api.list("NetworkRule"), *api.list("AddressClaim")]
        return [(each["metadata"]["uid"], each["metadata"]["generation"]) for each in lasting]

    before, old_class = identities(), api.get(*CLASS)
    with lab.client.flow(address, 80) as flow:

        def serving(holds):
            if not (flow.ask() and lab.client.probe(address, 80) and lab.client.ping(address)):
                pytest.fail("traffic was interrupted")
            return holds

        assert flow.ask().outcome == "backend-1"
        api.delete(*DEFAULT)
        eventually(lambda: serving("deletionTimestamp" in api.get(*CLASS)["metadata"]))
        installation.settle()
        assert serving(identities() == before)
        installation.describe(**SPEC)
        eventually(lambda: serving(says("Available")(api.get(*DEFAULT))))
        installation.settle()
        assert serving(identities() == before)

    new_class = api.get(*CLASS)
    assert new_class["metadata"]["uid"] != old_class["metadata"]["uid"]
    assert new_class["spec"] == old_class["spec"]
    assert api.get("Gateway", "web", NAMESPACE)["status"]["addresses"][0]["value"] == address
    [repair] = installation.repairs()
    assert (repair["object"], repair["blockingGateways"]) == ("GatewayClass tidegate", 1)
    assert [each["message"] for each in api.list("Event", "default") if each["reason"] == "Repaired"] == [
        repair["message"]
    ]
    assert installation.writes.since_reset(code=403) == []

    follow_the_docs(installation, 0)
    assert lab.router.routes(address) == []
    # The commands wait for the DaemonSet, and another worker removes the class.
    api.wait_until_gone(*CLASS)
    assert not tidegate.status().get("installation")
    for kind in ("DaemonSet", "NetworkGateway", "GatewayClass", "NetworkRule", "AddressClaim", "RoleBinding"):
        assert api.list(kind, NAMESPACE if kind == "RoleBinding" else None) == []
    for process in (*tidegate.processes, *host.processes):
        process.check()
        process.stop()
    follow_the_docs(installation, 1)
    assert {crd["spec"]["group"] for crd in api.list(CRD)} == {gateway_api.GROUP}
    assert "deletionTimestamp" not in api.get("Namespace", NAMESPACE)["metadata"]
