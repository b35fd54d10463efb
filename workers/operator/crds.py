"""Installs Gateway API's CRDs. It never owns or deletes one, since that would delete every object of the kind."""

import asyncio
import re
import time
from collections.abc import Collection
from typing import Any

import tidegate
from tidegate.schemas import gateway_api, names
from tidegate.schemas.kubernetes import CustomResourceDefinition
from tidegate.schemas.resources import GatewayAPI
from tidegate.workers.operator import source
from tidegate.workers.operator.repairs import Repairs

REQUIRED = {f"{resource.KIND.plural}.{gateway_api.GROUP}" for resource in gateway_api.KINDS}
_OTHERS = ("backendtlspolicies", "grpcroutes", "httproutes", "listenersets", "tlsroutes")
MANAGED = REQUIRED | {f"{plural}.{gateway_api.GROUP}" for plural in _OTHERS}

BY_GROUP = tidegate.Index(CustomResourceDefinition, "spec.group")

_RETRY_SECONDS = 2
_RETRY_URL_SECONDS = 10
_FRESH_SECONDS = 600
_EXACT = ("spec.versions",)

_fetched: dict[str, tuple[float, dict[str, dict[str, Any]]]] = {}


async def _fetch(location: str) -> dict[str, dict[str, Any]]:
    if location not in _fetched or time.monotonic() > _fetched[location][0]:
        crds = {crd["metadata"]["name"]: crd for crd in await asyncio.to_thread(source.read, location)}
        # One that lacks something is likely to be mended.
        _fetched[location] = (time.monotonic() + (_FRESH_SECONDS if crds.keys() >= REQUIRED else 0), crds)
    return _fetched[location][1]


async def _wanted(existing: Collection[str], ctx: tidegate.Context) -> tuple[dict[str, dict[str, Any]], str]:
    """The source's CRDs, and what is wrong with it."""
    location, problem = ctx.setting("gateway_api_crds"), ""
    try:
        wanted = await ctx.call(_fetch, location)
    except source.SourceError as error:
        wanted, problem = {}, str(error)
    if not problem and (lacking := REQUIRED.difference(wanted, existing)):
        problem = f"{location} lacks {', '.join(sorted(lacking))}"
    if problem:
        ctx.requeue(_RETRY_URL_SECONDS if location.startswith("https:") else _RETRY_SECONDS)
    return wanted, problem


def _release(annotations: dict[str, str]) -> tuple[int, ...]:
    return tuple(map(int, re.findall(r"\d+", annotations.get(gateway_api.BUNDLE_VERSION, ""))[:3]))


def _would_lose_something(desired: dict[str, Any], existing: CustomResourceDefinition) -> bool:
    """A newer release, or the experimental channel, has fields whose values the API server would drop."""
    ours, theirs = desired["metadata"].get("annotations", {}), existing.metadata.annotations
    narrower = theirs.get(gateway_api.CHANNEL) == "experimental" != ours.get(gateway_api.CHANNEL)
    return narrower or _release(theirs) > _release(ours)


@tidegate.worker(
    GatewayAPI,
    name="operator-crds",
    indexes=[BY_GROUP],
    writes=[CustomResourceDefinition],
    deletes=False,
    settings={"gateway_api_crds": source.RELEASE},
)
async def crds(api: GatewayAPI, ctx: tidegate.Context) -> None:
    if api.deleting:
        return
    existing = {crd.name: crd for crd in ctx.lookup(BY_GROUP, gateway_api.GROUP)}
    restoring = api.spec.crd_management == "Reconcile"
    wanted, problem = await _wanted(existing, ctx) if restoring or MANAGED - existing.keys() else ({}, "")
    unmanaged, repairs = existing.keys() - MANAGED, Repairs(api, names.CRDS_READY, ctx)
    for name in sorted(MANAGED):
        desired, found = wanted.get(name), existing.get(name)
        if restoring and desired and found and _would_lose_something(desired, found):
            unmanaged.add(name)
        if desired and not found:
            repairs.check(CustomResourceDefinition.KIND, desired)
            ctx.claim(desired)
        elif desired and restoring and name not in unmanaged:
            repairs.check(CustomResourceDefinition.KIND, desired, _EXACT)
            # One that is right is not even marked as ours.
            if ctx.difference(desired, exact=_EXACT):
                ctx.apply(desired, exact=_EXACT)
        else:
            repairs.remember(CustomResourceDefinition.KIND, name, found.metadata.uid if found else None)
    ctx.status(unmanagedCRDs=sorted(unmanaged) or None)

    awaited = sorted(name for name in REQUIRED if name not in existing or not _is_established(existing[name]))
    if problem:
        ctx.condition(names.CRDS_READY, not awaited, names.SOURCE_UNREADABLE, problem)
    elif awaited:
        ctx.condition(names.CRDS_READY, False, names.WAITING, f"not established yet: {', '.join(awaited)}")
    else:
        ctx.condition(names.CRDS_READY, True, names.READY)


def _is_established(crd: CustomResourceDefinition) -> bool:
    return crd.status.is_true("Established") and not crd.deleting
