"""The floor: the least that any controller must do. Run as a script, in a process of its own.

It knows every rule in advance and decides nothing. When a gateway appears it writes each rule's status as accepted,
and when the gateway goes, as parked.
"""

import asyncio
import os
import ssl
import sys
import time
from collections.abc import Iterator
from typing import Any

import aiohttp
import msgspec
import uvloop

MERGE_PATCH = {"Content-Type": "application/merge-patch+json"}


class Version(msgspec.Struct, rename="camel"):
    resource_version: str


class Written(msgspec.Struct):
    metadata: Version


def status_patch(rule: dict[str, Any], node: str | None, now: str) -> bytes:
    spec, generation = rule["spec"], rule["metadata"]["generation"]
    accepted = {
        "type": "Accepted",
        "status": "True" if node else "False",
        "reason": "GatewayNodesRegistered" if node else "NoGatewayNodes",
        "message": "gateway nodes are registered" if node else "no gateway node is registered in this namespace",
        "observedGeneration": generation,
        "lastTransitionTime": now,
    }
    programmed = accepted | {
        "type": "Programmed",
        "status": "False",
        "reason": "NoReadyNodes" if node else "NotAccepted",
        "message": "no gateway node in the namespace is ready" if node else "the rule is not accepted",
    }
    status = {
        "conditions": [accepted, programmed],
        "observedGeneration": generation,
        "primaryNode": node,
        "holds": [f"{vip} {spec['protocol']} {spec['port']}" for vip in spec["vipAddresses"]] if node else None,
    }
    return msgspec.json.encode({"metadata": {"resourceVersion": rule["metadata"]["resourceVersion"]}, "status": status})


async def write_statuses(
    session: aiohttp.ClientSession, root: str, rules: Iterator[dict[str, Any]], node: str | None
) -> None:
    now = time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime())
    for rule in rules:
        url = f"{root}/networkrules/{rule['metadata']['name']}/status"
        async with session.patch(url, data=status_patch(rule, node, now), headers=MERGE_PATCH) as response:
            written = msgspec.json.decode(await response.read(), type=Written)
        rule["metadata"]["resourceVersion"] = written.metadata.resource_version


async def serve(root: str, certificate: str, concurrency: int) -> None:
    async with aiohttp.ClientSession(
        connector=aiohttp.TCPConnector(ssl=ssl.create_default_context(cafile=certificate), limit=0),
        headers={"Authorization": f"Bearer {os.environ['TOKEN']}"},
        timeout=aiohttp.ClientTimeout(),
        raise_for_status=True,
    ) as session:

        async def list_of(collection: str) -> Any:
            async with session.get(f"{root}/{collection}") as response:
                return msgspec.json.decode(await response.read())

        rules = (await list_of("networkrules"))["items"]
        # Listing many times over opens the connections, so that the handshakes are not timed.
        gateways, *_ = await asyncio.gather(*(list_of("networkgateways") for _ in range(concurrency + 1)))
        version = gateways["metadata"]["resourceVersion"]
        async with session.get(f"{root}/networkgateways?watch=true&resourceVersion={version}") as watch:
            print("ready", flush=True)
            async for line in watch.content:
                event = msgspec.json.decode(line)
                node = event["object"]["metadata"]["name"] if event["type"] == "ADDED" else None
                queue = iter(rules)
                await asyncio.gather(*(write_statuses(session, root, queue, node) for _ in range(concurrency)))


if __name__ == "__main__":
    uvloop.run(serve(sys.argv[1], sys.argv[2], int(sys.argv[3])))
