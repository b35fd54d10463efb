"""History leaves the log after the window; current state never does."""

import pytest

from tests.pipeline.support.reports import GATEWAYS, RULES, wait_until_idle
from tests.support.objects import is_accepted, network_rule
from tests.support.waiting import eventually


@pytest.fixture(autouse=True)
def begun(tidegate, scene):
    tidegate.configure(window="2s", grace="1s")
    tidegate.start_pipeline()
    scene.begin()


def test_only_each_live_objects_last_version_and_decision_outlast_the_window(api, streams, scene):
    scene.change()
    scene.wait_until_converged()
    # The horizon stops short of a stream's very last message, so let that be about something else.
    scene.move_gateway(scene.gaining, scene.losing)

    def is_compacted():
        assert streams.events(RULES, scene.steady, "holder") == []
        assert streams.events(GATEWAYS, scene.gaining, "edge") == []
        assert streams.decisions(scene.steady, "holder") == []
        for rule in api.list("NetworkRule", scene.steady):
            name, version = rule["metadata"]["name"], rule["metadata"]["resourceVersion"]
            assert [event["resourceVersion"] for event in streams.events(RULES, scene.steady, name)] == [version]
            assert len(streams.decisions(scene.steady, name)) == 1
        assert len(streams.events(GATEWAYS, scene.steady, "edge")) == 1
        return True

    eventually(is_compacted, interval=0.5)


def test_a_new_worker_and_router_see_everything_in_a_compacted_log(tidegate, api, streams, scene, writes):
    scene.change()
    scene.wait_until_converged()
    eventually(lambda: not streams.events(GATEWAYS, scene.losing, "edge"), interval=0.5)

    writes.reset()
    tidegate["worker"].restart()
    tidegate["router"].restart()
    api.create(network_rule("later", scene.steady))
    api.wait_for("NetworkRule", "later", scene.steady, is_accepted)
    wait_until_idle(tidegate)
    assert {write.name for write in writes.since_reset()} == {"later"}
    scene.move_gateway(scene.gaining, scene.losing)


@pytest.mark.parametrize("role", ["router", "worker"])
def test_a_reader_left_behind_the_horizon_still_learns_of_a_deletion(tidegate, nats, streams, scene, role):
    tidegate[role].freeze()
    nats.restart()  # or the changes would be waiting for it in its socket
    scene.change()
    eventually(lambda: streams.events(GATEWAYS, scene.gaining, "edge"), interval=0.5)
    eventually(lambda: not streams.events(GATEWAYS, scene.losing, "edge"), interval=0.5)
    tidegate[role].thaw()
    scene.wait_until_converged()
