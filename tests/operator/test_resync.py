import sys
from collections import Counter
from pathlib import Path

from tests.operator.installation import NAMESPACE, NODE_SELECTOR, node
from tests.support.waiting import eventually
from tidegate.workers.catalogue import BUILT_IN


def test_a_settled_installation_writes_nothing_and_the_resync_repairs_what_no_event_showed(installation, api, tidegate):
    tidegate.program = (sys.executable, Path(__file__).with_name("deaf_router.py"))
    tidegate.configure(resync="1s")
    installation.start()
    api.create(node("a"))
    installation.install(
        crdManagement="Reconcile",
        namespace={"annotations": {NODE_SELECTOR: ""}},
        nodeAgent={"resources": {"requests": {"cpu": "0.5"}}},
    )
    api.wait_for("NetworkGateway", "a", NAMESPACE, lambda found: found.get("status"))
    installation.wait_until("Progressing", "True", "nodes are not ready")
    installation.settle()

    with installation.streams.work() as items:
        installation.writes.reset()

        def every_part_has_finished_three_resyncs():
            runs = Counter(item["worker"] for item in (*items(""), *items(NAMESPACE)))
            return all(runs[worker.name] > 3 for worker in BUILT_IN["operator"])

        eventually(every_part_has_finished_three_resyncs)
    assert installation.writes.since_reset() == []
    assert installation.repairs() == []

    def is_restored_by_a_resync():
        api.patch("Namespace", NAMESPACE, None, {"metadata": {"annotations": {NODE_SELECTOR: None}}})
        api.wait_for(
            "Namespace", NAMESPACE, None, lambda found: found["metadata"]["annotations"].get(NODE_SELECTOR) == ""
        )
        installation.settle()
        decisions = (each for each in installation.decisions() if each["worker"] == "operator-namespace")
        repairing = [each for each in decisions if NODE_SELECTOR in str(each.get("writes"))]
        return repairing[-1]["cause"]["trigger"] == "resync"

    # An edit during a reconcile is caught by comparing its reads instead, so it may take another edit.
    eventually(is_restored_by_a_resync)
