"""The API server restarts, goes silent, forgets its history, or stops serving a kind."""

from contextlib import closing

import pytest

from tests.pipeline.support import WORKERS
from tests.pipeline.support.accounts import environment_of
from tests.pipeline.support.notes import note, wait_for_note
from tests.pipeline.support.reports import GATEWAYS, RULES, stuck, wait_for_kind, wait_for_problem
from tests.support.objects import is_accepted, is_parked, network_gateway, network_rule
from tests.support.waiting import eventually
from tidegate.sandbox.stack import tidegate_crds
from tidegate.schemas.crds import crd
from tidegate.schemas.kinds import Kind, Resource


class Meter(Resource, frozen=True):
    KIND = Kind("meters.example.com/v1", "Meter", "meters")


@pytest.fixture
def link(cluster, proxy):
    return proxy(cluster.apiserver.port)


def start_with_proxied(proxied, tidegate, cluster, link):
    environment = environment_of(cluster, "proxied", url=f"https://{link.address}")
    for role in ("watcher", "router", "worker"):
        tidegate.start(role, env=environment if role == proxied else None)
    tidegate.wait_until_healthy()


@pytest.mark.private_cluster
def test_everything_converges_after_the_api_server_restarts(tidegate, cluster, scene):
    tidegate.start_pipeline()
    scene.begin()
    cluster.apiserver.kill()
    assert not wait_for_kind(tidegate, RULES, "unavailable")["healthy"]
    cluster.apiserver.start()
    scene.change()
    scene.wait_until_converged()
    tidegate.wait_until_healthy()


@pytest.mark.private_cluster
def test_after_a_410_the_watcher_finds_what_changed_and_what_was_deleted(tidegate, cluster, api, scene, link):
    start_with_proxied("watcher", tidegate, cluster, link)
    scene.begin()
    link.stall()
    path = api.path("NetworkRule")
    version = api.request("GET", path)["metadata"]["resourceVersion"]
    scene.change()

    # A restarted server has no history from before its start.
    cluster.apiserver.restart()
    api.list("NetworkRule")
    with closing(api.stream(f"{path}?watch=true&resourceVersion={version}", 30)) as events:
        assert next(events)["object"]["code"] == 410
    link.disconnect()
    link.resume()
    scene.wait_until_converged()


def test_a_watch_that_goes_silent_is_reopened(tidegate, cluster, scene, link):
    tidegate.configure(watch_timeout="2s")
    start_with_proxied("watcher", tidegate, cluster, link)
    scene.begin()
    link.stall_open_connections()
    scene.change()
    scene.wait_until_converged()


def test_a_write_that_is_cut_off_is_made_again(tidegate, cluster, api, namespace, link):
    start_with_proxied("worker", tidegate, cluster, link)
    link.stall()
    link.disconnect()
    connections = link.accepted
    api.create(network_rule("web", namespace))
    eventually(lambda: link.accepted > connections)
    link.disconnect()
    link.resume()
    api.wait_for("NetworkRule", "web", namespace, is_parked)


@pytest.mark.private_cluster
def test_a_crd_deleted_under_an_open_watch_goes_missing_and_then_synced(tidegate, api, namespace):
    tidegate.start_pipeline()
    api.create(network_rule("web", namespace))
    api.wait_for("NetworkRule", "web", namespace, is_parked)

    api.delete("CustomResourceDefinition", "networkgateways.tidegate.dev")
    assert not wait_for_kind(tidegate, GATEWAYS, "missing")["healthy"]
    api.create(network_rule("later", namespace))
    parked = eventually(lambda: stuck(tidegate, "rules", "parked").get(f"{namespace}/later"))
    assert parked["reason"] == "KindNotSynced"
    assert "NetworkGateway" in parked["message"]

    api.install_crds(tidegate_crds())
    wait_for_kind(tidegate, GATEWAYS, "synced")
    api.wait_for("NetworkRule", "later", namespace, is_parked)
    api.create(network_gateway("edge", namespace))
    api.wait_for_all("NetworkRule", namespace, lambda rules: all(map(is_accepted, rules)))


@pytest.mark.private_cluster
def test_an_aggregated_api_that_answers_503_is_reported_and_never_read_as_empty(tidegate, api, namespace):
    # With no such Service, the API server answers 503 by itself and dials nothing.
    spec = {"group": Meter.KIND.group, "version": "v1", "groupPriorityMinimum": 100, "versionPriority": 100}
    spec["service"] = {"namespace": namespace, "name": "absent"}
    metadata = {"name": f"v1.{Meter.KIND.group}"}
    api.create({"apiVersion": "apiregistration.k8s.io/v1", "kind": "APIService", "metadata": metadata, "spec": spec})
    api.create(network_gateway("edge", namespace))
    tidegate.configure(all_kinds="true")
    tidegate.start("watcher")
    tidegate.start("router")
    tidegate.start("worker", WORKERS / "metered.py")

    for kind in (RULES, "ConfigMap", "Deployment.apps"):
        wait_for_kind(tidegate, kind, "synced")
    wait_for_kind(tidegate, Meter.KIND.id, "unavailable")
    wait_for_problem(tidegate, Meter.KIND.group)
    assert (
        eventually(lambda: stuck(tidegate, "metered", "parked").get(f"{namespace}/edge"))["reason"] == "KindNotSynced"
    )
    assert note(api.get("NetworkGateway", "edge", namespace)) is None

    api.delete("APIService", metadata["name"])
    api.install_crds([crd(Meter)])
    wait_for_note(api, "NetworkGateway", "edge", namespace, "0")
