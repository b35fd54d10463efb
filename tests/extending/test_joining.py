"""Workers come to a running installation, and leave it."""

import yaml

from tests.extending.installation import EXAMPLES, WORKERS
from tests.pipeline.support.accounts import environment_of
from tests.support.objects import config_map, is_accepted, network_gateway, network_rule
from tests.support.waiting import eventually


def widget(name, namespace, parts):
    metadata = {"name": name, "namespace": namespace}
    return {"apiVersion": "example.com/v1", "kind": "Widget", "metadata": metadata, "spec": {"partCount": parts}}


def retire(tidegate, worker):
    result = eventually(lambda: "still runs" not in (ran := tidegate.run("retire", worker)).stderr and ran)
    assert result.returncode == 0, result.stderr


def test_a_file_joins_with_only_the_crds_and_rbac_printed_for_it(tidegate, cluster, api, namespace):
    def apply(*command):
        printed = tidegate.run(*command).stdout
        applied = cluster.kubectl("apply", "--server-side", "-f", "-", input=printed)
        assert applied.returncode == 0, applied.stderr
        return {each["metadata"]["name"] for each in yaml.safe_load_all(printed) if "Role" in each["kind"]}

    def start(role, account, *arguments):
        token = api.service_account_token(account, namespace)
        kubeconfig = environment_of(cluster, account, token=token)
        return tidegate.start(role, *arguments, env=kubeconfig)

    file = WORKERS / "widgets.py"
    built_in_roles = apply("rbac", "-n", namespace)
    tidegate["watcher"].stop()
    start("watcher", "tidegate-watcher")
    tidegate.wait_until_healthy()

    apply("crds", file)
    api.wait_for_all("Widget", namespace, lambda found: True)
    for parts in range(3):
        api.create(widget(f"w{parts}", namespace, parts))
    assert apply("rbac", file, "-n", namespace, "--account", "widgets").isdisjoint(built_in_roles)
    pod = start("worker", "widgets", file)
    for parts in range(3):
        found = api.wait_for(
            "Widget", f"w{parts}", namespace, lambda each: each.get("status") and each["metadata"].get("labels")
        )
        assert (found["status"]["doubledCount"], found["metadata"]["labels"]) == (2 * parts, {"parts": str(parts)})
    api.wait_for_all("v1/Event", namespace, lambda events: any(event["reason"] == "Counted" for event in events))
    api.delete_all("Widget", namespace)
    api.wait_for_all("Widget", namespace, lambda found: not found)
    api.wait_for_all("ConfigMap", namespace, lambda found: not found)

    api.create(network_gateway("edge", namespace))
    api.create(network_rule("web", namespace))
    api.wait_for("NetworkRule", "web", namespace, is_accepted)
    assert "reconcile failed" not in pod.log()

    pod.stop()
    for worker in ("typed", "untyped"):
        retire(tidegate, worker)
    tidegate["watcher-2"].stop()
    tidegate["watcher"].start()
    api.delete("CustomResourceDefinition", "widgets.example.com")


def test_a_retired_worker_is_forgotten_and_may_come_back(tidegate, join, api, namespace):
    api.create(network_rule("web", namespace))
    pod = join(EXAMPLES / "rule_index.py")
    api.wait_for("ConfigMap", "rule-index", namespace, bool)
    refused = tidegate.run("retire", "rule-index")
    assert (refused.returncode, "stop it first" in refused.stderr) == (2, True)
    assert "rule-index" in tidegate.run("retire", "rule-indx").stderr

    pod.stop()
    eventually(lambda: any("rule-index" in problem for problem in tidegate.status()["problems"]))
    retire(tidegate, "rule-index")
    assert "rule-index" not in {worker["name"] for worker in tidegate.wait_until_healthy()["workers"]}

    api.delete("ConfigMap", "rule-index", namespace)
    join(EXAMPLES / "rule_index.py")
    api.wait_for("ConfigMap", "rule-index", namespace, bool)


def test_followers_write_delete_and_set_timers_and_can_be_retired(tidegate, join, api, namespace):
    def wait_for_tally(count):
        api.wait_for("ConfigMap", "tally", namespace, lambda tally: tally["data"] == {"n": str(count)})

    api.create(config_map("no-rule", namespace))
    pod = join(WORKERS / "tally.py")
    for number in range(5):
        api.create(network_rule(f"rule-{number}", namespace))
    wait_for_tally(5)
    api.patch("ConfigMap", "tally", namespace, {"data": {"n": "edited"}})
    wait_for_tally(5)
    api.delete_all("NetworkRule", namespace)
    api.wait_until_gone("ConfigMap", "tally", namespace)

    eventually(lambda: "both timers came due" in pod.log())
    assert f"saw rule {namespace}/rule-4" in pod.log()
    assert "a follower stopped" not in pod.log()
    pod.stop()
    retire(tidegate, "tally")
    assert "no worker named tally" in tidegate.run("retire", "tally").stderr
