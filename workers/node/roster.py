"""Keeps things in order: a VIP is forwarded before it is announced, and until after it is withdrawn."""

from collections.abc import Callable, Collection, Mapping
from typing import NamedTuple

from tidegate.schemas.addresses import family, host_prefix
from tidegate.workers.node.model import Service
from tidegate.workers.node.translation import Duty

# How long routers get to act on a withdrawal, and how long we wait for BIRD to make one.
_PROPAGATION_SECONDS = 0.5
_WITHDRAWAL_SECONDS = 5

Forward = Callable[[Mapping[str, tuple[Service, ...]]], dict[str, str]]


class _Leaving(NamedTuple):
    vip: str
    since: float
    until: float


def _leaving_key(service: Service) -> str:
    """No rule's key has a space."""
    return f"leaving {service.vip} {service.protocol} {service.port}"


def is_leaving(key: str) -> bool:
    return " " in key


class Roster:
    def __init__(self, node: str, forward: Forward) -> None:
        self._node = node
        self._forward = forward
        self._started = False
        self.duties: dict[str, Duty] = {}
        # Why the kernel refused a rule.
        self.refused: dict[str, str] = {}
        self._served: dict[str, tuple[Service, ...]] = {}
        self._leaving: dict[str, _Leaving] = {}
        # For each VIP, the rules that want it announced, and whether as primary.
        self._announcers: dict[str, dict[str, bool]] = {}
        self._routes: dict[str, bool] = {}
        self._in_bird: Collection[str] = ()
        self.routes_changed = False

    @property
    def routes(self) -> dict[str, bool]:
        return dict(self._routes)

    @property
    def next_removal(self) -> float | None:
        return min((leaving.until for leaving in self._leaving.values()), default=None)

    @property
    def leaving_since(self) -> float:
        """When the oldest change was made whose removal is still to come."""
        return min((leaving.since for leaving in self._leaving.values()), default=float("inf"))

    def update(self, changes: Mapping[str, Duty | None], families: Collection[int], now: float) -> None:
        """`families` are those that this node serves: none, if it is not in the pool."""
        kernel: dict[str, tuple[Service, ...]] = {}
        dropped: list[Service] = []
        for key, duty in changes.items():
            before = self._served.get(key, ())
            for service in before:
                self._announce(key, service.vip, None)
            services = tuple(service for service in duty.services if family(service.vip) in families) if duty else ()
            if services != before:
                kernel[key] = services
                dropped += before
            self.refused.pop(key, None)
            if duty:
                self.duties[key] = duty
            else:
                self.duties.pop(key, None)

        taken = {_leaving_key(service) for services in kernel.values() for service in services}
        kept = {
            vip for duty in changes.values() if duty and families for vip in duty.announced if family(vip) in families
        }
        for key in [key for key, leaving in self._leaving.items() if key in taken or leaving.until <= now]:
            del self._leaving[key]
            kernel[key] = ()
        for service in dropped:
            withdrawn = service.vip not in self._announcers and service.vip not in kept
            if withdrawn and host_prefix(service.vip) in self._in_bird and _leaving_key(service) not in taken:
                self._leaving[_leaving_key(service)] = _Leaving(service.vip, now, now + _WITHDRAWAL_SECONDS)
                kernel[_leaving_key(service)] = (service,)

        refused = self._forward(kernel) if kernel or not self._started else {}
        self._started = True
        vips = {service.vip for service in dropped}
        for key, duty in changes.items():
            vips.update(service.vip for service in self._served.get(key, ()))
            services = () if key in refused else kernel.get(key, self._served.get(key, ()))
            self._served[key] = services
            if not services:
                del self._served[key]
            if key in refused:
                self.refused[key] = refused[key]
            for service in services:
                vips.add(service.vip)
                if duty and service.vip in duty.announced:
                    self._announce(key, service.vip, duty.primary == self._node)
        for vip in vips:
            self._route(vip)

    def lost(self, refused: Mapping[str, str], now: float) -> None:
        """The kernel no longer has these rules. They are withdrawn, and count as refused until they are retried."""
        duties = {key: self.duties[key] for key in refused if key in self.duties}
        self.update(duties, (), now)
        self.refused |= {key: refused[key] for key in duties}

    def _announce(self, key: str, vip: str, primary: bool | None) -> None:
        if primary is not None:
            self._announcers.setdefault(vip, {})[key] = primary
        elif vip in self._announcers:
            self._announcers[vip].pop(key, None)
            if not self._announcers[vip]:
                del self._announcers[vip]

    def _route(self, vip: str) -> None:
        prefix, primary = host_prefix(vip), any(self._announcers[vip].values()) if vip in self._announcers else None
        if self._routes.get(prefix) != primary:
            self.routes_changed = True
            if primary is None:
                del self._routes[prefix]
            else:
                self._routes[prefix] = primary

    def announcing(self, prefixes: Collection[str]) -> None:
        """BIRD is about to be given these, so from now on routers may know of them."""
        self._in_bird = {*self._in_bird, *prefixes}

    def announced(self, prefixes: Collection[str], now: float) -> None:
        """BIRD has taken exactly these."""
        self._in_bird = prefixes
        for key, leaving in self._leaving.items():
            if host_prefix(leaving.vip) not in prefixes or leaving.vip in self._announcers:
                self._leaving[key] = leaving._replace(until=min(leaving.until, now + _PROPAGATION_SECONDS))
