"""Feeds BIRD with the namespace's peers, their passwords, and the routes that are due."""

import asyncio
import time
from collections.abc import Mapping, Sequence

from tidegate import Following, RequestError
from tidegate.schemas.addresses import canonical
from tidegate.schemas.resources import BGPPeerIntent
from tidegate.schemas.resources.bgp import SecretKey
from tidegate.schemas.resources.nodes import PeerSession
from tidegate.workers.node.bgp.speaker import BirdUnavailable, Speaker
from tidegate.workers.node.model import Peer

# Secrets are polled, so that the watcher needs no right to list them all. One that is absent is awaited more eagerly.
_SECRET_SECONDS = 10
_ABSENT_SECRET_SECONDS = 1


class Announcer:
    def __init__(self, following: Following, namespace: str, speaker: Speaker) -> None:
        self._following = following
        self._namespace = namespace
        self._speaker = speaker
        # Each password, or why there is none, and when to look again.
        self._passwords: dict[SecretKey, tuple[bytes | str, float]] = {}
        # As last configured. One stays so while the Secret that it now names is being fetched.
        self._peers: dict[str, Peer] = {}
        self.sessions: tuple[PeerSession, ...] = ()
        self.problem = ""

    async def fetch_passwords(self, peers: Sequence[BGPPeerIntent]) -> None:
        wanted = {peer.spec.password_secret for peer in peers if peer.spec.password_secret}
        self._passwords = {secret: known for secret, known in self._passwords.items() if secret in wanted}
        for secret in wanted:
            if secret in self._passwords and time.monotonic() < self._passwords[secret][1]:
                continue
            try:
                values = await self._following.secret(secret.name, self._namespace) or {}
                password = values.get(secret.key) or f"Secret {secret.name} has no key {secret.key}"
            except RequestError as error:
                # An API server that is away or failing must not end a session.
                if error.transient or isinstance(self._passwords.get(secret, ("",))[0], bytes):
                    await asyncio.sleep(_ABSENT_SECRET_SECONDS)
                    continue
                password = f"cannot read Secret {secret.name}: {error}"
            wait = _SECRET_SECONDS if isinstance(password, bytes) else _ABSENT_SECRET_SECONDS
            self._passwords[secret] = (password, time.monotonic() + wait)

    async def announce(self, peers: Sequence[BGPPeerIntent], routes: Mapping[str, bool]) -> bool:
        """Returns whether BIRD now has exactly these routes."""
        usable, refused = [], {}
        for peer in peers:
            spec, password = peer.spec, None
            if spec.password_secret:
                if spec.password_secret not in self._passwords:
                    if peer.name in self._peers:
                        usable.append(self._peers[peer.name])
                        continue
                    # BIRD may have this session from an earlier agent.
                    if not self.sessions:
                        return False
                    refused[peer.name] = f"Secret {spec.password_secret.name} has not been read yet"
                    continue
                found = self._passwords[spec.password_secret][0]
                if isinstance(found, str):
                    refused[peer.name] = found
                    continue
                # `echo` and editors end a file with a newline, which no router's password has.
                password = found.rstrip(b"\r\n")
            address = canonical(spec.address)
            usable.append(
                Peer(
                    peer.name, address, spec.asn, spec.local_asn, spec.port, spec.hold_time_seconds, spec.bfd, password
                )
            )
        self._peers = {peer.name: peer for peer in usable}
        try:
            refused |= await self._speaker.update(usable, routes)
            states = await self._speaker.sessions() if usable else {}
        except BirdUnavailable as error:
            self.problem = str(error)
            self.sessions = tuple(PeerSession(peer.name, "Down", self.problem) for peer in peers)
            return False
        self.problem = ""
        sessions = {name: PeerSession(name, *state) for name, state in states.items()}
        sessions |= {name: PeerSession(name, "Invalid", reason) for name, reason in refused.items()}
        self.sessions = tuple(session for _, session in sorted(sessions.items()))
        return True
