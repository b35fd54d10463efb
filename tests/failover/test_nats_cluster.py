"""Three NATS servers, with every stream replicated."""

from contextlib import closing

import pytest

from tests.support.nats_cluster import NatsCluster
from tests.support.waiting import eventually
from tidegate.sandbox.broker import NatsServer
from tidegate.sandbox.scratch import scratch_directory

EVENTS = "TIDEGATE_EVENTS"
STREAMS = (EVENTS, "TIDEGATE_WORK", "TIDEGATE_DECISIONS", "KV_TIDEGATE_LEASES", "KV_TIDEGATE_REGISTRY")


@pytest.fixture
def nats():
    with scratch_directory() as directory, closing(NatsCluster(directory)) as cluster:
        cluster.start()
        yield cluster


@pytest.fixture
def running(tidegate, scene):
    tidegate.configure(replicas=3)
    tidegate.start_pipeline("rules")
    scene.begin()


@pytest.mark.usefixtures("running")
def test_work_goes_on_without_the_leader_and_again_when_it_returns_with_an_empty_disk(tidegate, nats, scene):
    assert [nats.stream_info(stream)["config"]["num_replicas"] for stream in STREAMS] == [3] * len(STREAMS)
    leader = nats.leader(EVENTS)
    leader.kill()
    scene.change()
    scene.wait_until_converged()

    leader.restart(empty_disk=True)
    # A reader that starts now may be served by the server that is still catching up.
    tidegate["worker"].restart()
    scene.move_gateway(scene.gaining, scene.losing)
    tidegate.wait_until_healthy()


@pytest.mark.usefixtures("running")
def test_what_changed_while_there_was_no_quorum_converges(tidegate, nats, scene):
    majority = list(nats.servers.values())[:2]
    for server in majority:
        server.kill()
    scene.change()
    # A survivor that leads the streams goes on answering until it misses the others.
    eventually(lambda: not tidegate.status()["healthy"])
    for server in majority:
        server.start()
    scene.wait_until_converged()


def test_replicas_are_refused_where_they_cannot_work(tidegate, tmp_path):
    with closing(NatsServer(tmp_path)) as single:
        single.start()
        result = tidegate.run("router", "--replicas", "3", env={"NATS_URL": single.url})
    assert result.returncode != 0
    assert "--replicas 1" in result.stderr
