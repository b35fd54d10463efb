"""What `helm template` gives, with no cluster and no network."""

import pytest

from charts.generate import CHART, generated_files, generated_on_disk
from tests.chart.support.helm import GATEWAY_NAMESPACE, Helm
from tidegate.schemas.names import IMAGE

EXTRA = {"run": ["notes.py"], "names": ["notes"]}
ROLES = ("watcher", "router", "worker")


@pytest.fixture
def helm(tmp_path):
    return Helm(tmp_path)


def pod_of(rendered, component):
    return rendered["StatefulSet" if component == "nats" else "Deployment", f"tidegate-{component}"]["spec"][
        "template"
    ]["spec"]


def test_the_generated_files_are_current():
    assert generated_on_disk() == generated_files(), "run ./dev chart"


def test_by_default_every_pod_is_confined_probed_sized_and_spread(helm):
    helm.succeed("lint", "--strict", CHART)
    rendered = helm.render()
    for component in (*ROLES, "nats"):
        pod = pod_of(rendered, component)
        [container] = pod["containers"]
        assert pod["securityContext"]["runAsNonRoot"]
        assert pod["topologySpreadConstraints"]
        assert container["securityContext"]["readOnlyRootFilesystem"]
        assert container["resources"]["requests"].keys() == {"cpu", "memory"}
        assert {"startupProbe", "livenessProbe", "readinessProbe"} <= container.keys()
    assert {pod_of(rendered, role)["containers"][0]["image"] for role in ROLES} == {IMAGE}
    assert all(("PodDisruptionBudget", f"tidegate-{role}") in rendered for role in ROLES)
    assert ("ClusterRole", "tidegate-router") not in rendered
    assert not pod_of(rendered, "router")["automountServiceAccountToken"]


def test_a_role_overrides_the_defaults_even_with_zero_and_false(helm):
    rendered = helm.render(
        defaults={"replicas": 3},
        router={"replicas": 0, "disruptionBudget": False},
        worker={"autoscaling": {"enabled": True}},
        watcher={"allKinds": True},
    )
    assert [rendered["Deployment", f"tidegate-{role}"]["spec"].get("replicas") for role in ROLES] == [3, 0, None]
    assert ("PodDisruptionBudget", "tidegate-router") not in rendered
    assert rendered["HorizontalPodAutoscaler", "tidegate-worker"]["spec"]["maxReplicas"] == 8
    assert rendered["ClusterRole", "tidegate-watcher"]["rules"][0]["resources"] == ["*"]


def test_with_its_own_secrets_a_rendering_is_repeatable(helm):
    secrets = {user: f"my-{user}" for user in (*ROLES, "node", "person")}
    rendered = helm.render(nats={"existingSecrets": secrets})
    assert rendered == helm.render(nats={"existingSecrets": secrets})
    assert not any(kind == "Secret" for kind, *_ in rendered)
    assert "--node-credentials-secret=my-node" in pod_of(rendered, "worker")["containers"][0]["args"]


def test_an_external_nats_replaces_the_charts(helm):
    url = "tls://a.example.com:4222,tls://b.example.com:4222"
    rendered = helm.render(nats={"externalURL": url, "existingSecrets": {"worker": "mine"}})
    assert not any("nats" in name for _, name, *_ in rendered)
    assert {"name": "NATS_URL", "value": url} in pod_of(rendered, "router")["containers"][0]["env"]
    mounted = {
        role: [each["secret"] for each in pod_of(rendered, role)["volumes"] if "secret" in each] for role in ROLES
    }
    assert mounted == {"watcher": [], "router": [], "worker": [{"secretName": "mine"}]}


