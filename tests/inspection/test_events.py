import json
import subprocess
from datetime import datetime

import pytest

from tests.inspection.history import json_lines
from tests.support.objects import config_map
from tidegate.errors import TidegateError
from tidegate.inspection.export import FileHistory
from tidegate.inspection.targets import clock, resolve_kind, resolve_object
from tidegate.sandbox.spawn import isolated_environment


def test_events_are_chosen_by_kind_namespace_and_name_alike_in_nats_and_in_a_file(command, export):
    for choice, expected in [
        (["nr", "-n", "b"], {"b/web", "b/brief"}),
        (["--name", "web"], {"a/web", "b/web"}),
        (["networkrule/web", "-n", "a"], {"a/web"}),
    ]:
        live = json_lines(command("events", *choice, "-o", "json"))
        assert {f"{event['namespace']}/{event['name']}" for event in live} == expected
        assert json_lines(command("events", *choice, "-o", "json", "--file", export)) == live


def test_a_time_range_keeps_the_events_inside_it(command, export):
    every = json_lines(command("events", "nr", "-o", "json"))
    # In whole milliseconds, as times are shown, which two events can share.
    since, until = clock(every[1]["time"]), clock(every[-3]["time"] + 0.001)
    start, end = (datetime.fromisoformat(moment).timestamp() for moment in (since, until))
    inside = [event for event in every if start <= event["time"] <= end]
    assert 0 < len(inside) < len(every)
    for source in ([], ["--file", export]):
        assert json_lines(command("events", "nr", "--since", since, "--until", until, "-o", "json", *source)) == inside


def test_a_reader_that_stops_before_the_logs_end_leaves_without_a_complaint(command, debug):
    until = clock(json_lines(command("events", "-o", "json"))[4]["time"] + 0.001)
    result = debug("events", "--until", until, typed="")
    assert (result.returncode, result.stderr) == (0, "")


def test_a_difference_shows_each_condition_on_one_line(command):
    lines = command("events", "nr/web", "-n", "a", "--diff").splitlines()
    assert lines[0].endswith("NetworkRule a/web  created")
    change = "False NoGatewayNodes → True GatewayNodesRegistered: the namespace has gateway nodes"
    assert f"    status.conditions[Accepted]: {change}" in lines
    assert '    status.primaryNode: "edge"' in lines


def test_following_shows_an_event_as_it_comes(installation):
    roles, api = installation.roles, installation.cluster.api
    api.create(config_map("followed", "b", {"n": "1"}))
    arguments = [*roles.program, "events", "cm/followed", "--follow", "--diff", "-o", "json"]
    with subprocess.Popen(
        arguments, env=isolated_environment() | roles.environment, stdout=subprocess.PIPE
    ) as follower:
        try:
            assert json.loads(follower.stdout.readline())["object"]["data"] == {"n": "1"}
            api.patch("ConfigMap", "followed", "b", {"data": {"n": "2"}})
            assert json.loads(follower.stdout.readline())["changes"] == [{"path": "data.n", "old": "1", "new": "2"}]
        finally:
            follower.kill()


@pytest.mark.parametrize(
    "text",
    ["NetworkRule", "NETWORKRULES", "nr", "nr.tidegate", "networkrules.tidegate.dev", "nr.v1alpha1.tidegate.dev"],
)
def test_a_kind_is_named_as_kubectl_names_it(export, text):
    with FileHistory(export) as history:
        assert resolve_kind(history, text).kind == "NetworkRule.tidegate.dev"


@pytest.mark.parametrize(
    ("words", "namespace", "message"),
    [
        ("netwrokrule/web", None, "did you mean networkrule"),
        ("nr/wbe", "a", "did you mean web"),
        ("nr web", None, "is in a, b; choose with -n"),
        ("nr/brief", "a", "is not in a but in b"),
        ("nr/a/web", None, "give the namespace with -n"),
        ("nr", None, "name an object as KIND/NAME"),
    ],
)
def test_a_wrong_name_is_answered_with_the_way_to_a_right_one(export, words, namespace, message):
    with FileHistory(export) as history, pytest.raises(TidegateError, match=message):
        resolve_object(history, tuple(words.split()), namespace)


def test_a_range_that_cannot_be_met_is_refused(command):
    assert "later than --until" in command("events", "--since", "1m", "--until", "1h", fails=True)
    assert "later than the log's end" in command("events", "--since", "2999-01-01", fails=True)
    assert "neither a duration" in command("events", "--since", "yesterday", fails=True)
    assert "no log under the prefix other" in command("events", "--prefix", "other", fails=True)
