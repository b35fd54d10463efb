"""The node agent: a follower that turns the view into kernel state, routes and reports."""

import asyncio
import math
import time
from collections import deque
from collections.abc import Mapping
from contextlib import closing, suppress
from datetime import UTC, datetime
from functools import partial
from pathlib import Path
from typing import Literal, cast

import structlog
from prometheus_client import Counter, Gauge

import tidegate
from tidegate.schemas.events import Position
from tidegate.schemas.kinds import split_key
from tidegate.schemas.kubernetes import NodeLease
from tidegate.schemas.resources import BGPAdvertisement, BGPPeerIntent, NetworkGatewayIntent, NetworkRule, NodeReport
from tidegate.schemas.resources.nodes import FailedRule, NodeReportSpec, Outage, Repair
from tidegate.workers.node import traffic
from tidegate.workers.node.announcer import Announcer
from tidegate.workers.node.bgp.speaker import Speaker
from tidegate.workers.node.kernel.forwarder import Forwarder, KernelUnavailable, forwarding_problems
from tidegate.workers.node.model import Service
from tidegate.workers.node.reporter import Reporter
from tidegate.workers.node.roster import Roster
from tidegate.workers.node.translation import Duty, duty
from tidegate.workers.rules import acceptance
from tidegate.workers.rules.peers import ESTABLISHED

_TICK_SECONDS = 1.0
# Moving UDP flows takes a walk of the kernel's whole table. After a short wait, changes share one walk.
_SWEEP_SECONDS = 0.02
_RETRY_REFUSED_SECONDS = 10
# A view that is unsynced for less than this is not worth a report.
_UNSYNCED_SECONDS = 10
_MOST_FAILURES = 1000
_LONGEST_MESSAGE = 400

_SESSION_UP = Gauge("tidegate_bgp_session_up", "1 while the session with a BGPPeer is established.", ["peer"])
_ANNOUNCED = Gauge("tidegate_bgp_routes", "Routes that this node announces.")
_RULES_FAILED = Gauge("tidegate_node_failed_rules", "Rules that this node could not apply.")
_REPAIRS = Counter("tidegate_node_repairs", "Times that it restored its nftables table.")

log = structlog.get_logger()


def node_agent(node: str, namespace: str, state: Path, external_bird: bool = False) -> tidegate.Follower:
    @tidegate.follower(
        name="node",
        reads=[*acceptance.READS, BGPPeerIntent, BGPAdvertisement, NodeReport],
        indexes=acceptance.INDEXES,
        publishes=[NodeReport, NodeLease],
        secrets=True,
    )
    async def follow(following: tidegate.Following) -> None:
        await Agent(following, node, namespace, Speaker(state, node, external_bird)).run()

    return follow


