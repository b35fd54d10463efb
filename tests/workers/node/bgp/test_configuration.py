"""Rendering and files. `bird -p` only parses, so none of this needs a network."""

import asyncio
import os
import random
import re
import socket
import subprocess

import pytest

from tidegate.workers.node.bgp import control, daemon
from tidegate.workers.node.bgp.admission import admit, host_prefix, settle_duplicates
from tidegate.workers.node.bgp.config import StaticRoutes, render, router_id
from tidegate.workers.node.bgp.paths import NetworkPath
from tidegate.workers.node.bgp.speaker import BirdUnavailable, Speaker, ensure_config
from tidegate.workers.node.model import Peer

PEER = Peer("router", "127.0.0.2", 65000, 65000)
FRAGMENTS = [
    *"\"'\\\n\r\0\t;{}#% é",
    "/*",
    "*/",
    "a",
    "\\n",
    'include "x";',
    "protocol kernel {}",
    "\udcff",
    "::",
    "/32",
]
ADDRESSES = ["192.0.2.1", "2001:db8::1", "2001:DB8:0::2", "2001:db8::1%", "fe80::1", "::ffff:192.0.2.1", "::", ""]


def noise(chance):
    return "".join(chance.choices(FRAGMENTS, k=chance.randrange(4)))


def parse(bird, path):
    result = subprocess.run([bird, "-p", "-c", path], capture_output=True, text=True, errors="replace")
    assert result.returncode == 0, result.stderr


def test_whatever_is_admitted_parses_and_adds_no_syntax(bird, tmp_path):
    chance, survivors = random.Random(1), 0
    for _ in range(150):
        peers = [
            Peer(
                name=f"{noise(chance)}{number}",
                address=chance.choice(ADDRESSES) + chance.choice(["", "", noise(chance)]),
                asn=chance.choice([1, 65000, 2**32 - 1]),
                local_asn=65000,
                port=1000 + number,
                hold_seconds=chance.choice([0, 1, 3, 90, 65535, 65536]),
                bfd=chance.random() < 0.5,
                password=chance.choice([None, os.fsencode(noise(chance)), chance.randbytes(6)]),
            )
            for number in range(30)
        ]
        accepted, _ = settle_duplicates(admit(peers)[0], ())
        survivors += len(accepted)
        routes = StaticRoutes()
        routes.set({chance.choice(ADDRESSES) + noise(chance): chance.random() < 0.5 for _ in range(30)})
        sources = {peer: "2001:db8::9" if ":" in peer.address else "192.0.2.9" for peer in accepted}
        paths = [
            (peer, chance.choice([NetworkPath(), NetworkPath(source), NetworkPath(source, direct=True)]))
            for peer, source in sources.items()
        ]
        text = render(noise(chance), None, paths, routes.text).text

        (tmp_path / "bird.conf").write_bytes(text)
        parse(bird, tmp_path / "bird.conf")
        password_line = re.compile(rb'^  password "([^"\n]*)";$', re.MULTILINE)
        assert password_line.findall(text) == [peer.password for peer in accepted if peer.password]
        assert not re.search(rb"include|kernel|[%'\\]|/\*", password_line.sub(b"", text))
        assert text.count(b"\nprotocol bgp ") == len(accepted)
    assert survivors > 300


@pytest.mark.parametrize("password", [b"", b"hunter2\n", b'hunter2"', b"hunter2\0", b"hunter2" * 12])
def test_a_password_that_cannot_be_used_is_refused_without_being_quoted(password):
    admitted, refused = admit([PEER._replace(name="bad", password=password), PEER])
    assert admitted == [PEER]
    assert "password" in refused["bad"]
    assert "hunter2" not in refused["bad"]


def test_only_host_prefixes_are_announced():
    assert host_prefix("2001:DB8:0::1/128") == "2001:db8::1/128"
    assert host_prefix("192.0.2.1") == "192.0.2.1/32"
    routes = StaticRoutes()
    bad = {"0.0.0.0/0", "192.0.2.0/24", "2001:db8::/32", "2001:db8::1%x/128", "::ffff:192.0.2.1/128"}
    routes.set(dict.fromkeys([*bad, "192.0.2.1/32"], True))
    assert routes.refused == bad
    assert re.findall(rb"route (\S+)", routes.text) == [b"192.0.2.1/32"]


def test_router_ids_are_stable_distinct_and_unicast():
    assert str(router_id("node-1")) == "98.6.109.44"
    identifiers = {router_id(f"node-{number}") for number in range(1000)}
    assert len(identifiers) == 1000
    assert all(1 <= identifier.packed[0] <= 126 for identifier in identifiers)


def test_ensure_config_writes_a_valid_file_only_where_there_is_none(bird, tmp_path):
    config = tmp_path / "bgp" / "bird.conf"
    ensure_config(config.parent, "node")
    parse(bird, config)
    config.write_text("the agent's")
    ensure_config(config.parent, "node")
    assert config.read_text() == "the agent's"
    assert list(config.parent.iterdir()) == [config]


def test_bird_is_needed_only_with_a_peer(tmp_path, monkeypatch):
    monkeypatch.setenv("PATH", str(tmp_path))
    monkeypatch.setattr(daemon, "SYSTEM_PATH", ())
    speaker = Speaker(tmp_path / "bgp", "node")

    assert asyncio.run(speaker.update([], {"192.0.2.1/32": True})) == {}
    assert list(tmp_path.iterdir()) == []
    with pytest.raises(BirdUnavailable, match="install BIRD 2"):
        asyncio.run(speaker.update([PEER], {}))


def test_a_directory_of_another_user_is_refused(tmp_path, monkeypatch):
    monkeypatch.setattr(os, "geteuid", lambda: tmp_path.stat().st_uid + 1)
    with pytest.raises(BirdUnavailable, match="another user"):
        asyncio.run(Speaker(tmp_path, "node", external=True).update([PEER], {}))
    assert list(tmp_path.iterdir()) == []


@pytest.mark.parametrize("name", ["link", 'a"quote', "a\nline", "long" * 30])
def test_a_link_or_a_path_that_bird_cannot_take_is_refused(tmp_path, name):
    (tmp_path / "link").symlink_to(tmp_path)
    with pytest.raises(BirdUnavailable):
        ensure_config(tmp_path / name, "node")
    assert [path.name for path in tmp_path.iterdir()] == ["link"]


def test_a_bird_that_hangs_meets_a_deadline(tmp_path, monkeypatch):
    monkeypatch.setattr(control, "DEADLINE_SECONDS", 0.05)
    with socket.socket(socket.AF_UNIX) as mute:
        mute.bind(str(tmp_path / "bird.ctl"))
        mute.listen()
        with pytest.raises(BirdUnavailable, match="did not answer"):
            asyncio.run(Speaker(tmp_path, "node", external=True).update([PEER], {}))
