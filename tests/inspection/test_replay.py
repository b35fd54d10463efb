import json
import re
import socket

import pytest

from tests.inspection.history import WORKERS, changed_workers, decisions


def test_unchanged_code_makes_the_same_decisions_and_what_was_not_replayed_is_named(command):
    told = command("replay")
    assert re.search(r"Not replayed, because the code of worker sizer was not given; add --worker: #\d+ sizer", told)
    assert re.search(r"\n[1-9]\d* the same, 0 different, [1-9]\d* not replayed\n$", told)


def test_a_planted_bug_names_exactly_the_decisions_that_it_changes(command, export, tmp_path):
    buggy = changed_workers(tmp_path, "size > 10", "size >= 10")
    expected = [line["sequence"] for line in decisions(export, "sizer", "size-10")]
    found = json.loads(command("replay", "--file", export, "-w", buggy, "-o", "json", status=1))["differences"]
    assert sorted(difference["decision"] for difference in found) == expected != []

    told = command("replay", "-w", buggy, "--decision", str(expected[0]), status=1)
    assert """patch ConfigMap a/size-10: metadata.annotations['example.com/class']: "small" → "large"\n""" in told
    assert told.endswith("0 the same, 1 different, 0 not replayed\n")


def test_an_undeclared_kind_names_the_declaration_to_add(command, export, tmp_path):
    reads_more = changed_workers(tmp_path, "size = int(", "ctx.list(tidegate.WorkerState); size = int(")
    assert "reads=[" in command("replay", "cm/size-9", "--file", export, "-w", reads_more, status=1)


def test_a_replay_repeats_no_call_and_writes_nowhere(command, installation, export, tmp_path):
    api, calls = installation.cluster.api, installation.directory / "calls"
    otherwise = changed_workers(tmp_path, 'answer", answer', 'answer", "other"')

    def traces():
        log = command("events", "cm/recorded") + command("why", "cm/recorded")
        return calls.read_text(), api.get("ConfigMap", "recorded", "a"), log

    before = traces()
    result = json.loads(command("replay", "-w", otherwise, "-o", "json", status=1))
    assert traces() == before
    assert {difference["key"] for difference in result["differences"]} == {"a/recorded"}
    skipped = result["tally"]["skipped"]["the result of its call to ask was not recorded"]
    assert skipped["named"] == [
        f"#{line['sequence']} caller a/unrecorded" for line in decisions(export, "caller", "unrecorded")
    ]


@pytest.mark.parametrize(
    ("key", "old", "new"),
    [
        ("size-9", "size = int(", "__import__('socket').create_connection(ADDRESS); size = int("),
        ("recorded", "asyncio.sleep(0.01)", "asyncio.open_connection(*ADDRESS)"),
        ("recorded", "asyncio.sleep(0.01)", "asyncio.to_thread(__import__('socket').create_connection, ADDRESS)"),
    ],
    ids=["blocking", "async", "in a thread"],
)
def test_a_reconciler_that_goes_round_ctx_reaches_nothing(command, export, tmp_path, key, old, new):
    with socket.create_server(("127.0.0.1", 0)) as listener:
        file = changed_workers(tmp_path, old, new.replace("ADDRESS", str(listener.getsockname())))
        told = command("replay", f"cm/{key}", "--file", export, "-w", file)
        assert "Not replayed, because it reaches outside without ctx.call" in told
        listener.setblocking(False)
        with pytest.raises(BlockingIOError):
            listener.accept()


@pytest.mark.parametrize(("worker", "name"), [("sizer", "size-9"), ("caller", "recorded")])
def test_pdb_stops_in_the_reconciler(debug, export, worker, name):
    number = str(decisions(export, worker, name)[0]["sequence"])
    told = debug("replay", "-w", WORKERS, "--decision", number, "--pdb", typed="p config.name\ncontinue\n").stdout
    assert re.search(rf"sample_workers.py\(\d+\){worker}\(\)\n-> if ", told)
    assert f"'{name}'" in told
    assert told.endswith("1 the same, 0 different, 0 not replayed\n")


def test_a_breakpoint_stops_for_the_chosen_key_and_quitting_is_no_difference(debug, export, tmp_path):
    file = changed_workers(tmp_path, '    if "size" in', '    breakpoint()\n    if "size" in')
    arguments = ["replay", "cm/size-11", "--file", export, "-w", file]
    assert "{'size': '11'}" in debug(*arguments, typed="p config.data\n" + "continue\n" * 10).stdout
    ended = debug(*arguments, typed="quit\ny\n")
    assert (ended.returncode, ended.stderr) == (2, "tidegate: the replay was ended in the debugger\n")


def test_a_new_worker_shows_what_it_would_have_written_and_no_bookkeeping(command, export, tmp_path):
    file = tmp_path / "new.py"
    file.write_text(
        "import tidegate\n"
        "from tidegate.schemas.kubernetes import ConfigMap\n"
        "from tidegate.schemas.resources import NetworkRule\n"
        "@tidegate.worker(NetworkRule, owns=[ConfigMap])\n"
        "def primaries(rule, ctx):\n"
        "    print('a worker may print')\n"
        "    ctx.child(ConfigMap(tidegate.Metadata(rule.name), {'node': str(rule.status.primary_node)}))\n"
    )
    result = json.loads(command("replay", "-n", "a", "--file", export, "-w", file, "-o", "json", status=1))
    found = [change for difference in result["differences"] for change in difference["changes"]]
    assert {change["path"] for change in found} == {"apply ConfigMap a/web: data.node"}
    assert found[-1]["new"] == "edge"


def test_a_replay_of_nothing_does_not_pass(command):
    assert "no decision #999999" in command("replay", "--decision", "999999", fails=True)
    assert "no decision that matches" in command("replay", "-n", "nowhere", fails=True)
    assert "nothing could be replayed" in command("replay", "cm/size-9", fails=True)
