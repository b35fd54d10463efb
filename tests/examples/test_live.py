"""The examples on real servers, each joining a system that is already running."""

import json
import sys

import pytest

from tests.examples.inventory_service import inventory_service
from tests.extending.installation import EXAMPLES
from tests.pipeline.support.streams import Streams
from tests.support.objects import config_map, is_accepted, network_gateway, network_rule, unique_vip
from tests.support.waiting import eventually
from tidegate.sandbox import manifests
from tidegate.sandbox.process import Process
from tidegate.schemas.kubernetes import ConfigMap
from tidegate.testing import Simulation, assert_replays

RULE_INDEX = EXAMPLES / "rule_index.py"


@pytest.fixture
def export(tidegate, tmp_path):
    def write():
        result = tidegate.run("export", tmp_path / "log.jsonl")
        assert result.returncode == 0, result.stderr
        return tmp_path / "log.jsonl"

    return write


def test_rule_index_is_tried_on_an_export_then_run_then_replayed(tidegate, join, api, namespace, export, tmp_path):
    def wait_for_index(data):
        api.wait_for("ConfigMap", "rule-index", namespace, lambda index: index.get("data", {}) == data)

    web, dns = unique_vip(), unique_vip()
    api.create(network_gateway("edge", namespace))
    api.create(network_rule("web", namespace, web))
    api.wait_for("NetworkRule", "web", namespace, is_accepted)
    trial = tidegate.run("replay", "--file", export(), "--worker", RULE_INDEX)
    assert (trial.returncode, f"{namespace}/rule-index" in trial.stdout) == (1, True), trial
    join(RULE_INDEX)
    wait_for_index({"web": web})
    api.create(network_rule("dns", namespace, dns))
    wait_for_index({"web": web, "dns": dns})

    log = export()
    assert assert_replays(log, RULE_INDEX, "rules") > 2
    changed = tmp_path / "changed.py"
    changed.write_text(RULE_INDEX.read_text().replace("rule.name:", "rule.name.upper():"))
    with pytest.raises(AssertionError, match=f"(?s)decisions differ.*rule-index {namespace}.*WEB"):
        assert_replays(log, changed)
    assert Simulation.from_export(log, changed).get(ConfigMap, "rule-index", namespace).data == {"WEB": web, "DNS": dns}
    assert Simulation.from_export(log, changed, sequence=1).list(ConfigMap) == []

    api.delete("NetworkGateway", "edge", namespace)
    wait_for_index({})
    api.delete_all("NetworkRule", namespace)
    api.wait_until_gone("ConfigMap", "rule-index", namespace)


def test_shared_config_brings_its_crd_and_cleans_up_before_it_goes(tidegate, join, cluster, api, nats, new_namespace):
    file, first, second = EXAMPLES / "shared_config.py", new_namespace(), new_namespace()
    join(file)
    assert cluster.kubectl("create", "-f", "-", input=tidegate.run("crds", file).stdout).returncode == 0
    api.wait_for_all("SharedConfig", None, lambda found: True)
    spec = {"namespaces": [first, second, "absent"], "data": {"motd": "hello"}}
    api.create({"apiVersion": "example.com/v1", "kind": "SharedConfig", "metadata": {"name": "motd"}, "spec": spec})
    shared = api.wait_for("SharedConfig", "motd", None, lambda found: manifests.reason(found, "Ready"))
    assert (shared["status"]["copies"], shared["metadata"]["finalizers"]) == (2, ["tidegate.dev/shared-config"])
    assert api.get("ConfigMap", "motd", second)["data"] == {"motd": "hello"}

    # Only a copy that the view shows is pruned before the status is written.
    eventually(lambda: all(Streams(nats.url).events("ConfigMap", each, "motd") for each in (first, second)))
    api.patch("SharedConfig", "motd", None, {"spec": {"namespaces": [first]}})
    api.wait_for("SharedConfig", "motd", None, lambda found: manifests.reason(found, "Ready") == "Copied")
    assert api.find("ConfigMap", "motd", second) is None

    api.delete("SharedConfig", "motd")
    api.wait_until_gone("SharedConfig", "motd")
    assert api.find("ConfigMap", "motd", first) is None
    api.delete("CustomResourceDefinition", "sharedconfigs.example.com")


