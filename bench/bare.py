"""The leanest client of the API server: for setting up, for the floor, and for kopf's writes."""

import asyncio
import os
import ssl
import time
from collections.abc import Awaitable, Callable, Iterable
from typing import Any, TypeVar

import aiohttp
import msgspec

from tidegate.schemas import names

API = "/apis/tidegate.dev/v1alpha1"
_STATUS = f"status?fieldManager={names.field_manager('rules')}"
_MERGE_PATCH = {"Content-Type": "application/merge-patch+json"}

Object = dict[str, Any]
_Item = TypeVar("_Item")


class _Version(msgspec.Struct, rename="camel"):
    resource_version: str


class _Written(msgspec.Struct):
    metadata: _Version


def credentials() -> tuple[str, str, str]:
    """The server, certificate and token that the benchmark gave this peer."""
    return os.environ["SERVER"], os.environ["CERTIFICATE"], os.environ["TOKEN"]


def connect(url: str, certificate: str, token: str) -> aiohttp.ClientSession:
    return aiohttp.ClientSession(
        url,
        connector=aiohttp.TCPConnector(
            ssl=ssl.create_default_context(cafile=certificate), limit=0, keepalive_timeout=600
        ),
        headers={"Authorization": f"Bearer {token}", "Accept-Encoding": "identity"},
        timeout=aiohttp.ClientTimeout(),
        raise_for_status=True,
    )


async def connect_as_peer(concurrency: int) -> aiohttp.ClientSession:
    """With the connections open, so that no handshake is timed."""
    session = connect(*credentials())
    await asyncio.gather(*(get(session, f"{API}/networkgateways") for _ in range(concurrency + 2)))
    return session


async def get(session: aiohttp.ClientSession, path: str) -> Any:
    async with session.get(path) as response:
        return msgspec.json.decode(await response.read())


async def for_each(items: Iterable[_Item], act: Callable[[_Item], Awaitable[None]], concurrency: int) -> None:
    queue = iter(items)

    async def work() -> None:
        for item in queue:
            await act(item)

    await asyncio.gather(*(work() for _ in range(concurrency)))


def endpoints(rule: Object) -> list[str]:
    spec = rule["spec"]
    return [f"{vip} {spec['protocol']} {spec['port']}" for vip in spec["vipAddresses"]]


def accepted(rule: Object, node: str) -> Object:
    """The status that Tidegate gives a rule whose gateway has no agent yet."""
    unready = f"no gateway node in namespace {rule['metadata']['namespace']} is ready"
    return _status(
        rule,
        ("Accepted", "True", names.GATEWAY_NODES_REGISTERED, "the namespace has gateway nodes"),
        ("Programmed", "False", names.NO_READY_NODES, unready),
    ) | {"primaryNode": node, "holds": endpoints(rule)}


def refused(rule: Object, reason: str, message: str) -> Object:
    return _status(
        rule,
        ("Accepted", "False", reason, message),
        ("Programmed", "False", names.NOT_ACCEPTED, "the rule is not accepted"),
    ) | {"primaryNode": None, "holds": None}


def parked(rule: Object) -> Object:
    return refused(rule, names.NO_GATEWAY_NODES, f"namespace {rule['metadata']['namespace']} has no NetworkGateway")


async def write_status(session: aiohttp.ClientSession, rule: Object, status: Object) -> None:
    """Also brings `rule` up to date."""
    metadata = rule["metadata"]
    path = f"{API}/namespaces/{metadata['namespace']}/networkrules/{metadata['name']}/{_STATUS}"
    patch = msgspec.json.encode({"metadata": {"resourceVersion": metadata["resourceVersion"]}, "status": status})
    async with session.patch(path, data=patch, headers=_MERGE_PATCH) as response:
        written = msgspec.json.decode(await response.read(), type=_Written)
    metadata["resourceVersion"], rule["status"] = written.metadata.resource_version, status


def _status(rule: Object, *conditions: tuple[str, str, str, str]) -> Object:
    observed = {"observedGeneration": rule["metadata"]["generation"]}
    stamp = observed | {"lastTransitionTime": time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime())}
    fields = ("type", "status", "reason", "message")
    return observed | {"conditions": [dict(zip(fields, each, strict=True)) | stamp for each in conditions]}
