"""Roles start in any order, and wait for whatever is not there yet."""

import itertools

import pytest

from tests.pipeline.support import WORKERS
from tests.pipeline.support.notes import wait_for_note
from tests.pipeline.support.reports import RULES, wait_for_kind, wait_for_problem
from tests.support.objects import is_accepted, network_gateway, network_rule
from tests.support.waiting import eventually
from tidegate.sandbox.roles import PIPELINE
from tidegate.sandbox.stack import tidegate_crds


@pytest.mark.parametrize("order", list(itertools.permutations(PIPELINE)), ids="-".join)
def test_roles_start_in_any_order(tidegate, api, namespace, order):
    api.create(network_rule("web", namespace))
    api.create(network_gateway("edge", namespace))
    for role in order:
        process = tidegate.start(role)
        if role == order[0] == "worker":
            eventually(lambda process=process: "no streams yet" in process.log())
        else:
            eventually(lambda pid=process.pid: pid in [each["pid"] for each in tidegate.status()["roles"]])
    api.wait_for("NetworkRule", "web", namespace, is_accepted)


@pytest.mark.private_cluster(crds=[])
def test_roles_started_before_nats_the_api_server_and_the_crds_wait_for_each(tidegate, cluster, api, nats, scene):
    nats.kill()
    cluster.apiserver.kill()
    for process in [tidegate.start(role) for role in PIPELINE]:
        eventually(lambda process=process: "nats" in process.log().lower())

    nats.start()
    assert not wait_for_kind(tidegate, RULES, "unavailable")["healthy"]
    cluster.apiserver.start()
    assert not wait_for_kind(tidegate, RULES, "missing")["healthy"]
    api.install_crds(tidegate_crds())
    scene.begin()
    tidegate.wait_until_healthy()


def test_run_holds_every_role_in_one_process(tidegate, scene):
    process = tidegate.start("run")
    roles = tidegate.wait_until_healthy()["roles"]
    assert {(role["role"], role["pid"]) for role in roles} == {(role, process.pid) for role in PIPELINE}
    scene.begin()
    scene.change()
    scene.wait_until_converged()


def test_a_worker_that_arrives_later_has_its_kinds_watched(tidegate, api, namespace):
    tidegate.start_pipeline()
    metadata = {"name": "reader", "namespace": namespace, "labels": {"mirror": ""}}
    api.create({"apiVersion": "rbac.authorization.k8s.io/v1", "kind": "Role", "metadata": metadata})
    tidegate.start("worker", WORKERS / "mirror.py")
    wait_for_note(api, "Role", "reader", namespace, "reader")


def test_each_role_ends_cleanly_on_sigterm_and_status_misses_it(tidegate):
    tidegate.start_pipeline()
    for role in ("worker", "router", "watcher"):
        tidegate[role].stop()
        assert tidegate[role].wait() == 0
        assert "Traceback" not in tidegate[role].log()
        wait_for_problem(tidegate, role)
        assert tidegate.run("status").returncode == 1
