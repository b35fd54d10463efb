"""Mistakes in a worker hurt that worker's keys, and nothing else."""

import pytest

from tests.support.objects import config_map, is_parked, network_rule
from tests.support.waiting import eventually
from tidegate import Kind, Resource
from tidegate.schemas.crds import crd

HEAD = "import pathlib, time, tidegate\nfrom tidegate.schemas.kubernetes import ConfigMap, Node\n"


@pytest.fixture
def source(tmp_path):
    def write(text):
        (tmp_path / "mine.py").write_text(HEAD + text)
        return tmp_path / "mine.py"

    return write


def is_done(found):
    return "done" in found["metadata"].get("annotations", {})


def interruptions(pod):
    """Not the wait of a pod that was up before the roles that create the streams."""
    return [line for line in pod.log().splitlines() if "interrupted" in line and "no streams yet" not in line]


def test_a_wrong_declaration_does_not_stop_other_readers_of_the_kind(tidegate, api, namespace, source):
    tidegate.start("watcher")
    tidegate.start("router")
    tidegate.start(
        "worker", source('@tidegate.worker(tidegate.Kind("v1", "Node", "node", False))\ndef audit(node, ctx): ...')
    )
    eventually(lambda: any("declare nodes at v1" in problem for problem in tidegate.status()["problems"]))
    tidegate.start("worker", "rules")
    tidegate.wait_until_healthy()
    api.create(network_rule("web", namespace))
    api.wait_for("NetworkRule", "web", namespace, is_parked)


def test_many_slow_reconciles_do_not_cost_the_pod_its_connection(tidegate, api, namespace, source):
    for number in range(32):
        api.create(config_map(f"slow-{number}", namespace, {"slow": "yes"}))
    code = """
@tidegate.worker(ConfigMap)
def slow(config, ctx):
    if "slow" in config.data and "done" not in config.metadata.annotations:
        time.sleep(0.25)
        ctx.annotate("done", "yes")
"""
    tidegate.start_pipeline(source(code))
    api.wait_for_all("ConfigMap", namespace, lambda found: sum(map(is_done, found)) == 32)
    assert interruptions(tidegate["worker"]) == []


def test_odd_names_read_as_absent_and_a_value_that_is_no_json_fails_its_key(tidegate, api, namespace, source):
    code = """
@tidegate.worker(ConfigMap, reads=[Node])
def odd(config, ctx):
    assert [ctx.get(Node, name) for name in (None, "", "..", "a/b")] == [None] * 4
    if "odd" in config.data:
        ctx.annotate("done", pathlib.Path("/") if config.data["odd"] == "path" else "yes")
        if not config.deleting:
            ctx.hold()
"""
    tidegate.start_pipeline(source(code))
    api.create(config_map("bad", namespace, {"odd": "path"}))
    api.create(config_map("good", namespace, {"odd": "text"}))
    api.wait_for("ConfigMap", "good", namespace, is_done)
    api.delete("ConfigMap", "good", namespace)
    api.wait_until_gone("ConfigMap", "good", namespace)
    [failing] = eventually(lambda: tidegate.status()["workers"][0]["failing"])
    assert failing["key"] == f"{namespace}/bad" and "PosixPath" in failing["message"]
    assert interruptions(tidegate["worker"]) == []


class Thing(Resource, frozen=True):
    KIND = Kind("example.com/v1", "Thing", "things")


@pytest.mark.private_cluster
@pytest.mark.parametrize(("other_version", "state"), [(True, "unavailable"), (False, "missing")])
def test_children_stay_when_their_owners_version_is_no_longer_served(
    tidegate, api, namespace, source, other_version, state
):
    definition = crd(Thing)
    api.install_crds([definition])
    code = """
@tidegate.worker(tidegate.Kind("example.com/v1", "Thing", "things"), owns=[ConfigMap])
def parent(thing, ctx):
    ctx.child(ConfigMap(metadata=tidegate.Metadata("child")))
"""
    tidegate.start_pipeline(source(code))
    api.create({"apiVersion": "example.com/v1", "kind": "Thing", "metadata": {"name": "t", "namespace": namespace}})
    child = api.wait_for("ConfigMap", "child", namespace, bool)

    [first] = definition["spec"]["versions"]
    definition["spec"]["versions"] = [
        first | {"served": False},
        first | {"name": "v2", "storage": False, "served": other_version},
    ]
    api.apply(definition)
    eventually(lambda: any(kind["state"] == state for kind in tidegate.status()["kinds"]))
    api.patch("ConfigMap", "child", namespace, {"metadata": {"labels": {"wake": "up"}}})
    eventually(lambda: tidegate.status()["workers"][0]["parked"])
    assert api.get("ConfigMap", "child", namespace)["metadata"]["uid"] == child["metadata"]["uid"]