def test_inventory_outlasts_refusals_and_replays_without_calling(join, api, namespace, export):
    file = EXAMPLES / "inventory.py"
    with inventory_service() as service:
        service.refusals = 4
        api.create(network_rule("web", namespace))
        join(file, env={"TIDEGATE_INVENTORY_URL": service.url})
        rule = api.wait_for("NetworkRule", "web", namespace, lambda rule: rule["metadata"].get("annotations"))
        assert rule["metadata"]["annotations"] == {"example.com/inventory-id": "id-web"}
        assert service.entries[f"/rules/{namespace}/web"]["vips"] == rule["spec"]["vipAddresses"]

        api.delete("NetworkRule", "web", namespace)
        api.wait_until_gone("NetworkRule", "web", namespace)
        assert f"/rules/{namespace}/web" not in service.entries

        log, requests = export(), service.requests
        # The reconcile whose call raised has no answer to replay.
        with pytest.raises(AssertionError, match="not replayed: 1 because"):
            assert_replays(log, file)
        assert assert_replays(log, file, allow_skipped=True) >= 3
        assert service.requests == requests


def test_the_plain_subscriber_joins_a_large_object_from_its_parts(tidegate, join, api, namespace, tmp_path):
    join(RULE_INDEX)
    api.create(config_map("small", namespace))
    command = [sys.executable, EXAMPLES / "plain_subscriber.py", f"tidegate.event._.ConfigMap.{namespace}.*"]
    subscriber = Process("subscriber", command, tmp_path, tidegate.environment)

    def printed(count):
        subscriber.check()
        lines = subscriber.log().split("\n")[:-1]
        events = [json.loads(line) for line in lines if line.startswith("{")]
        return len(events) == count and events

    subscriber.start()
    try:
        eventually(lambda: printed(1))
        # Each quote takes two bytes in JSON, which makes this larger than a NATS message.
        data = {"text": '"' * 700_000}
        api.create(config_map("large", namespace, data))
        api.delete("ConfigMap", "small", namespace)
        events = eventually(lambda: printed(3))
    finally:
        subscriber.kill()
    assert [(each["name"], each["deleted"]) for each in events] == [("small", False), ("large", False), ("small", True)]
    assert events[1]["object"]["data"] == data


def test_the_follower_has_each_change_in_order_and_only_differences_after_a_wipe(join, api, namespace, nats):
    def wait_for_lines(count):
        def lines():
            return [line.partition("/")[2] for line in pod.log().splitlines() if line.startswith(f"{namespace}/")]

        eventually(lambda: len(lines()) >= count)
        return lines()

    for name in ("web", "same", "doomed"):
        api.create(network_rule(name, namespace))
    pod = join(EXAMPLES / "port_changes.py")
    assert sorted(wait_for_lines(3)) == ["doomed: None -> 80", "same: None -> 80", "web: None -> 80"]
    for port in range(81, 101):
        api.patch("NetworkRule", "web", namespace, {"spec": {"port": port}})
    assert wait_for_lines(23)[3:] == [f"web: {port} -> {port + 1}" for port in range(80, 100)]

    nats.kill()
    api.patch("NetworkRule", "web", namespace, {"spec": {"port": 443}})
    api.delete("NetworkRule", "doomed", namespace)
    nats.restart(empty_disk=True)
    wait_for_lines(25)
    api.create(network_rule("last", namespace))
    assert wait_for_lines(26)[23:] == ["doomed: 80 -> None", "web: 100 -> 443", "last: None -> 80"]
