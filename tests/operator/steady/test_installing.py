import pytest

from tests.operator.installation import AGENTS, CLASS, DEFAULT, NAMESPACE, ROOT, SELECTED, manifest, pod_of, says
from tidegate.sandbox.connection import ApiError
from tidegate.workers.catalogue import BUILT_IN


def test_the_example_gives_an_installation_that_kubectl_can_wait_for(installation, api, tidegate):
    example = str(ROOT / "examples/operator/gatewayapi.yaml")
    installation.kubectl("apply", "--server-side", "--field-manager=sandbox", "-f", example)
    installation.kubectl("wait", "--for", "condition=Available", "gatewayapi/default", "--timeout=60s")

    assert api.get("Namespace", NAMESPACE)["metadata"]["annotations"]["openshift.io/node-selector"] == ""
    assert pod_of(api.get(*AGENTS))["tolerations"][0]["key"] == "tidegate.dev/gateway"
    assert says("Accepted")(api.get(*CLASS))
    found = api.get(*DEFAULT)
    assert says("Degraded", "False")(found)
    others = {worker.name for family in BUILT_IN.values() for worker in family} - {"operator"}
    assert {each["name"]: each["state"] for each in found["status"]["workers"]} == dict.fromkeys(others, "Running")
    assert installation.kubectl("get", "gatewayapi", "--no-headers").split()[:2] == ["default", "True"]
    installation.settle()
    assert ["Available", "True"] in [line.split()[:2] for line in tidegate.run("status").stdout.splitlines()]


def test_a_first_installation_is_no_repair(installation):
    assert installation.first_repairs == []


def test_only_the_class_is_owned_by_the_gatewayapi(api):
    assert [owner["uid"] for owner in api.get(*CLASS)["metadata"]["ownerReferences"]] == [
        api.get(*DEFAULT)["metadata"]["uid"]
    ]
    for found in (api.get(*AGENTS), api.get("Namespace", NAMESPACE), *api.list("CustomResourceDefinition")):
        assert "ownerReferences" not in found["metadata"]


@pytest.mark.parametrize(
    ("name", "spec", "complaint"),
    [
        ("mine", {}, "default"),
        ("default", {"crdManagement": "Always"}, "crdManagement"),
        ("default", {"gatewayClasses": [{"name": "a"}, {"name": "a"}]}, "a name of its own"),
        ("default", {"namespace": {"name": "Edge"}}, "namespace.name"),
    ],
)
def test_a_bad_gatewayapi_is_refused_at_apply(api, name, spec, complaint):
    with pytest.raises(ApiError, match=complaint):
        api.apply(manifest("GatewayAPI", name, **spec))


def test_every_field_of_the_node_agent_reaches_the_daemonset_and_leaves_it_again(installation, api):
    plain = pod_of(api.get(*AGENTS))
    assert plain["nodeSelector"] == SELECTED
    wanted = {
        "image": "example.test/tidegate:2",
        "imagePullSecrets": [{"name": "pull"}],
        "nodeSelector": {"edge": "yes"},
        "tolerations": [{"key": "edge", "operator": "Exists"}],
        # The API server respells both quantities.
        "resources": {"limits": {"cpu": 1, "memory": "1024Mi"}},
        "serviceAccountName": "mine",
        "natsURL": "nats://127.0.0.1:1",
        "credentialsSecret": "nats",
    }
    with installation.new_repairs() as repairs:
        installation.install(nodeAgent=wanted)
        pod = pod_of(api.get(*AGENTS))
        agent, bird = pod["containers"]
        assert agent["image"] == bird["image"] == wanted["image"]
        for field in ("imagePullSecrets", "nodeSelector", "tolerations", "serviceAccountName"):
            assert pod[field] == wanted[field]
        assert agent["resources"] == {"limits": {"cpu": "1", "memory": "1Gi"}}
        assert {"name": "NATS_URL", "value": wanted["natsURL"]} in agent["env"]
        assert pod["volumes"][1]["secret"]["secretName"] == "nats"
        installation.settle()

        installation.install()
        assert pod_of(api.get(*AGENTS)) == plain
    assert repairs == []


def test_a_part_that_cannot_be_written_is_degraded_and_the_others_go_on(installation, api):
    bad = {"tolerations": [{"operator": "Sometimes"}]}
    installation.describe(nodeAgent=bad, namespace={"labels": {"team": "edge"}}, gatewayClasses=[{"name": "second"}])

    assert says("Available", "False")(installation.wait_until("Degraded", "True", "Sometimes"))
    api.wait_for("Namespace", NAMESPACE, None, lambda found: "team" in found["metadata"]["labels"])
    api.wait_for("GatewayClass", "second", None, says("Accepted"))

    assert says("Degraded", "False")(installation.install())
    assert "team" not in api.get("Namespace", NAMESPACE)["metadata"]["labels"]
    api.wait_until_gone("GatewayClass", "second")


def test_the_agents_move_to_another_namespace_and_the_old_one_stays(installation, api):
    installation.install(namespace={"name": "edge"})
    assert "--namespace=edge" in pod_of(api.get("DaemonSet", "tidegate-node", "edge"))["containers"][0]["args"]
    api.wait_until_gone(*AGENTS)
    assert "deletionTimestamp" not in api.get("Namespace", NAMESPACE)["metadata"]
