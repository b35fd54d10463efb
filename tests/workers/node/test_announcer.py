"""Which password BIRD is given, as a Secret changes or cannot be read."""

import asyncio

import msgspec
import pytest

from tidegate import RequestError
from tidegate.sandbox.manifests import bgp_peer
from tidegate.schemas.resources import BGPPeerIntent
from tidegate.workers.node import announcer

PEER = msgspec.convert(bgp_peer("router", "edge", "192.0.2.1", 65000, passwordSecret={"name": "bgp"}), BGPPeerIntent)
AWAY, FORBIDDEN = RequestError("no answer", transient=True), RequestError("forbidden")


class Node:
    """Plays the API server and BIRD for an Announcer."""

    def __init__(self):
        self.announcer = announcer.Announcer(self, "edge", self)
        self._answer = self._passwords = None

    def passwords_after(self, answer):
        """Those that BIRD has once the Secret was asked for. None if it has never been configured."""
        self._answer = answer
        asyncio.run(self.announcer.fetch_passwords([PEER]))
        asyncio.run(self.announcer.announce([PEER], {}))
        return self._passwords

    async def secret(self, name, namespace):
        assert (name, namespace) == ("bgp", "edge")
        if isinstance(self._answer, RequestError):
            raise self._answer
        return self._answer

    async def update(self, peers, routes):
        self._passwords = [peer.password for peer in peers]
        return {}

    async def sessions(self):
        return {"router": ("Established", "")}


@pytest.fixture
def node(monkeypatch):
    monkeypatch.setattr(announcer, "_SECRET_SECONDS", 0)
    monkeypatch.setattr(announcer, "_ABSENT_SECRET_SECONDS", 0)
    return Node()


@pytest.mark.parametrize("error", [AWAY, FORBIDDEN], ids=str)
def test_a_password_is_kept_through_an_error_and_then_follows_its_secret(node, error):
    assert node.passwords_after({"password": b"first"}) == [b"first"]
    assert node.passwords_after(error) == [b"first"]
    assert node.passwords_after({"password": b"second\n"}) == [b"second"]
    assert node.passwords_after(None) == []


def test_a_new_agent_leaves_bird_alone_while_the_api_server_is_away_and_names_a_refusal(node):
    assert node.passwords_after(AWAY) is None

    assert node.passwords_after(FORBIDDEN) == []
    [session] = node.announcer.sessions
    assert (session.state, session.message) == ("Invalid", "cannot read Secret bgp: forbidden")
