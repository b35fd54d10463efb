"""What `tidegate status` says of a healthy installation."""

import json

from tests.pipeline.support.reports import GATEWAYS, RULES, stuck, wait_until_idle
from tests.support.objects import is_accepted, network_gateway, network_rule
from tests.support.waiting import eventually


def test_status_lists_the_roles_the_kinds_and_the_workers(tidegate):
    wait_until_idle(tidegate)
    result = tidegate.run("status", "-o", "json")
    report = json.loads(result.stdout)
    assert (result.returncode, report["healthy"], report["problems"]) == (0, True, [])
    assert {(role["role"], role["pid"], role["active"]) for role in report["roles"]} == {
        (process.name, process.pid, True) for process in tidegate.processes
    }
    assert {(GATEWAYS, "synced"), (RULES, "synced")} <= {(kind["kind"], kind["state"]) for kind in report["kinds"]}
    rules = next(worker for worker in report["workers"] if worker["name"] == "rules")
    assert (rules["pods"], rules["failing"]) == (1, [])


def test_status_shows_a_parked_rule_and_its_reason_until_it_wakes(tidegate, api, namespace):
    key = f"{namespace}/web"
    api.create(network_rule("web", namespace))
    parked = eventually(lambda: stuck(tidegate, "rules", "parked").get(key))
    assert parked["reason"] == "NoGatewayNodes"
    assert parked["message"]

    for_people = tidegate.run("status")
    assert for_people.returncode == 0
    for word in ("watcher", "router", "rules", "NetworkRule", "synced", key, "NoGatewayNodes"):
        assert word in for_people.stdout

    api.create(network_gateway("edge", namespace))
    api.wait_for("NetworkRule", "web", namespace, is_accepted)
    eventually(lambda: stuck(tidegate, "rules", "parked")[key]["reason"] == "NoReadyNodes")
