"""Tells the control plane that the agent is alive, and how far it has got."""

import asyncio
import time
from collections.abc import Callable
from datetime import UTC, datetime

import structlog

from tidegate import Following, Metadata, RequestError
from tidegate.schemas import names
from tidegate.schemas.kinds import OwnerReference
from tidegate.schemas.kubernetes import LeaseSpec, NodeLease
from tidegate.schemas.resources import NetworkGatewayIntent, NodeReport
from tidegate.schemas.resources.nodes import NodeReportSpec
from tidegate.workers.rules.readiness import HEARTBEAT_SECONDS, LAPSE_SECONDS

_REPORT_SECONDS = 0.1
_RETRY_SECONDS = 1.0

log = structlog.get_logger()


class Reporter:
    def __init__(
        self, following: Following, node: str, namespace: str, report: Callable[[], NodeReportSpec | None]
    ) -> None:
        """`report` gives None while there is nothing to say."""
        self._following = following
        self._node = node
        self._namespace = namespace
        self._report = report
        self._owners: tuple[OwnerReference, ...] = ()
        self._sent: NodeReport | None = None
        self._sent_at = 0.0
        self._next_heartbeat = 0.0
        self._problem = ""
        self.last_failure = 0.0
        self.due = asyncio.Event()

    def own(self, gateways: list[NetworkGatewayIntent]) -> None:
        """So that Kubernetes collects the report and the lease along with the gateway."""
        kind = NetworkGatewayIntent.KIND
        owners = tuple(OwnerReference(kind.api_version, kind.name, each.name, each.metadata.uid) for each in gateways)
        if owners != self._owners:
            self._owners, self._next_heartbeat = owners, 0
            self.due.set()

    def compare(self, stored: NodeReport | None) -> None:
        """Someone may have deleted or overwritten it, such as a second agent started by mistake."""
        if (
            self._sent
            and (stored is None or stored.spec != self._sent.spec)
            and time.monotonic() - self._sent_at > _RETRY_SECONDS
        ):
            self._sent = None

    async def run(self) -> None:
        while True:
            await self.due.wait()
            self.due.clear()
            try:
                wrote = await self._send()
                self._problem = ""
            except RequestError as error:
                if str(error) != self._problem:
                    log.warning("cannot report; retrying", cause=str(error))
                self._problem, self.last_failure = str(error), time.monotonic()
                await asyncio.sleep(_RETRY_SECONDS)
                self.due.set()
            else:
                await asyncio.sleep(_REPORT_SECONDS if wrote else 0)

    async def _send(self) -> bool:
        spec = self._report()
        if spec is None:
            return False
        report = NodeReport(Metadata(self._node, self._namespace, owner_references=self._owners), spec)
        changed = report != self._sent
        if changed:
            await self._following.publish(report)
            self._sent, self._sent_at = report, time.monotonic()
        if time.monotonic() >= self._next_heartbeat:
            now = datetime.now(UTC).strftime("%Y-%m-%dT%H:%M:%S.%fZ")
            name, labels = names.node_lease(self._node), {names.NODE_AGENT_LABEL: "true"}
            metadata = Metadata(name, self._namespace, labels=labels, owner_references=self._owners)
            await self._following.publish(NodeLease(metadata, LeaseSpec(self._node, LAPSE_SECONDS, now)))
            self._next_heartbeat = time.monotonic() + HEARTBEAT_SECONDS - 0.5
        return changed
