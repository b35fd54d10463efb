"""Keeps BIRD announcing what the agent asks for.

BIRD itself is asked which configuration it runs. That one question notices a BIRD that has died or been restarted,
adopts one that an earlier agent left, and finishes a change that an earlier agent wrote but never loaded.
"""

import asyncio
import re
from collections.abc import Mapping, Sequence
from pathlib import Path

from ..model import Peer, Session
from . import control, daemon
from .admission import admit, protocol_name, settle_duplicates
from .config import DIGEST_SYMBOL, LISTEN_PORT, Configuration, StaticRoutes, configured_protocols, render
from .directory import Directory
from .errors import BirdNotRunning, BirdUnavailable
from .paths import NetworkPath, PathFinder

__all__ = ["BirdUnavailable", "Speaker", "ensure_config"]

DOWN = "Down"


def ensure_config(directory: Path, node: str) -> None:
    """Gives an external BIRD something to start from, without disturbing what an agent has written."""
    files = Directory(directory)
    files.claim()
    files.write(files.config, render(node, log=None).text, replace=False)


class Speaker:
    """With `external`, something else runs `bird -f -c DIRECTORY/bird.conf -s DIRECTORY/bird.ctl`."""

    def __init__(self, directory: Path, node: str, external: bool = False) -> None:
        self._files = Directory(directory)
        self._node = node
        self._external = external
        self._log = None if external else self._files.log
        self._blank = render(node, self._log)
        self._paths = PathFinder()
        self._routes = StaticRoutes()
        self._lock = asyncio.Lock()
        self._verdicts: dict[tuple[Peer, NetworkPath], str] = {}
        self._rendered: tuple[object, Configuration] = (None, self._blank)
        self._names: dict[str, str] = {}
        self._disabled: list[str] = []
        self._stray_possible = not external

    @property
    def refused_routes(self) -> frozenset[str]:
        """What the last update left out for not being a host prefix."""
        return self._routes.refused

    async def update(self, peers: Sequence[Peer], routes: Mapping[str, bool]) -> dict[str, str]:
        """Announces exactly `routes` (host prefix -> is this node its primary), and returns refused peers' reasons."""
        async with self._lock:
            admitted, refused = admit(peers)
            if not admitted:
                await self._fall_silent()
                return refused
            self._stray_possible = not self._external
            self._routes.set(routes)
            self._files.claim()
            configured = set(self._names) or configured_protocols(self._files.read_config())
            running = await self._ensure_running()

            paths = self._paths.find({peer.address for peer in admitted})
            refused |= await self._vet([(peer, paths[peer.address]) for peer in admitted])
            accepted, duplicates = settle_duplicates([p for p in admitted if p.name not in refused], configured)

            wanted = self._render([(peer, paths[peer.address]) for peer in accepted])
            if wanted.digest != running:
                await self._load(wanted)
            self._names = {protocol_name(peer): peer.name for peer in accepted}
            await self._retry_disabled()
            return refused | duplicates

    async def sessions(self) -> dict[str, Session]:
        """The sessions of the peers that the last update accepted. If BIRD does not answer, all are `Down`."""
        names = self._names
        if not names:
            return {}
        try:
            reply = await control.ask(self._files.socket, "show protocols")
        except BirdUnavailable as error:
            return dict.fromkeys(names.values(), Session(DOWN, str(error)))
        rows = {row[0]: row for line in reply.lines if (row := line.split())}
        found = {protocol: _session(rows.get(protocol)) for protocol in names}
        self._disabled = [protocol for protocol, session in found.items() if session.state == DOWN]
        return {names[protocol]: session for protocol, session in found.items()}

    async def _fall_silent(self) -> None:
        self._names = {}
        if self._files.is_ours() and self._files.config.exists():
            self._blank_config()
            running = await self._running_digest()
            if running is not None and not self._external:
                await daemon.stop(self._files)
            elif running not in (None, self._blank.digest):
                await self._load(self._blank)
        if self._stray_possible:
            await daemon.end_stray(self._files)
            self._stray_possible = False

    async def _ensure_running(self) -> str:
        running = await self._running_digest()
        if running is not None:
            return running
        # What the last BIRD announced may no longer be forwarded.
        self._blank_config()
        if self._external:
            raise BirdUnavailable(f"BIRD is not running on {self._files.socket}; check the container that runs it")
        await daemon.start(self._files)
        return self._blank.digest

    async def _running_digest(self) -> str | None:
        try:
            reply = await control.ask(self._files.socket, f"eval {DIGEST_SYMBOL}")
        except BirdNotRunning:
            return None
        return "" if reply.failed else reply.verdict.strip()

    def _blank_config(self) -> None:
        if self._files.read_config() != self._blank.text:
            self._files.write(self._files.config, self._blank.text)

    async def _vet(self, peers: list[tuple[Peer, NetworkPath]]) -> dict[str, str]:
        """Shows each new peer to BIRD's parser alone, so that the real file is never one that BIRD refuses."""
        self._verdicts = {
            peer: self._verdicts[peer] if peer in self._verdicts else await self._parse(peer) for peer in peers
        }
        return {peer.name: verdict for (peer, _), verdict in self._verdicts.items() if verdict}

    async def _parse(self, peer: tuple[Peer, NetworkPath]) -> str:
        candidate = self._files.candidate
        self._files.write(candidate, render(self._node, None, [peer]).text)
        try:
            reply = await control.ask(self._files.socket, f'configure check "{candidate}"')
        finally:
            candidate.unlink(missing_ok=True)
        if not reply.failed:
            return ""
        if complaint := re.fullmatch(rf"{re.escape(str(candidate))}:\d+:\d+ (.*)", reply.verdict):
            return f"BIRD refuses it: {complaint[1]}"
        raise BirdUnavailable(f"BIRD cannot read {reply.verdict}; give it the agent's user and the same directory")

    def _render(self, peers: list[tuple[Peer, NetworkPath]]) -> Configuration:
        inputs = (peers, self._routes.text)
        if inputs != self._rendered[0]:
            self._rendered = (inputs, render(self._node, self._log, peers, self._routes.text))
        return self._rendered[1]

    async def _load(self, wanted: Configuration) -> None:
        self._files.write(self._files.config, wanted.text)
        reply = await control.ask(self._files.socket, "configure")
        if reply.failed:
            raise BirdUnavailable(f"BIRD refused its configuration: {reply.verdict}; use BIRD 2.0.12 or later")
        try:
            # BIRD queues a configuration while sessions that the one before removed are still closing.
            async with asyncio.timeout(control.DEADLINE_SECONDS):
                while (running := await self._running_digest()) != wanted.digest:
                    if running is None:
                        raise BirdUnavailable("BIRD exited while loading its configuration; see its log for why")
                    await asyncio.sleep(daemon.POLL_SECONDS)
        except TimeoutError:
            raise BirdUnavailable(f"BIRD has not loaded {self._files.config}; check that it runs with it") from None

    async def _retry_disabled(self) -> None:
        """BIRD disables a session whose listening socket it cannot set up, and never tries again by itself."""
        disabled, self._disabled = self._disabled, []
        for protocol in disabled:
            await control.ask(self._files.socket, f"enable {protocol}")


def _session(row: list[str] | None) -> Session:
    """A row holds a name, a protocol, a table, a state, a time, and then BGP's own state and last error."""
    if row is None or len(row) < 5:
        return Session(DOWN, "BIRD has not loaded this peer")
    state, words = row[3], row[5:]
    if state != "down" and words:
        return Session(words[0], " ".join(words[1:]))
    message = " ".join(words)
    if "No listening socket" in message:
        message += f"; free TCP port {LISTEN_PORT} on the node"
    return Session(DOWN, message)
