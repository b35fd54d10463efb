"""What a reconciler can ask for, against a real API server."""

import base64
import json
from pathlib import Path

import pytest

from tests.support.objects import config_map
from tests.support.waiting import eventually

WORKER = Path(__file__).with_name("owner_worker.py")


def service(name, *ports, **metadata):
    spec = {"clusterIP": "None", "ports": [{"name": f"p{port}", "port": port} for port in ports or [80]]}
    return {"apiVersion": "v1", "kind": "Service", "metadata": {"name": name, **metadata}, "spec": spec}


def account(name, **metadata):
    return {"apiVersion": "v1", "kind": "ServiceAccount", "metadata": {"name": name, **metadata}}


@pytest.fixture
def plan(tidegate, api, namespace):
    tidegate.configure(resync=0)
    tidegate.start_pipeline(WORKER)
    return lambda **plan: api.apply(config_map("boss", namespace, {"plan": json.dumps(plan)}))


def failure(tidegate):
    return eventually(lambda: tidegate.status()["workers"][0]["failing"])[0]


def wait_until_woken(tidegate):
    """The key is handed out, rather than queued, if the router has yet to miss a pod that was stopped."""
    eventually(lambda: any(worker["backlog"] or worker["working"] for worker in tidegate.status()["workers"]))


def marked(api, namespace, mark):
    """Proves that a reconcile of the plan with this mark has run."""
    api.wait_for("ConfigMap", "boss", namespace, lambda boss: mark in boss["metadata"].get("annotations", {}).values())


def test_a_child_is_created_restored_narrowed_and_pruned(plan, api, namespace):
    boss = plan(children=[service("a", 80, 81, labels={"tier": "web"}), service("b")])
    child = api.wait_for("Service", "a", namespace, bool)
    assert child["metadata"]["labels"]["owner.tidegate.dev/owner"] == boss["metadata"]["uid"]
    assert child["metadata"]["ownerReferences"][0]["uid"] == boss["metadata"]["uid"]

    api.patch("Service", "a", namespace, {"metadata": {"labels": {"tier": "wrong", "theirs": "kept"}}})
    child = api.wait_for("Service", "a", namespace, lambda child: child["metadata"]["labels"]["tier"] == "web")
    assert child["metadata"]["labels"]["theirs"] == "kept"

    old = api.wait_for("Service", "b", namespace, bool)["metadata"]["uid"]
    api.delete("Service", "b", namespace)
    api.wait_for("Service", "b", namespace, lambda child: child["metadata"]["uid"] != old)

    plan(children=[service("a", 80)])
    api.wait_until_gone("Service", "b", namespace)
    child = api.wait_for("Service", "a", namespace, lambda child: "tier" not in child["metadata"]["labels"])
    assert [port["port"] for port in child["spec"]["ports"]] == [80]


def test_children_with_server_defaults_cost_no_write_once_settled(plan, tidegate, api, namespace, writes):
    secret = {"apiVersion": "v1", "kind": "Secret", "metadata": {"name": "s"}, "stringData": {"k": "v"}}
    plan(children=[service("a"), secret])
    api.wait_for("Service", "a", namespace, bool)
    api.wait_for("Secret", "s", namespace, bool)
    for mark in ("one", "two"):
        plan(children=[service("a"), secret], mark=mark)
        marked(api, namespace, mark)
    tidegate.wait_until_idle()
    assert [write.resource for write in writes.since_reset(namespace=namespace, code=201, verb="patch")] in (
        ["services", "secrets"],
        ["secrets", "services"],
    )
    assert [write for write in writes.since_reset(code=200) if write.resource != "configmaps"] == []


def test_children_in_another_namespace_go_with_an_owner_deleted_while_all_was_down(
    plan, tidegate, api, namespace, new_namespace, nats
):
    far = new_namespace()
    plan(children=[service("a", namespace=far)])
    assert "ownerReferences" not in api.wait_for("Service", "a", far, bool)["metadata"]
    nats.kill()
    api.delete("ConfigMap", "boss", namespace)
    nats.restart(empty_disk=True)
    api.wait_until_gone("Service", "a", far)


def test_children_orphaned_on_purpose_stay(plan, tidegate, api, namespace, new_namespace):
    plan(children=[service("a")])
    api.wait_for("Service", "a", namespace, bool)
    api.request("DELETE", api.path("ConfigMap", "boss", namespace), {"propagationPolicy": "Orphan"})
    api.wait_until_gone("ConfigMap", "boss", namespace)
    eventually(lambda: tidegate.wait_until_idle()["workers"][0]["keys"] == len(api.list("ConfigMap")))
    assert "ownerReferences" not in api.get("Service", "a", namespace)["metadata"]


def test_a_strangers_object_is_never_taken_over_even_before_the_view_shows_it(plan, tidegate, api, namespace):
    tidegate.wait_until_idle()
    tidegate["worker"].stop()
    plan(children=[service("a")])
    wait_until_woken(tidegate)
    tidegate["watcher"].freeze()
    theirs = api.create(service("a", 99, namespace=namespace))
    tidegate.start("worker", WORKER)
    assert failure(tidegate)["reason"] == "WriteConflict"

    tidegate["watcher"].thaw()
    eventually(lambda: "is not this object's child" in failure(tidegate)["message"])
    assert api.get("Service", "a", namespace) == theirs


