import pytest

from tests.operator.installation import ADMISSION, AGENTS, CLASS, NAMESPACE, NODE_SELECTOR, SELECTED, pod_of, says
from tests.support.waiting import eventually
from tidegate.sandbox import manifests


def set_image(installation, image):
    installation.kubectl("set", "image", "-n", NAMESPACE, "daemonset/tidegate-node", f"node={image}")


def image_of(daemon_set):
    return pod_of(daemon_set)["containers"][0]["image"]


def test_an_empty_annotation_comes_back_and_other_peoples_keys_stay(installation, api):
    installation.install(namespace={"annotations": {NODE_SELECTOR: ""}})
    installation.settle()
    with installation.new_repairs() as repairs:
        api.patch("Namespace", NAMESPACE, None, {"metadata": {"annotations": {NODE_SELECTOR: None, "theirs": "1"}}})
        found = api.wait_for(
            "Namespace", NAMESPACE, None, lambda each: NODE_SELECTOR in each["metadata"]["annotations"]
        )
    assert found["metadata"]["annotations"].items() >= {NODE_SELECTOR: "", "theirs": "1"}.items()
    assert repairs == [f"restoring metadata.annotations.{NODE_SELECTOR} of Namespace {NAMESPACE}"]
    assert repairs[0] in [event["message"] for event in api.list("Event", "default")]


def test_other_namespaces_wake_nothing(installation, api):
    installation.settle()
    with installation.streams.work() as items:
        api.create(manifests.namespace("bystander"))
        api.patch("Namespace", "bystander", None, {"metadata": {"labels": {"a": "b"}}})
        # Events of one kind keep their order, so this one's work comes after any of theirs.
        api.patch("Namespace", NAMESPACE, None, {"metadata": {"labels": {"marker": "1"}}})
        assert {item["cause"]["key"] for item in eventually(lambda: items(""))} == {NAMESPACE}


@pytest.mark.parametrize(
    ("change", "field"),
    [
        ({"nodeSelector": {"nowhere": "true"}}, "nodeSelector"),
        ({"tolerations": [{"operator": "Exists"}]}, "tolerations"),
        ({"priorityClassName": None}, "priorityClassName"),
    ],
)
def test_a_changed_daemonset_is_restored(installation, api, change, field):
    installation.settle()
    before = pod_of(api.get(*AGENTS))
    with installation.new_repairs() as repairs:
        api.patch(*AGENTS, {"spec": {"template": {"spec": change}}})
        api.wait_for(*AGENTS, lambda found: pod_of(found) == before)
    assert repairs == [f"restoring spec.template.spec.{field} of DaemonSet tidegate-node"]


def test_a_rollout_gives_each_node_time_to_announce_again_even_if_someone_hurries_it(installation, api):
    assert api.get(*AGENTS)["spec"]["minReadySeconds"] == 30

    with installation.new_repairs() as repairs:
        api.patch(*AGENTS, {"spec": {"minReadySeconds": 0}})
        api.wait_for(*AGENTS, lambda found: found["spec"].get("minReadySeconds") == 30)

    assert repairs == ["restoring spec.minReadySeconds of DaemonSet tidegate-node"]


def test_a_restart_of_the_daemonset_is_not_undone(installation, api):
    with installation.new_repairs() as repairs:
        installation.kubectl("rollout", "restart", "-n", NAMESPACE, "daemonset/tidegate-node")
    assert "kubectl.kubernetes.io/restartedAt" in api.get(*AGENTS)["spec"]["template"]["metadata"]["annotations"]
    assert repairs == []


@pytest.mark.parametrize("target", [AGENTS, CLASS, ("RoleBinding", *AGENTS[1:])], ids=lambda target: target[0])
def test_what_is_deleted_comes_back(installation, api, target):
    uid = api.get(*target)["metadata"]["uid"]
    with installation.new_repairs() as repairs:
        api.delete(*target)
        api.wait_for(*target, lambda found: found["metadata"]["uid"] != uid)
    assert repairs == [f"creating {target[0]} {target[1]} again, which was gone"]


def test_a_configuration_slipped_into_the_class_is_removed(installation, api):
    with installation.new_repairs() as repairs:
        api.patch(*CLASS, {"spec": {"parametersRef": {"group": "a.test", "kind": "Other", "name": "x"}}})
        api.wait_for(*CLASS, lambda found: "parametersRef" not in found["spec"] and says("Accepted")(found))
    assert repairs == ["restoring spec.parametersRef of GatewayClass tidegate"]


@pytest.fixture
def mirroring_policy(installation, api):
    """Admission rewrites the agent's image on every write."""
    rule = {"apiGroups": ["apps"], "apiVersions": ["v1"], "operations": ["UPDATE"], "resources": ["daemonsets"]}
    patch = "[JSONPatch{op: 'replace', path: '/spec/template/spec/containers/0/image', value: 'mirror.test/agent'}]"
    specs = {
        "MutatingAdmissionPolicy": {
            "matchConstraints": {"resourceRules": [rule]},
            "reinvocationPolicy": "Never",
            "mutations": [{"patchType": "JSONPatch", "jsonPatch": {"expression": patch}}],
        },
        "MutatingAdmissionPolicyBinding": {"policyName": "mirror"},
    }

    def is_rewritten():
        tried = api.request("PATCH", f"{api.path(*AGENTS)}?dryRun=All", {}, "application/merge-patch+json")
        return image_of(tried) == "mirror.test/agent"

    for kind, spec in specs.items():
        api.create({"apiVersion": ADMISSION, "kind": kind, "metadata": {"name": "mirror"}, "spec": spec})
    eventually(is_rewritten)
    yield
    for kind in specs:
        api.delete(kind, "mirror")
    eventually(lambda: image_of(api.get(*AGENTS)) != "mirror.test/agent" or set_image(installation, "wrong"))


def test_it_settles_when_admission_rewrites_the_image(installation, api, mirroring_policy):
    with installation.new_repairs() as repairs:
        installation.install(nodeAgent={"image": "example.test/tidegate:3"})
    assert repairs == []
    assert image_of(api.get(*AGENTS)) == "mirror.test/agent"
    # Each reconcile that runs before the first write's event has come back meets a conflict.
    assert sum(write.code != 409 for write in installation.writes.since_reset(resource="daemonsets")) <= 2

    with installation.new_repairs() as repairs:
        api.patch(*AGENTS, {"spec": {"template": {"spec": {"nodeSelector": {"nowhere": "true"}}}}})
        api.wait_for(*AGENTS, lambda found: pod_of(found)["nodeSelector"] == SELECTED)
    assert len(repairs) == 1