class Agent:
    def __init__(self, following: tidegate.Following, node: str, namespace: str, speaker: Speaker) -> None:
        self._following = following
        self._node = node
        self._namespace = namespace
        self._rules = following.derive(NetworkRule, duty, namespace)
        self._announcer = Announcer(following, namespace, speaker)
        self._reporter = Reporter(following, node, namespace, self._report)
        self._roster: Roster | None = None
        self._routes_due = asyncio.Event()

        # From the last synced view. There are no gateways, not even none, before the first.
        self._gateways: list[NetworkGatewayIntent] | None = None
        self._peers: list[BGPPeerIntent] = []
        self._families: set[int] = set()
        self._unreadable: dict[str, str] = {}
        self._synced_at = time.monotonic()
        self._awaited = True

        self._reached: deque[tuple[float, Position]] = deque()
        self._converged_at = 0.0
        self._unswept_since = math.inf
        self._applied = Position()
        self._last_finding: str | None = None
        self._kernel_error = ""
        self._outages: dict[int, str] = {}
        self._last_repair: Repair | None = None

    async def run(self) -> None:
        async with asyncio.TaskGroup() as tasks:
            tasks.create_task(self._reporter.run())
            with closing(await self._open_kernel()) as forwarder, traffic.reported(forwarder):
                self._roster = Roster(self._node, partial(self._update_kernel, forwarder))
                tasks.create_task(self._announce(self._roster))
                tasks.create_task(self._fetch_passwords())
                await self._forward(forwarder, self._roster)

    async def _open_kernel(self) -> Forwarder:
        while True:
            try:
                forwarder = Forwarder()
            except KernelUnavailable as error:
                if str(error) != self._kernel_error:
                    log.error("cannot forward", cause=str(error))
                self._kernel_error = str(error)
                if not self._following.unsynced:
                    self._read_pool(self._following.view())
                self._reporter.due.set()
                await asyncio.sleep(_TICK_SECONDS)
            else:
                self._kernel_error = ""
                return forwarder

    def _update_kernel(self, forwarder: Forwarder, changes: Mapping[str, tuple[Service, ...]]) -> dict[str, str]:
        refused = forwarder.update(changes, sweep=False)
        if forwarder.needs_sweep:
            self._unswept_since = min(self._unswept_since, self._converged_at)
        return refused

    async def _forward(self, forwarder: Forwarder, roster: Roster) -> None:
        next_tick = next_retry = 0.0
        while True:
            now, again = time.monotonic(), {}
            if now >= next_tick:
                next_tick = now + _TICK_SECONDS
                self._check_kernel(forwarder)
                if forwarder.unrestored:
                    roster.lost(forwarder.unrestored, now)
                self._reporter.due.set()
                self._routes_due.set()
            if now >= self._unswept_since + _SWEEP_SECONDS:
                forwarder.sweep()
                self._unswept_since = math.inf
            if now >= next_retry:
                next_retry = now + _RETRY_REFUSED_SECONDS
                again = {key: roster.duties[key] for key in roster.refused}
            if not self._following.unsynced:
                self._converge(roster, dict(again))
            elif roster.next_removal is not None:
                roster.update({}, self._families, now)
            due = min(next_tick, roster.next_removal or next_tick, self._unswept_since + _SWEEP_SECONDS)
            await self._following.wait(due - time.monotonic())

    def _check_kernel(self, forwarder: Forwarder) -> None:
        outages = forwarding_problems()
        for problem in set(outages.values()) - set(self._outages.values()):
            log.error("cannot forward one address family", cause=problem)
        self._outages = outages
        # A finding that a repair could not cure comes back each time, and is reported once.
        before, found = self._last_finding, forwarder.repair()
        self._last_finding = found
        if found and found != before:
            _REPAIRS.inc()
            log.warning("restored the nftables table", found=found)
            self._last_repair = Repair(datetime.now(UTC).strftime("%Y-%m-%dT%H:%M:%SZ"), found[:_LONGEST_MESSAGE])

    def _read_pool(self, view: tidegate.Reading) -> None:
        """An object that cannot be read is not taken for absent: what was known before stays."""
        with suppress(tidegate.Unreadable):
            gateways = [each for each in acceptance.Judge(view).pool(self._namespace) if each.node == self._node]
            if gateways != self._gateways:
                log.info("in the pool" if gateways else "not in the pool; create a NetworkGateway for this node")
                self._routes_due.set()
            self._gateways = gateways
            self._reporter.own(gateways)
        try:
            peers = view.list(BGPPeerIntent, self._namespace)
        except tidegate.Unreadable as error:
            peers = list({peer.name: peer for peer in (*self._peers, *error.readable)}.values())
        if peers != self._peers:
            self._peers = peers
            self._routes_due.set()

    def _converge(self, roster: Roster, changes: dict[str, Duty | None]) -> None:
        view, self._synced_at = self._following.view(), time.monotonic()
        self._read_pool(view)
        if self._gateways is None:
            return
        families = {4, 6} - self._outages.keys() if self._gateways else set()
        if families != self._families:
            self._families, changes, self._awaited = families, dict(roster.duties), True
        for key, value in self._rules.refresh().items():
            if isinstance(value, Exception):
                self._unreadable[key] = str(value)
                continue
            self._unreadable.pop(key, None)
            changes[key] = value
            self._awaited |= bool(value and value.awaited)
        now = self._converged_at = time.monotonic()
        roster.update(changes, families, now)
        _RULES_FAILED.set(len(roster.refused) + len(self._unreadable))
        if roster.routes_changed:
            roster.routes_changed = False
            self._routes_due.set()

        with suppress(tidegate.Unreadable):
            self._reporter.compare(view.get(NodeReport, self._node, self._namespace))
        # A position vouches for all before it: nothing is left to remove or sweep, and each failure is reported.
        if self._awaited and len(roster.refused) + len(self._unreadable) <= _MOST_FAILURES:
            self._reached.append((now, view.position))
            self._awaited = False
        unfinished_since = min(roster.leaving_since, self._unswept_since)
        while self._reached and self._reached[0][0] < unfinished_since:
            self._applied = self._reached.popleft()[1]
            self._reporter.due.set()

    async def _announce(self, roster: Roster) -> None:
        while True:
            await self._routes_due.wait()
            self._routes_due.clear()
            if self._gateways is None:
                continue
            draining = any(gateway.spec.drain for gateway in self._gateways)
            routes, before = {} if draining else roster.routes, (self._announcer.sessions, self._announcer.problem)
            roster.announcing(routes)
            if await self._announcer.announce(self._peers if self._gateways else [], routes):
                roster.announced(routes, time.monotonic())
                _ANNOUNCED.set(len(routes))
            if (self._announcer.sessions, self._announcer.problem) != before:
                _SESSION_UP.clear()
                for session in self._announcer.sessions:
                    _SESSION_UP.labels(session.peer).set(session.state == ESTABLISHED)
                self._reporter.due.set()
                if self._announcer.problem not in ("", before[1]):
                    log.error("cannot announce", cause=self._announcer.problem)

    async def _fetch_passwords(self) -> None:
        """Apart from announcing, so that a slow API server never delays a withdrawal."""
        while True:
            await self._announcer.fetch_passwords(self._peers)
            await asyncio.sleep(_TICK_SECONDS / 4)

    def _report(self) -> NodeReportSpec | None:
        if self._gateways == []:
            return None
        # Time that the API server was away does not count: then nobody's view is synced.
        lagging = time.monotonic() - max(self._synced_at, self._reporter.last_failure) > _UNSYNCED_SECONDS
        unsynced = self._following.unsynced if lagging else ""
        if not (self._applied.epoch or unsynced or self._kernel_error):
            return None
        roster = self._roster
        failures = {key: (0, message) for key, message in self._unreadable.items()}
        if roster:
            failures |= {key: (roster.duties[key].generation, message) for key, message in roster.refused.items()}
        return NodeReportSpec(
            epoch=self._applied.epoch,
            sequence=self._applied.sequence,
            unsynced=unsynced,
            kernel_error=self._kernel_error,
            problems=(self._announcer.problem,) if self._announcer.problem else (),
            outages=tuple(
                Outage(cast(Literal[4, 6], version), text) for version, text in sorted(self._outages.items())
            ),
            failed=tuple(
                FailedRule(split_key(key)[1], generation, message[:_LONGEST_MESSAGE])
                for key, (generation, message) in sorted(failures.items())[:_MOST_FAILURES]
            ),
            sessions=self._announcer.sessions,
            last_repair=self._last_repair,
        )
