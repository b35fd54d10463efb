"""Two versions of a worker are alive at once, as in a rolling upgrade."""

import pytest

from tests.pipeline.support.notes import note
from tests.support.objects import network_rule
from tests.support.waiting import eventually

WORKER = """
import tidegate
from tidegate.schemas.resources import NetworkRuleIntent

@tidegate.worker(NetworkRuleIntent)
def stamp(rule, ctx):
    ctx.annotate("example.com/saw", "{version}")
"""


@pytest.fixture
def all_say(api, namespace):
    return lambda text: api.wait_for_all("NetworkRule", namespace, lambda rules: set(map(note, rules)) == {text})


@pytest.fixture
def pods(tidegate, api, namespace, tmp_path, all_say):
    """An old pod, and a new one that has taken over from it."""
    for number in range(20):
        api.create(network_rule(f"web-{number}", namespace))
    tidegate.start("watcher")
    tidegate.start("router")
    started = []
    for version in ("old", "new"):
        (tmp_path / f"{version}.py").write_text(WORKER.format(version=version))
        started.append(tidegate.start("worker", tmp_path / f"{version}.py"))
        all_say(version)
    # Until the last writes are in the log and decided, an upset would have them made again.
    eventually(lambda: "standing by" in started[0].log())
    tidegate.wait_until_idle()
    return started


def wait_for_heartbeats(heard, pod, count):
    def beats():
        return sum(f'"pid":{pod.pid},'.encode() in message.data for message in heard())

    before = beats()
    eventually(lambda: beats() >= before + count)


@pytest.mark.parametrize("upset", ["stall", "restart of NATS", "wipe of NATS"])
def test_the_old_version_does_not_take_the_work_back_after_a(
    api, nats, streams, namespace, pods, all_say, writes, upset
):
    old, new = pods
    writes.reset()
    if upset == "stall":
        with streams.tap("$KV.TIDEGATE_LEASES.member.worker.*") as heard:
            old.freeze()
            wait_for_heartbeats(heard, new, 5)
            old.thaw()
            wait_for_heartbeats(heard, old, 2)
    else:
        # The old pod is the first to be back.
        new.freeze()
        sessions = old.log().count('"event": "active"')
        nats.restart(empty_disk=upset == "wipe of NATS")
        eventually(lambda: old.log().count('"event": "active"') > sessions)
        new.thaw()
    api.create(network_rule("later", namespace))
    all_say("new")
    assert {write.name for write in writes.since_reset()} == {"later"}


def test_the_old_version_takes_the_work_back_when_the_new_one_is_gone(pods, all_say):
    _, new = pods
    new.kill()
    assert all_say("old")
