"""Makes UDP flows and pings follow the rules. They never close, so their first translation would last for ever."""

import ipaddress
import socket
from collections.abc import Callable, Iterable, Mapping

from tidegate.workers.node.kernel import conntrack
from tidegate.workers.node.kernel.conntrack import Flow
from tidegate.workers.node.kernel.elements import Endpoint, admitted_by, version_of, vip_of, weights_of
from tidegate.workers.node.kernel.netlink import Netlink
from tidegate.workers.node.model import Service

_ICMP = {4: socket.IPPROTO_ICMP, 6: socket.IPPROTO_ICMPV6}
# The kernel walks its whole table for each listing, however narrow the filter.
_MOST_NARROW_LISTINGS = 2


def strands_flows(old: Service | None, new: Service | None) -> bool:
    """Whether a UDP flow that was right for `old` can be wrong for `new`."""
    if old is None or new is None:
        return old != new
    return old.source_ranges != new.source_ranges or bool((+weights_of(old)).keys() - (+weights_of(new)).keys())


def stale_test(service: Service | None) -> Callable[[Flow], bool]:
    """Tells which UDP flows to an endpoint must go, given what now serves it."""
    if service is None:
        return lambda flow: (flow.backend_address, flow.backend_port) != (flow.address, flow.port)
    weights, networks = weights_of(service), admitted_by(service)
    prefixes: dict[int, set[int]] = {}
    for network in networks or ():
        prefixes.setdefault(int(network.netmask), set()).add(int(network.network_address))

    def is_stale(flow: Flow) -> bool:
        if not weights[f"{flow.backend_address} . {flow.backend_port}"]:
            return True
        if networks is None:
            return False
        client = int(ipaddress.ip_address(flow.client))
        return not any(client & mask in starts for mask, starts in prefixes.items())

    return is_stale


class FlowSweeper:
    """Notes where flows may be stale, and keeps the note until a sweep has succeeded."""

    def __init__(self, netlink: Netlink, services: Mapping[Endpoint, Service]) -> None:
        self._netlink = netlink
        self._services = services
        self._ports: set[tuple[str, int]] = set()
        self._whole_vips: set[str] = set()
        self._pinged: set[str] = set()

    def note_change(self, old: Service | None, new: Service | None) -> None:
        if (service := new or old) is None:
            return
        if service.protocol == "udp" and strands_flows(old, new):
            self._ports.add((vip_of(service), service.port))
        if bool(old and old.ping) != bool(new and new.ping):
            self._pinged.add(vip_of(service))

    def note_vips(self, vips: Iterable[str]) -> None:
        for vip in vips:
            self._whole_vips.add(vip)
            self._pinged.add(vip)

    @property
    def udp_pending(self) -> bool:
        return bool(self._ports or self._whole_vips)

    def sweep_udp(self) -> None:
        for version in (4, 6):
            ports = {port for port in self._ports if version_of(port[0]) == version}
            vips = {vip for vip in self._whole_vips if version_of(vip) == version}
            if vips or len(ports) > _MOST_NARROW_LISTINGS:
                self._sweep_udp(version, None)
            else:
                for port in ports:
                    self._sweep_udp(version, port)
            self._ports -= ports
            self._whole_vips -= vips

    def sweep_pings(self) -> None:
        """A ping has no state to lose, so all entries go; the next request is judged afresh."""
        for version in {version_of(vip) for vip in self._pinged}:
            listing = conntrack.flows(self._netlink, version, _ICMP[version])
            for flow in [flow for flow in listing if flow.address in self._pinged]:
                conntrack.forget(self._netlink, flow)
        self._pinged.clear()

    def _sweep_udp(self, version: int, only: tuple[str, int] | None) -> None:
        tests: dict[Endpoint, Callable[[Flow], bool]] = {}
        stale = []
        for flow in conntrack.flows(self._netlink, version, socket.IPPROTO_UDP, only):
            if flow.address in self._whole_vips or (flow.address, flow.port) in self._ports:
                endpoint = f"{flow.address} . {socket.IPPROTO_UDP} . {flow.port}"
                if endpoint not in tests:
                    tests[endpoint] = stale_test(self._services.get(endpoint))
                if tests[endpoint](flow):
                    stale.append(flow)
        for flow in stale:
            conntrack.forget(self._netlink, flow)
