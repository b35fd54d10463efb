"""The floor: the least that any controller must do. `floor CONCURRENCY NAMESPACE FRESH_NAMESPACE NODE`.

It knows the rules of the first namespace in advance and decides nothing. When a gateway appears there it writes each
rule's status as accepted, and when the gateway goes, as parked. It accepts each new rule of the second namespace.
"""

import asyncio
import sys

import aiohttp
import msgspec
import uvloop

from bench import bare


async def serve(concurrency: int, namespace: str, fresh_namespace: str, node: str) -> None:
    async with await bare.connect_as_peer(concurrency) as session:
        root = f"{bare.API}/namespaces/{namespace}"
        rules = (await bare.get(session, f"{root}/networkrules"))["items"]

        async def wake(rule: bare.Object) -> None:
            await bare.write_status(session, rule, bare.accepted(rule, node))

        async def park(rule: bare.Object) -> None:
            await bare.write_status(session, rule, bare.parked(rule))

        async def follow_gateways(watch: aiohttp.ClientResponse) -> None:
            async for line in watch.content:
                if act := {"ADDED": wake, "DELETED": park}.get(msgspec.json.decode(line)["type"]):
                    await bare.for_each(rules, act, concurrency)

        async def follow_fresh_rules(watch: aiohttp.ClientResponse) -> None:
            async for line in watch.content:
                if (event := msgspec.json.decode(line))["type"] == "ADDED":
                    await wake(event["object"])

        async def watch(collection: str) -> aiohttp.ClientResponse:
            version = (await bare.get(session, collection))["metadata"]["resourceVersion"]
            return await session.get(f"{collection}?watch=true&resourceVersion={version}")

        gateways = await watch(f"{root}/networkgateways")
        fresh_rules = await watch(f"{bare.API}/namespaces/{fresh_namespace}/networkrules")
        print("ready", flush=True)
        await asyncio.gather(follow_gateways(gateways), follow_fresh_rules(fresh_rules))


if __name__ == "__main__":
    uvloop.run(serve(int(sys.argv[1]), *sys.argv[2:5]))