def test_a_failed_reconcile_prunes_nothing_and_shows_as_an_event(plan, tidegate, api, namespace):
    plan(children=[service("a")])
    api.wait_for("Service", "a", namespace, bool)
    plan(fail=True)
    eventually(lambda: failure(tidegate)["attempt"] >= 2)
    assert api.find("Service", "a", namespace)
    assert [event["message"] for event in api.list("v1/Event", namespace)] == ["RuntimeError: as planned"]


def test_a_child_that_the_api_server_refuses_does_not_stop_its_siblings(plan, tidegate, api, namespace):
    plan(children=[service("bad", 99999), service("good")])
    api.wait_for("Service", "good", namespace, bool)
    assert "between 1 and 65535" in failure(tidegate)["message"]


def test_a_finalizer_is_not_released_on_an_absence_that_only_a_lagging_view_shows(plan, tidegate, api, namespace):
    quota = {"apiVersion": "v1", "kind": "LimitRange", "metadata": {"name": "q", "namespace": namespace}}
    plan(hold=True)
    api.wait_for("ConfigMap", "boss", namespace, lambda boss: boss["metadata"].get("finalizers"))
    tidegate.wait_until_idle()

    # The log gets the deletion, and then stands still while the object that should block it appears.
    tidegate["worker"].stop()
    api.delete("ConfigMap", "boss", namespace)
    wait_until_woken(tidegate)
    tidegate["watcher"].freeze()
    api.create(quota)
    tidegate.start("worker", WORKER)
    assert "until the view shows LimitRange" in failure(tidegate)["message"]

    tidegate["watcher"].thaw()
    eventually(lambda: not tidegate.wait_until_idle()["workers"][0]["failing"])
    assert api.find("ConfigMap", "boss", namespace)
    api.delete("LimitRange", "q", namespace)
    api.wait_until_gone("ConfigMap", "boss", namespace)


def test_objects_that_it_does_not_own_are_changed_but_never_pruned(plan, tidegate, api, namespace):
    api.create(account("taken", namespace=namespace, labels={"by": "them"}))
    api.create(account("doomed", namespace=namespace))
    claims = [account("taken", labels={"by": "us"}), account("free", labels={"by": "us"})]
    plan(
        apply=[account("shared", annotations={"empty": ""})],
        claim=claims,
        finalizers={"taken": True},
        delete=["doomed"],
    )
    api.wait_until_gone("ServiceAccount", "doomed", namespace)
    taken = api.get("ServiceAccount", "taken", namespace)["metadata"]
    assert (taken["labels"], taken["finalizers"]) == ({"by": "them"}, ["example.com/used"])

    api.patch("ServiceAccount", "shared", namespace, {"metadata": {"annotations": {"empty": None}}})
    api.wait_for("ServiceAccount", "shared", namespace, lambda found: "empty" in found["metadata"]["annotations"])

    plan(finalizers={"taken": False})
    api.wait_for("ServiceAccount", "taken", namespace, lambda found: "finalizers" not in found["metadata"])
    assert {"shared", "free", "taken"} <= {found["metadata"]["name"] for found in api.list("ServiceAccount", namespace)}


def test_a_requeue_recurs_and_outlives_the_router(plan, tidegate, tmp_path):
    marks = tmp_path / "marks"
    marks.touch()
    plan(requeue=str(marks))
    eventually(lambda: marks.stat().st_size > 3)
    tidegate["router"].kill()
    before = marks.stat().st_size
    tidegate.start("router")
    eventually(lambda: marks.stat().st_size > before + 3)


def test_a_reconcile_that_hangs_times_out(plan, tidegate):
    plan(hang=True)
    assert failure(tidegate)["reason"] == "TimedOut"


def test_a_secret_value_in_an_exception_is_redacted(plan, tidegate, api, namespace):
    value = "sentinel-ü-4242"
    data = {"key": base64.b64encode(value.encode()).decode()}
    api.create({"apiVersion": "v1", "kind": "Secret", "metadata": {"name": "s", "namespace": namespace}, "data": data})
    plan(leak="s")
    assert failure(tidegate)["message"] == "ValueError: {'key': b'[secret]'}"
    assert "sentinel" not in tidegate["worker"].log() + json.dumps(api.list("v1/Event", namespace))


def test_a_new_version_takes_the_work_and_the_old_one_gets_it_back_when_that_is_gone(
    monkeypatch, plan, tidegate, api, namespace, tmp_path
):
    # Two versions make the log, so neither replays all of it.
    monkeypatch.setattr("tests.support.replaying._worker_files", lambda roles: [])
    plan(mark="one")
    marked(api, namespace, "one")
    newer = tmp_path / "newer.py"
    newer.write_text(WORKER.read_text().replace('plan["mark"])', 'plan["mark"].upper())'))
    tidegate.start("worker", newer)
    marked(api, namespace, "ONE")
    eventually(lambda: "standing by" in tidegate["worker"].log())
    tidegate["worker-2"].kill()
    marked(api, namespace, "one")


def test_two_keys_keep_their_own_fields_on_one_object(plan, tidegate, api, namespace, writes):
    plan(apply=[account("shared", labels={"first": "1"})])
    api.create(
        config_map("other", namespace, {"plan": json.dumps({"apply": [account("shared", labels={"second": "2"})]})})
    )
    api.wait_for("ServiceAccount", "shared", namespace, lambda found: len(found["metadata"]["labels"]) == 2)
    tidegate.wait_until_idle()
    assert len([write for write in writes.since_reset(resource="serviceaccounts") if write.code != 409]) == 2
