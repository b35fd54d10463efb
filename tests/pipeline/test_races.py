"""Changes that land between a reconcile's read and its decision."""

import pytest

from tests.pipeline.support import WORKERS
from tests.pipeline.support.notes import note, wait_for_note
from tests.pipeline.support.reports import wait_until_idle
from tests.support.objects import network_gateway, network_rule
from tests.support.waiting import eventually


@pytest.fixture
def gate(tidegate, api, namespace, tmp_path):
    """The closed gate of the settled rule `slow`. Its neighbour `fast` shows how far the pipeline has come."""
    tidegate.environment["GATE"] = str(tmp_path)
    tidegate.start_pipeline(WORKERS / "gated.py")
    for name in ("slow", "fast"):
        api.create(network_rule(name, namespace))
        wait_for_note(api, "NetworkRule", name, namespace, "nothing")
    wait_until_idle(tidegate)
    gate = tmp_path / "slow"
    gate.touch()
    return gate


def start_pod_without_gate(tidegate, gate):
    return tidegate.start("worker", WORKERS / "gated.py", env={"GATE": str(gate.parent / "nowhere")})


def test_a_gateway_created_between_a_read_and_its_decision_still_wakes_the_rule(api, namespace, gate):
    # This reconcile will write nothing, so no event of its own can come to the rescue.
    api.patch("NetworkRule", "slow", namespace, {"spec": {"port": 81}})
    eventually(gate.with_suffix(".reached").exists)
    api.create(network_gateway("edge", namespace))
    wait_for_note(api, "NetworkRule", "fast", namespace, "edge")
    gate.unlink()
    wait_for_note(api, "NetworkRule", "slow", namespace, "edge")


def test_wake_ups_during_a_reconcile_merge_into_one(api, streams, namespace, gate):
    with streams.work() as items:
        api.patch("NetworkRule", "slow", namespace, {"spec": {"port": 81}})
        eventually(gate.with_suffix(".reached").exists)
        for name in "abcde":
            api.create(network_gateway(name, namespace))
        wait_for_note(api, "NetworkRule", "fast", namespace, "a,b,c,d,e")
        assert [item["name"] for item in items(namespace)].count("slow") == 1
    gate.unlink()
    wait_for_note(api, "NetworkRule", "slow", namespace, "a,b,c,d,e")


def test_the_key_of_a_pod_that_dies_in_a_reconcile_moves_to_another(tidegate, api, namespace, gate):
    api.create(network_gateway("edge", namespace))
    eventually(gate.with_suffix(".reached").exists)
    start_pod_without_gate(tidegate, gate)
    tidegate["worker"].kill()
    wait_for_note(api, "NetworkRule", "slow", namespace, "edge")


def test_a_pod_frozen_in_a_reconcile_leaves_nothing_stale_when_it_resumes(tidegate, api, streams, namespace, gate):
    api.create(network_gateway("edge", namespace))
    eventually(gate.with_suffix(".reached").exists)
    decided = len(streams.decisions(namespace, "slow"))
    tidegate["worker"].freeze()

    # The successor finds nothing to write, so the frozen pod's resourceVersion stays good.
    api.delete("NetworkGateway", "edge", namespace)
    successor = start_pod_without_gate(tidegate, gate)
    eventually(lambda: len(streams.decisions(namespace, "slow")) > decided)
    wait_until_idle(tidegate)

    gate.unlink()
    tidegate["worker"].thaw()
    eventually(gate.with_suffix(".passed").exists)
    successor.stop()
    api.create(network_rule("later", namespace))
    wait_for_note(api, "NetworkRule", "later", namespace, "nothing")
    wait_until_idle(tidegate)
    eventually(lambda: note(api.get("NetworkRule", "slow", namespace)) == "nothing")
