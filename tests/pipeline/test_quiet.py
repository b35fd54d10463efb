"""A settled system writes nothing."""

from collections import Counter

from tests.pipeline.support.reports import wait_until_idle
from tests.pipeline.support.streams import DECISIONS
from tests.support.waiting import eventually


def wait_for_resyncs(streams, scene, rounds):
    with streams.work() as items:

        def all_were_resynced():
            for namespace in (scene.losing, scene.gaining, scene.steady):
                counts = Counter(item["name"] for item in items(namespace) if item["cause"]["trigger"] == "resync")
                assert min(counts.values(), default=0) >= rounds
            return True

        eventually(all_were_resynced)


def test_resyncs_and_relists_write_nothing_and_leave_no_history(tidegate, streams, scene, writes):
    tidegate.configure(resync="1s", relist="1s")
    tidegate.start_pipeline()
    scene.begin()
    assert writes.since_reset(resource="networkrules")
    wait_for_resyncs(streams, scene, 2)

    def history():
        return len(streams.stored(DECISIONS)), streams.events("NetworkRule.tidegate.dev", scene.steady, "holder")

    writes.reset()
    before = history()
    wait_for_resyncs(streams, scene, 3)
    assert writes.since_reset() == []
    assert history() == before


def test_restarting_everything_on_an_empty_log_writes_nothing(tidegate, nats, streams, scene, writes):
    tidegate.start_pipeline()
    scene.begin()
    wait_until_idle(tidegate)
    writes.reset()

    for process in tidegate.processes:
        process.kill()
    nats.restart(empty_disk=True)
    for process in tidegate.processes:
        process.start()
    tidegate.wait_until_healthy()
    for namespace, name in [(scene.losing, "web"), (scene.steady, "holder"), (scene.steady, "loser")]:
        eventually(lambda namespace=namespace, name=name: streams.decisions(namespace, name))
    wait_until_idle(tidegate)
    assert writes.since_reset() == []
