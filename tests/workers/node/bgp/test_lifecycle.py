"""BIRD and the agent come and go independently."""

import os
import shutil
import signal
import stat

import pytest

from tests.support.waiting import eventually
from tidegate.sandbox.network.router import ASN
from tidegate.workers.node.bgp.config import LISTEN_PORT
from tidegate.workers.node.bgp.speaker import BirdUnavailable, ensure_config
from tidegate.workers.node.model import Peer

pytestmark = pytest.mark.lab(backends=0)

ROUTES = {"198.18.0.1/32": True}
OTHER_ROUTES = {"198.18.0.2/32": True}


@pytest.fixture
def node(lab):
    return lab.nodes[0]


@pytest.fixture
def router(bird, lab):
    lab.router.start_bird(lab.nodes)
    lab.router.birdc("debug all { states }")
    return lab.router


@pytest.fixture
def peer(router):
    return Peer("router", router.ipv4, ASN, ASN)


def wait_for_routes(router, routes):
    eventually(lambda: {route.prefix for route in router.routes()} == set(routes))


def sessions_opened(router):
    return router.bird.log().count("node-1-ipv4: State changed to up")


def test_a_new_agent_adopts_bird_and_changes_nothing(node, router, peer, speaker_on):
    peers = [peer, peer._replace(name="a-duplicate")]
    old = speaker_on(node)
    old.update([peer], ROUTES)
    refused = old.update(peers, ROUTES)
    wait_for_routes(router, ROUTES)
    config, log = old.directory / "bird.conf", old.directory / "bird.log"
    before = old.bird_pid(), config.stat().st_mtime_ns, log.read_text()
    old.kill()

    new = speaker_on(node)
    assert new.update(peers, ROUTES) == new.update(peers[::-1], ROUTES) == refused
    assert new.established() == {"router"}
    assert (new.bird_pid(), config.stat().st_mtime_ns, log.read_text()) == before

    new.update(peers, OTHER_ROUTES)
    wait_for_routes(router, OTHER_ROUTES)
    assert sessions_opened(router) == 1


def test_a_change_that_was_written_but_never_loaded_is_finished(node, router, peer, speaker_on):
    old = speaker_on(node)
    config = old.directory / "bird.conf"
    old.update([peer], OTHER_ROUTES)
    unloaded = config.read_bytes()
    old.update([peer], ROUTES)
    old.kill()
    config.write_bytes(unloaded)

    speaker_on(node).update([peer], OTHER_ROUTES)
    wait_for_routes(router, OTHER_ROUTES)


def test_a_session_survives_changes_to_routes_and_to_other_peers_good_or_bad(node, router, peer, speaker_on):
    speaker = speaker_on(node)
    many = {f"198.19.{number // 250}.{number % 250}/32": number % 2 == 0 for number in range(5000)}
    speaker.update([peer], many)
    eventually(speaker.established)
    other = Peer("other", router.ipv6, ASN, ASN, bfd=True)
    bad = [
        peer._replace(name="a-duplicate"),
        other._replace(name="a-quote", password=b'secret"'),
        other._replace(name="no-asn", asn=0, password=b"secret"),
        other._replace(name="no-port", port=70000, password=b"secret"),
    ]

    refused = speaker.update([*bad, peer, other], many | ROUTES)
    assert set(refused) == {each.name for each in bad}
    assert "peer router already has" in refused["a-duplicate"]
    assert "AS number" in refused["no-asn"]
    assert "secret" not in str(refused)
    eventually(lambda: speaker.established() == {"router", "other"})

    for number in range(10):
        speaker.update([peer, other._replace(hold_seconds=30 + number)][: 1 + number % 2], many)
    speaker.update([peer], ROUTES | {"198.18.0.0/16": True, "nonsense": True})
    wait_for_routes(router, ROUTES)
    assert set(speaker.sessions()) == {"router"}
    assert sessions_opened(router) == 1


def test_a_killed_bird_is_reported_and_started_again(node, router, peer, speaker_on):
    speaker = speaker_on(node)
    speaker.update([peer], ROUTES)
    wait_for_routes(router, ROUTES)

    os.kill(speaker.bird_pid(), signal.SIGKILL)
    wait_for_routes(router, {})
    eventually(lambda: not node.pids("bird"))
    assert speaker.sessions()["router"].state == "Down"
    assert "not running" in speaker.sessions()["router"].message

    speaker.update([peer], ROUTES)
    wait_for_routes(router, ROUTES)


def test_bird_is_private_detached_and_gone_with_the_last_peer(node, router, peer, speaker_on):
    old = speaker_on(node)
    old.update([peer], ROUTES)
    wait_for_routes(router, ROUTES)
    assert os.getsid(old.bird_pid()) != os.getsid(0)
    assert stat.S_IMODE(old.directory.stat().st_mode) == 0o700
    assert {stat.S_IMODE(path.stat().st_mode) for path in old.directory.iterdir() if path.is_file()} == {0o600}
    old.kill()

    new = speaker_on(node)
    assert new.update([], ROUTES) == new.sessions() == {}
    wait_for_routes(router, {})
    eventually(lambda: not node.pids("bird"))
    assert "neighbor" not in (new.directory / "bird.conf").read_text()


def test_a_bird_whose_directory_was_deleted_does_not_go_on_announcing(node, router, peer, speaker_on):
    speaker = speaker_on(node)
    speaker.update([peer], ROUTES)
    wait_for_routes(router, ROUTES)

    shutil.rmtree(speaker.directory)
    speaker.update([peer], OTHER_ROUTES)
    wait_for_routes(router, OTHER_ROUTES)
    assert node.pids("bird") == [speaker.bird_pid()]

    shutil.rmtree(speaker.directory)
    speaker.update([], {})
    eventually(lambda: not node.pids("bird"))


def test_a_taken_listening_port_is_named_and_tried_again(node, router, peer, speaker_on):
    speaker = speaker_on(node)
    with node.socket() as squatter:
        squatter.bind(("0.0.0.0", LISTEN_PORT))
        squatter.listen()
        speaker.update([peer], ROUTES)
        eventually(lambda: f"port {LISTEN_PORT}" in speaker.sessions()["router"].message)

    eventually(lambda: speaker.update([peer], ROUTES) == {} and speaker.established())


def test_an_external_bird_is_configured_but_never_started_or_stopped(node, router, peer, speaker_on, bird):
    speaker = speaker_on(node, external=True)
    with pytest.raises(BirdUnavailable, match="check the container"):
        speaker.update([peer], ROUTES)
    assert not node.pids("bird")

    ensure_config(speaker.directory, node.name)
    files = ["-c", speaker.directory / "bird.conf", "-s", speaker.directory / "bird.ctl"]
    container = node.start("bird", bird, "-f", *files)
    eventually(lambda: speaker.update([peer], ROUTES) == {}, ignoring=[BirdUnavailable])
    wait_for_routes(router, ROUTES)

    speaker.update([], ROUTES)
    wait_for_routes(router, {})
    assert container.running
