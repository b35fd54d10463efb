"""What has left the log is never mistaken for a difference."""

import json
import shutil

import pytest

from tests.support.objects import is_accepted, is_parked, network_gateway, network_rule
from tests.support.waiting import eventually


@pytest.fixture
def start(tidegate, api, namespace):
    def start(**settings):
        tidegate.configure(resync=0, **settings)
        tidegate.start_pipeline("rules")
        api.create(network_rule("web", namespace))
        api.wait_for("NetworkRule", "web", namespace, is_parked)
        # The decision is published after the write.
        tidegate.wait_until_idle()

    return start


def tally(tidegate, *arguments):
    result = json.loads(tidegate.run("replay", "-o", "json", *arguments).stdout)
    assert result["differences"] == []
    return result["tally"]


def test_a_compacted_log_replays_from_its_horizon_and_says_what_is_available(start, tidegate, api, namespace):
    start(window="1s", grace="1s")
    api.create(network_gateway("edge", namespace))
    api.wait_for("NetworkRule", "web", namespace, is_accepted)
    eventually(lambda: "created" not in tidegate.run("events", "nr/web", "-n", namespace).stdout)
    # So that nothing more is compacted, and the next decision stays.
    for role in ("watcher", "router"):
        tidegate[role].environment["TIDEGATE_WINDOW"] = "1h"
        tidegate[role].stop()
        tidegate[role].start()
    api.delete("NetworkGateway", "edge", namespace)
    api.wait_for("NetworkRule", "web", namespace, is_parked)
    tidegate.wait_until_idle()

    assert tidegate.run("export", "export.jsonl").returncode == 0
    for source in ([], ["--file", "export.jsonl"]):
        assert tally(tidegate, "nr/web", "-n", namespace, *source)["same"] > 0
        refused = tidegate.run("replay", "--until", "1h", *source)
        assert refused.returncode == 2
        assert "before the log's horizon; history is whole from 2" in refused.stderr
    assert "part of that range" in tidegate.run("events", "--since", "1h").stderr
    assert "NoGatewayNodes" in tidegate.run("why", "nr/web", "-n", namespace).stdout


def test_decisions_on_a_lost_tail_are_named_and_the_others_replay(start, tidegate, api, nats, namespace, tmp_path):
    start()
    nats.stop()
    [events] = nats.store.glob("**/TIDEGATE_EVENTS")
    shutil.copytree(events, tmp_path / "earlier")
    nats.start()
    api.create(network_gateway("edge", namespace))
    api.wait_for("NetworkRule", "web", namespace, is_accepted)
    eventually(lambda: "edge created" in tidegate.run("why", "nr/web", "-n", namespace).stdout)

    # The decisions survive, and some of the events that they were made on do not.
    nats.stop()
    shutil.rmtree(events)
    shutil.copytree(tmp_path / "earlier", events)
    api.delete("NetworkGateway", "edge", namespace)
    nats.start()
    api.wait_for("NetworkRule", "web", namespace, is_parked)
    tidegate.wait_until_idle()

    result = tally(tidegate, "nr/web", "-n", namespace)
    assert result["same"] >= 2
    assert result["skipped"]["NATS has lost the part of the log that it was made on"]["count"] >= 1