def test_the_network_policy_admits_node_agents_and_keeps_the_other_ports_closed(helm):
    def ingress(**values):
        rules = helm.render(**values)["NetworkPolicy", "tidegate-nats"]["spec"]["ingress"]
        return {rule["ports"][0]["port"]: rule.get("from") for rule in rules}

    default = ingress()
    assert default.keys() == {4222, 6222}
    assert default[4222] is None
    assert default[6222][0]["podSelector"]["matchLabels"]["app.kubernetes.io/component"] == "nats"
    roles, nodes = ingress(networkPolicy={"nodeCIDRs": ["10.0.0.0/24"]})[4222]
    assert nodes == {"ipBlock": {"cidr": "10.0.0.0/24"}}
    labels = helm.render()["Deployment", "tidegate-worker"]["spec"]["template"]["metadata"]["labels"]
    assert roles["podSelector"]["matchLabels"].items() <= labels.items()


def test_monitoring_covers_roles_and_nodes(helm):
    rendered = helm.render(monitoring={"podMonitor": True, "alerts": True, "dashboard": True, "labels": {"a": "b"}})
    assert rendered["PodMonitor", "tidegate-nodes"]["spec"]["namespaceSelector"] == {"matchNames": [GATEWAY_NAMESPACE]}
    assert rendered["PodMonitor", "tidegate-roles"]["metadata"]["labels"]["a"] == "b"
    assert "{{ $labels.role }}" in str(rendered["PrometheusRule", "tidegate-monitoring"]["spec"]["groups"])
    dashboard = rendered["ConfigMap", "tidegate-monitoring"]["data"]["tidegate.json"]
    assert dashboard == (CHART / "generated/dashboard.json").read_text()


@pytest.mark.parametrize(
    ("values", "key"),
    [
        ({"wroker": {}}, "wroker"),
        ({"worker": {"replicas": "two"}}, "worker.replicas"),
        ({"worker": {"concurrency": 0}}, "worker.concurrency"),
        ({"worker": {"autoscaling": {"enabled": True, "minReplicas": 9}}}, "worker.autoscaling.minReplicas"),
        ({"router": {"resources": {"limits": {"memory": "1GB"}}}}, "router.resources.limits.memory"),
        ({"prefix": "a.b"}, "prefix"),
        ({"history": {"window": "a day"}}, "history.window"),
        ({"nats": {"replicas": 2}}, "nats.replicas"),
        ({"nats": {"storage": {"size": "10"}}}, "nats.storage.size"),
        ({"nats": {"externalURL": "http://example.com"}}, "nats.externalURL"),
        ({"nats": {"externalURL": "nats://me:secret@example.com"}}, "nats.externalURL"),
        ({"nats": {"externalURL": "nats://example.com", "tls": {"enabled": True}}}, "nats.tls.enabled"),
        ({"nats": {"tls": {"existingSecret": "mine"}}}, "nats.tls.existingSecret"),
        ({"nats": {"existingSecrets": {"wacher": "mine"}}}, "nats.existingSecrets.wacher"),
        ({"networkPolicy": {"nodeCIDRs": ["10.0.0.1"]}}, "networkPolicy.nodeCIDRs"),
        ({"gateway": {"namespace": "tidegate-system"}}, "gateway.namespace"),
        ({"gateway": {"spec": {"crdManagement": "Always"}}}, "gateway.spec.crdManagement"),
        ({"gateway": {"spec": {"nodeAgent": {"metricPort": 1}}}}, "metricPort"),
        ({"extraWorkers": {"notes": {"run": ["notes.py"]}}}, "extraWorkers.notes"),
        ({"extraWorkers": {"No_Good": EXTRA}}, "No_Good"),
        ({"extraWorkers": {"notes": EXTRA | {"names": ["rules"]}}}, "extraWorkers.notes.names"),
        ({"extraWorkers": {"notes": EXTRA | {"names": [">"]}}}, "extraWorkers.notes.names"),
    ],
    ids=lambda each: each if isinstance(each, str) else "",
)
def test_a_wrong_value_fails_by_its_key(helm, values, key):
    result = helm.run("template", "tidegate", CHART, values=values)
    assert result.returncode != 0
    assert key in result.stderr.replace("/", ".")
