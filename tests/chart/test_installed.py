"""Each rendered command, under its own account and NATS user, against the rendered NATS configuration."""

import json
import subprocess

import pytest

from tests.chart.support.broker import wait_until_ready
from tests.chart.support.helm import GATEWAY_NAMESPACE, NAMESPACE
from tests.chart.support.installation import install
from tests.chart.support.kubelet import TIDEGATE
from tests.pipeline.support.scene import Scene
from tests.support.audit import WriteLog
from tests.support.objects import config_map
from tests.support.scraping import Scrape
from tests.support.waiting import eventually
from tidegate.sandbox import gateway_manifests as make
from tidegate.sandbox import manifests, programs
from tidegate.sandbox.network.router import ASN
from tidegate.sandbox.spawn import isolated_environment

pytestmark = pytest.mark.private_cluster

LAYOUTS = {
    "one-old-server": (programs.nats_server, {}),
    "three-servers-with-tls": (
        programs.recent_nats_server,
        {"prefix": "second-one", "nats": {"replicas": 3, "tls": {"enabled": True}}},
    ),
}


@pytest.fixture(scope="module", params=LAYOUTS)
def installation(request, pytestconfig):
    program, values = LAYOUTS[request.param]
    with install(program(), pytestconfig.getoption("--gateway-api-crds"), **values) as installation:
        yield installation


@pytest.fixture
def cluster(installation):
    return installation.cluster


@pytest.fixture(autouse=True)
def site(installation):
    writes = WriteLog(installation.cluster.directory)
    yield installation
    assert writes.since_reset(code=403) == []
    for process in installation.processes:
        process.check()
        assert "violation" not in process.log().lower()


def succeed(installation, *command):
    result = installation.person.run(*command)
    assert result.returncode == 0, result.stdout + result.stderr
    return result.stdout


def test_rules_converge_and_a_person_can_use_every_command(installation, api, new_namespace, writes):
    scene = Scene(api, new_namespace)
    scene.begin()
    scene.change()
    scene.wait_until_converged()
    installation.person.wait_until_idle()
    assert {write.user for write in writes.since_reset()} == {f"system:serviceaccount:{NAMESPACE}:tidegate-worker"}

    rule = ("NetworkRule/web", "-n", scene.losing)
    assert "NoGatewayNodes" in succeed(installation, "why", *rule)
    assert scene.losing in succeed(installation, "events", "-n", scene.losing)
    assert "parked (NoGatewayNodes)" in succeed(installation, "reconcile", *rule)
    succeed(installation, "replay", *rule)
    succeed(installation, "export", "history")
    assert "NoGatewayNodes" in succeed(installation, "why", *rule, "--file", "history")


def test_commands_work_inside_a_routers_pod(installation):
    pod = installation.pods["router"]
    _, environment, _ = installation.kubelet.prepare(pod, pod.spec["containers"][0])
    for command, expected in ((["status"], "operator"), (["why", "GatewayAPI/default"], "Available")):
        result = subprocess.run(
            [TIDEGATE, *command], env=isolated_environment() | environment, capture_output=True, text=True
        )
        assert expected in result.stdout, result.stderr


def test_a_third_partys_worker_runs_under_its_own_account(installation, cluster, api, namespace, writes):
    def counts(number):
        return lambda found: found["metadata"].get("annotations", {}).get("example.com/roles") == str(number)

    api.create(config_map("note", namespace, labels={"example.com/noted": "yes"}))
    api.wait_for("ConfigMap", "note", namespace, counts(0))
    assert cluster.kubectl("create", "role", "one", "-n", namespace, "--verb=get", "--resource=pods").returncode == 0
    api.wait_for("ConfigMap", "note", namespace, counts(1))

    account = f"system:serviceaccount:{NAMESPACE}:tidegate-worker-notes"
    assert {write.user for write in writes.since_reset(resource="configmaps")} == {account}
    assert cluster.kubectl("auth", "can-i", "patch", "networkrules", f"--as={account}").stdout.strip() == "no"
    assert "notes" in succeed(installation, "why", "ConfigMap/note", "-n", namespace)


def test_the_operators_node_agent_carries_and_counts_a_gateways_traffic(installation, api, lab, namespace):
    [node], kubelet = lab.nodes, installation.kubelet
    labels = {"tidegate.dev/gateway": "true"}
    api.create({"apiVersion": "v1", "kind": "Node", "metadata": {"name": node.name, "labels": labels}})
    api.create(manifests.address_pool("default", GATEWAY_NAMESPACE, "198.18.0.0/24", allowedNamespaces={"from": "All"}))
    api.create(manifests.bgp_peer("router", GATEWAY_NAMESPACE, lab.router.ipv4, ASN))
    lab.router.start_bird(lab.nodes)
    node.relay(installation.cluster.apiserver.port, installation.nats[0].port("client"))
    agent = kubelet.start(kubelet.schedule(api.get("DaemonSet", "tidegate-node", GATEWAY_NAMESPACE)), host=node)
    try:
        wait_until_ready(kubelet, agent, host=node)
        api.create(make.service("web", namespace))
        api.create(make.endpoint_slice("web", namespace, [lab.backends[0].ipv4]))
        api.create(make.route("web", namespace, "web", "web"))
        api.create(make.gateway("web", namespace, "tidegate", make.listener(80)))
        [vip] = make.addresses(api.wait_for("Gateway", "web", namespace, manifests.is_programmed))
        eventually(lambda: lab.router.next_hop(vip) and lab.client.probe(vip, 80, timeout=0.3))

        before = Scrape(agent.port("metrics"), node).total("tidegate_rule_connections_total", vip=vip)
        assert lab.client.tally(5, vip, 80) == {"backend-1": 5}
        [rule] = (each["metadata"]["name"] for each in api.list("NetworkRule", GATEWAY_NAMESPACE))
        scrape = Scrape(agent.port("metrics"), node)
        assert scrape.total("tidegate_rule_connections_total", rule=rule) == before + 5
        assert scrape.total("tidegate_rule_bytes_total", rule=rule, direction="out") > 0
        eventually(lambda: Scrape(agent.port("metrics"), node).total("tidegate_bgp_session_up", peer="router") == 1)
        assert scrape.total("tidegate_node_repairs_total") == 0
    finally:
        for container in agent.spec["containers"]:
            kubelet.processes[agent.name, container["name"]].kill()


def test_every_role_logs_json_and_no_password(installation):
    for component, pod in installation.pods.items():
        log = installation.kubelet.processes[pod.name, pod.spec["containers"][0]["name"]].log()
        assert all({"event", "level", "timestamp"} <= json.loads(line).keys() for line in log.splitlines())
        assert "active" in log
        assert installation.credentials(component)["password"] not in log
