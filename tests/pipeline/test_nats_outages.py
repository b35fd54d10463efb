"""NATS restarts, and loses some or all of what it had stored."""

import shutil

import pytest

from tests.pipeline.support.reports import wait_for_problem, wait_until_idle
from tests.support.objects import is_accepted, is_parked, network_rule


@pytest.fixture(autouse=True)
def settled(tidegate, scene):
    tidegate.start_pipeline()
    scene.begin()
    wait_until_idle(tidegate)


def test_an_idle_worker_pulls_again_after_nats_restarts(tidegate, nats, scene):
    nats.restart()
    tidegate.wait_until_healthy()
    scene.change()
    scene.wait_until_converged()


@pytest.mark.parametrize("empty_disk", [False, True], ids=["its-disk", "an-empty-disk"])
def test_what_changed_while_nats_was_away_converges_when_it_returns_with(tidegate, nats, scene, empty_disk):
    nats.kill()
    scene.change()
    nats.restart(empty_disk=empty_disk)
    scene.wait_until_converged()
    tidegate.wait_until_healthy()
    scene.move_gateway(scene.gaining, scene.losing)


def test_an_empty_disk_is_never_read_as_an_empty_cluster(tidegate, api, nats, scene, writes):
    writes.reset()
    nats.restart(empty_disk=True)
    api.create(network_rule("later", scene.steady))
    api.wait_for("NetworkRule", "later", scene.steady, is_accepted)
    wait_until_idle(tidegate)
    assert {write.name for write in writes.since_reset()} == {"later"}


@pytest.mark.parametrize(
    "restarted", [(), ("watcher",), ("router", "worker")], ids=lambda roles: "+".join(roles) or "none"
)
def test_a_lost_tail_is_made_good(tidegate, api, nats, scene, tmp_path, restarted):
    nats.stop()
    shutil.copytree(nats.store, tmp_path / "earlier")
    nats.start()
    scene.change()
    scene.wait_until_converged()

    nats.kill()
    for role in restarted:
        tidegate[role].restart()
    shutil.rmtree(nats.store)
    shutil.copytree(tmp_path / "earlier", nats.store)
    # These reuse the lost sequence numbers, and the restored log has the gateway in the wrong namespace.
    for number in range(20):
        api.create(network_rule(f"later-{number}", scene.losing))
        api.create(network_rule(f"later-{number}", scene.gaining))
    nats.start()

    api.wait_for_all("NetworkRule", scene.losing, lambda rules: all(map(is_parked, rules)))
    api.wait_for_all("NetworkRule", scene.gaining, lambda rules: all(map(is_accepted, rules)))
    scene.wait_until_converged()
    scene.move_gateway(scene.gaining, scene.losing)


def test_too_little_storage_is_named_and_all_converges_once_there_is_room(tidegate, nats, scene):
    room = nats.max_file_store
    nats.restart(max_file_store=1024)
    scene.change()
    assert "NATS" in wait_for_problem(tidegate, "storage")

    nats.restart(max_file_store=room)
    scene.wait_until_converged()
    tidegate.wait_until_healthy()
