"""Whatever is wrong fails alone, and says why."""

import pytest

from tests.pipeline.support import WORKERS
from tests.pipeline.support.notes import note, wait_for_note
from tests.pipeline.support.reports import stuck
from tests.support.objects import condition, network_gateway, network_rule
from tests.support.waiting import eventually


def only_line(result):
    assert result.returncode != 0
    lines = result.stderr.splitlines()
    assert len(lines) == 1, result.stderr
    return lines[0]


@pytest.mark.parametrize("role", ["watcher", "worker", "run"])
def test_a_missing_kubeconfig_gives_one_line_with_the_remedy(tidegate, tmp_path, role):
    path = str(tmp_path / "absent")
    line = only_line(tidegate.run(role, env={"KUBECONFIG": path}))
    assert path in line
    assert "KUBECONFIG" in line


@pytest.mark.parametrize("text", ["", "clusters: [", "just some words"])
def test_a_kubeconfig_that_makes_no_sense_gives_one_line(tidegate, tmp_path, text):
    path = tmp_path / "nonsense"
    path.write_text(text)
    assert str(path) in only_line(tidegate.run("watcher", env={"KUBECONFIG": str(path)}))


@pytest.mark.parametrize("role", ["watcher", "router", "worker", "run", "status"])
@pytest.mark.parametrize("url", ["ftp://127.0.0.1:{port}", "nats://127.0.0.1:{port}x"])
def test_a_bad_nats_url_gives_one_line_with_the_remedy(tidegate, nats, role, url):
    line = only_line(tidegate.run(role, env={"NATS_URL": url.format(port=nats.port)}))
    assert "NATS_URL" in line
    assert "nats://" in line


def test_status_says_in_one_line_that_nats_is_not_there(tidegate, nats):
    nats.kill()
    line = only_line(tidegate.run("status"))
    assert str(nats.port) in line
    assert "NATS_URL" in line


@pytest.mark.parametrize("worker", ["no-such-worker", "no_such_file.py"])
def test_an_unknown_worker_gives_one_line(tidegate, worker):
    assert worker in only_line(tidegate.run("worker", worker))


def test_a_reconcile_that_raises_fails_alone_and_visibly_until_it_succeeds(tidegate, api, streams, namespace, tmp_path):
    key, failure_type = f"{namespace}/cursed", "fragile.tidegate.dev/Reconciled"
    curse = tmp_path / "curse"
    curse.touch()
    tidegate.environment["CURSE"] = str(curse)
    tidegate.start_pipeline(WORKERS / "fragile.py")
    api.create(network_rule("cursed", namespace))
    api.create(network_rule("healthy", namespace))
    api.wait_for("NetworkRule", "healthy", namespace, lambda rule: condition(rule, "Ready"))

    failure = condition(
        api.wait_for("NetworkRule", "cursed", namespace, lambda rule: condition(rule, failure_type)), failure_type
    )
    assert failure["status"] == "False"
    assert "the curse holds" in failure["message"]
    event = api.wait_for_all("v1/Event", namespace, bool)[0]
    assert (event["type"], event["involvedObject"]["name"]) == ("Warning", "cursed")
    assert "the curse holds" in event["message"]

    eventually(lambda: stuck(tidegate, "fragile", "failing")[key]["attempt"] >= 4, ignoring=[KeyError])
    assert list(stuck(tidegate, "fragile", "failing")) == [key]
    delays = [decision["due"] for decision in streams.decisions(namespace, "cursed")]
    assert delays[-1] > delays[0] > 0

    # Nothing in the cluster changes, so only the retry can notice.
    curse.unlink()
    healed = api.wait_for("NetworkRule", "cursed", namespace, lambda rule: condition(rule, "Ready"))
    assert condition(healed, failure_type) == {}
    eventually(lambda: not stuck(tidegate, "fragile", "failing"))


def test_an_object_that_no_longer_fits_the_type_is_named_and_does_not_count_as_absent(tidegate, api, namespace):
    tidegate.start_pipeline(WORKERS / "picky.py")
    api.create(network_gateway("edge", namespace))
    api.create(network_rule("misfit", namespace))
    api.create(network_rule("healthy", namespace))
    wait_for_note(api, "NetworkGateway", "edge", namespace, "2")

    api.patch("NetworkRule", "misfit", namespace, {"spec": {"port": 8080}})
    assert "port" in eventually(lambda: stuck(tidegate, "picky", "failing").get(f"{namespace}/misfit"))["message"]
    api.patch("NetworkRule", "healthy", namespace, {"spec": {"port": 81}})
    wait_for_note(api, "NetworkRule", "healthy", namespace, "81")

    def reader():
        return (stuck(tidegate, "counter", "failing") | stuck(tidegate, "counter", "parked")).get(f"{namespace}/edge")

    assert "misfit" in eventually(reader)["message"]
    assert note(api.get("NetworkGateway", "edge", namespace)) == "2"

    api.patch("NetworkRule", "misfit", namespace, {"spec": {"port": 82}})
    api.create(network_rule("third", namespace))
    wait_for_note(api, "NetworkRule", "misfit", namespace, "82")
    wait_for_note(api, "NetworkGateway", "edge", namespace, "3")
