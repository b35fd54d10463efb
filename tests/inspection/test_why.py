import json
import re

from tests.inspection.history import WORKERS
from tests.support.objects import config_map
from tests.support.waiting import eventually


def test_a_parked_rule_says_what_it_waits_for(command):
    now = command("why", "networkrule/web", "-n", "b").split("\n\n")[1]
    assert re.search(r"rules +parked \(NoGatewayNodes\): namespace b has no NetworkGateway", now)
    assert re.search(r"wakes on +NetworkGateway in b \(none\)", now)


def test_each_decision_shows_its_cause_reads_and_writes_alike_in_nats_and_in_a_file(command, export):
    told = command("why", "nr/web", "-n", "a", "-v")
    accepted = next(part for part in told.split("\n\n") if "woken by  NetworkGateway a/edge created" in part)
    assert "NetworkGateway in a (1)" in accepted
    assert "NetworkRule with vipAddresses=198.18.0.1 protocol=tcp port=80 (no other)" in accepted
    assert "wrote     status of NetworkRule a/web" in accepted
    assert "status.conditions[Accepted]: True GatewayNodesRegistered" in accepted
    assert told.index("NetworkGateway a/edge created") < told.index("NetworkRule a/web created")
    assert command("why", "nr/web", "-n", "a", "-v", "--file", export) == told


def test_a_failure_shows_its_error_as_text_and_its_next_retry(command):
    told = command("why", "cm/broken")
    assert re.search(r"sizer +failed \(ReconcileError\): ValueError: </td>.*\[bold\] \\x1b\[2J\\u202e", told)
    assert re.search(r"next retry +\S+Z, (in|due for) [\d.]+ s, as attempt \d", told)
    assert "\x1b" not in told


def test_a_deleted_object_is_still_explained(command):
    told = command("why", "nr/brief")
    assert told.startswith("NetworkRule b/brief has been deleted")
    assert "woken by  NetworkRule b/brief deleted" in told


def test_an_object_that_no_worker_reconciles_shows_its_last_event(command):
    told = command("why", "ngw/edge")
    assert "No worker reconciles this kind" in told
    assert "NetworkGateway a/edge created" in told


def test_a_stopped_workers_key_is_queued_rather_than_settled_until_the_worker_is_retired(
    command, installation, tmp_path
):
    api, file = installation.cluster.api, tmp_path / "guest.py"
    file.write_text(WORKERS.read_text().partition("def sizer")[0] + "def guest(config, ctx): pass\n")
    pod = installation.roles.start("worker", file)
    api.create(config_map("visited", "b"))

    def wait_of_guest():
        now = json.loads(command("why", "cm/visited", "-o", "json"))["now"]
        return next((wait for wait in now if wait["worker"] == "guest"), {})

    eventually(lambda: wait_of_guest().get("outcome") == "done")
    assert "stop it first" in command("retire", "guest", fails=True)
    pod.stop()
    api.patch("ConfigMap", "visited", "b", {"data": {"n": "1"}})
    # The pod is missed before the change has reached the log, or after.
    eventually(lambda: '"n"' in command("events", "cm/visited", "-o", "json"))
    wait = eventually(lambda: (wait := wait_of_guest())["stopped"] and wait)
    assert wait["outcome"] == "queued"

    eventually(lambda: command("retire", "guest") == "Retired guest.\n", interval=0.5)
    assert wait_of_guest() == {}
    assert '"guest"' not in "".join(line for line in command("export", "-").splitlines() if '"decision"' in line)
    assert "no worker named guest" in command("retire", "guest", fails=True)
