"""The kernel's forwarding, as the agent sees it. Synchronous; call it from one thread at a time."""

import errno
import socket
from collections.abc import Mapping
from contextlib import ExitStack, closing, suppress
from pathlib import Path

from tidegate.workers.node.kernel import readback
from tidegate.workers.node.kernel.elements import Endpoint, InvalidService, check, endpoint_of, vip_of
from tidegate.workers.node.kernel.flows import FlowSweeper
from tidegate.workers.node.kernel.libnftables import Nftables
from tidegate.workers.node.kernel.netlink import Netlink
from tidegate.workers.node.kernel.table import Restoration, Table
from tidegate.workers.node.kernel.watch import TableWatch
from tidegate.workers.node.model import Service, Traffic

# Abstract socket names belong to a network namespace, and are released when their process dies.
_CLAIM = "\0tidegate-node"
_FORWARDING_SYSCTLS = {4: "net.ipv4.ip_forward", 6: "net.ipv6.conf.all.forwarding"}


class KernelUnavailable(Exception):
    """The message gives the cause and the remedy."""


def forwarding_problems() -> dict[int, str]:
    """By IP version, why this network namespace does not forward it."""
    problems = {}
    for version, sysctl in _FORWARDING_SYSCTLS.items():
        try:
            if Path("/proc/sys", *sysctl.split(".")).read_text().strip() == "0":
                problems[version] = f"IPv{version} forwarding is off; run `sysctl -w {sysctl}=1` on the node"
        except OSError as error:
            problems[version] = f"cannot read {sysctl} ({error.strerror}); enable IPv{version} on the node"
    return problems


class Forwarder:
    """Acts on the network namespace in which it was made, and changes nothing there before the first `update`."""

    def __init__(self) -> None:
        with ExitStack() as resources:
            try:
                # First, because libnftables ends the process if it cannot open its socket.
                netlink = resources.enter_context(closing(Netlink()))
                readback.probe(netlink)
                resources.enter_context(socket.socket(socket.AF_UNIX)).bind(_CLAIM)
                watch = resources.enter_context(closing(TableWatch()))
            except OSError as error:
                raise KernelUnavailable(_explain(error)) from error
            try:
                nftables = resources.enter_context(closing(Nftables()))
            except OSError as error:
                raise KernelUnavailable(f"cannot load libnftables ({error}); install the nftables package") from error
            self._resources = resources.pop_all()
        self._rules: dict[str, dict[Endpoint, Service]] = {}
        self._services: dict[Endpoint, Service] = {}
        self._table = Table(nftables, netlink, watch)
        self._sweeper = FlowSweeper(netlink, self._services)
        self._started = False
        # The rules that the last `repair` could not put back, and why.
        self.unrestored: dict[str, str] = {}
        self._unreported: str | None = None

    def update(self, changes: Mapping[str, tuple[Service, ...]], sweep: bool = True) -> dict[str, str]:
        """Gives each rule these services; none removes it. The first call is the whole desired state.

        Returns the rules among them that were refused, and why. Those are not served at all. Without `sweep`, UDP
        flows follow only at the next call of `sweep` or `repair`.
        """
        rules, refused = _checked(changes)
        released = self._remember(rules)
        failed = {} if self._table.in_doubt() else self._table.change(rules, released)
        if self._table.in_doubt():
            restoration = self._restore()
            if self._started:
                self._unreported = restoration.finding or self._unreported
            failed = restoration.refused
            if failed.keys() - rules.keys():
                self._table.distrust()
        self._started = True
        refused |= {key: reason for key, reason in failed.items() if key in rules}
        self._remember({key: {} for key in refused})
        if sweep:
            self.sweep()
        return refused

    @property
    def needs_sweep(self) -> bool:
        return self._sweeper.udp_pending

    def sweep(self) -> None:
        # `repair` tries again, and reports it.
        with suppress(OSError):
            self._sweeper.sweep_udp()

    def repair(self) -> str | None:
        """Undoes what others did to the table, and says what that was. Nearly free if they did nothing."""
        if not self._started:
            return None
        findings, self._unreported, self.unrestored = [self._unreported], None, {}
        if self._table.in_doubt():
            restoration = self._restore()
            findings.append(restoration.finding)
            self.unrestored = restoration.refused
            if restoration.refused:
                self._table.distrust()
                key, reason = min(restoration.refused.items())
                findings.append(f"could not restore {len(restoration.refused)} of the rules, such as {key}: {reason}")
        try:
            self._sweeper.sweep_udp()
            self._sweeper.sweep_pings()
        except OSError as error:
            findings.append(f"could not clear stale flows from connection tracking: {error}")
        return "; ".join(filter(None, findings)) or None

    def traffic(self) -> dict[tuple[str, str], Traffic]:
        """By rule and VIP. Any thread may call this one, at any time."""
        rules = self._rules.copy()
        with closing(Netlink()) as netlink:
            counted = readback.read_traffic(netlink)
        return {
            (key, service.vip): counted[endpoint]
            for key, services in rules.items()
            for endpoint, service in services.items()
            if endpoint in counted
        }

    def close(self) -> None:
        """The kernel goes on forwarding."""
        self._resources.close()

    def _remember(self, rules: Mapping[str, dict[Endpoint, Service]]) -> list[Endpoint]:
        """Returns the endpoints that these rules had."""
        old = {endpoint: self._services.pop(endpoint, None) for key in rules for endpoint in self._rules.pop(key, ())}
        new = {endpoint: service for services in rules.values() for endpoint, service in services.items()}
        self._rules.update({key: services for key, services in rules.items() if services})
        self._services.update(new)
        for endpoint in old.keys() | new.keys():
            self._sweeper.note_change(old.get(endpoint), new.get(endpoint))
        return list(old)

    def _restore(self) -> Restoration:
        restoration = self._table.restore(self._rules)
        # Even if the table is right: it may have been wrong for a while, or the last agent died before its sweep.
        self._sweeper.note_vips([*restoration.vips_found, *map(vip_of, self._services.values())])
        return restoration


def _checked(
    changes: Mapping[str, tuple[Service, ...]],
) -> tuple[dict[str, dict[Endpoint, Service]], dict[str, str]]:
    rules, refused = {}, {}
    for key, services in changes.items():
        try:
            for service in services:
                check(service)
            rules[key] = {endpoint_of(service): service for service in services}
        except InvalidService as error:
            rules[key], refused[key] = {}, str(error)
    return rules, refused


def _explain(error: OSError) -> str:
    if error.errno == errno.EADDRINUSE:
        return "another `tidegate node` runs in this network namespace; stop it first"
    if isinstance(error, PermissionError):
        return "CAP_NET_ADMIN is missing; run as root, or add NET_ADMIN to the container's capabilities"
    return f"the kernel offers no nftables ({error}); load the nf_tables module"
