"""The worker of the scaling benchmark. It waits as one would for another system, and writes nothing."""

import asyncio

import tidegate
from tidegate.schemas.resources import NetworkGatewayIntent, NetworkRuleIntent

WAIT_SECONDS = 0.05


@tidegate.worker(NetworkRuleIntent, reads=[NetworkGatewayIntent])
async def waiting(rule: NetworkRuleIntent, ctx: tidegate.Context) -> None:
    ctx.list(NetworkGatewayIntent, namespace=rule.namespace)
    await asyncio.sleep(WAIT_SECONDS)
