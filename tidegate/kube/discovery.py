"""Which kinds the API server serves."""

import asyncio
import time
from collections.abc import Mapping
from typing import NamedTuple

import msgspec

from tidegate.kube.client import Kube
from tidegate.schemas.kinds import Kind, Model

_AGGREGATED = "application/json;g=apidiscovery.k8s.io;v=v2;as=APIGroupDiscoveryList"


class _Name(Model, frozen=True):
    name: str = ""
    kind: str = ""


class _Resource(Model, frozen=True):
    resource: str
    scope: str
    response_kind: _Name = _Name()
    verbs: tuple[str, ...] | None = None
    short_names: tuple[str, ...] = ()


class _Version(Model, frozen=True):
    version: str
    resources: tuple[_Resource, ...] = ()
    freshness: str = "Current"


class _Group(Model, frozen=True):
    metadata: _Name = _Name()
    versions: tuple[_Version, ...] = ()


class _Groups(Model, frozen=True):
    items: tuple[_Group, ...]


class Discovery(NamedTuple):
    kinds: dict[str, Kind]
    # Groups whose own server does not answer, so that their kinds are unknown.
    silent_groups: set[str]
    short_names: Mapping[str, tuple[str, ...]] = {}


async def discover(kube: Kube) -> Discovery:
    """Every kind that can be listed and watched, at its preferred version."""
    short_names: dict[str, tuple[str, ...]] = {}
    found = Discovery({}, set(), short_names)
    for root in ("/api", "/apis"):
        for group in msgspec.json.decode(await kube.request("GET", root, accept=_AGGREGATED), type=_Groups).items:
            for version in group.versions:
                if version.freshness != "Current":
                    found.silent_groups.add(group.metadata.name)
                api_version = f"{group.metadata.name}/{version.version}".removeprefix("/")
                for served in version.resources:
                    if {"list", "watch"} <= set(served.verbs or ()):
                        namespaced = served.scope == "Namespaced"
                        kind = Kind(api_version, served.response_kind.kind, served.resource, namespaced)
                        found.kinds.setdefault(kind.id, kind)
                        short_names.setdefault(kind.id, served.short_names)
    return found


class Discoverer:
    """Lets the mirrors, which all ask at about the same time, share one answer."""

    def __init__(self, kube: Kube) -> None:
        self._kube = kube
        self._lock = asyncio.Lock()
        self._last = (-float("inf"), Discovery({}, set()))

    async def discover(self, max_age: float = 0) -> Discovery:
        asked = time.monotonic()
        async with self._lock:
            if self._last[0] < asked - max_age:
                self._last = (time.monotonic(), await discover(self._kube))
        return self._last[1]
