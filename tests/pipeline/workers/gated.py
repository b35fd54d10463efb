"""Notes a rule's gateways. While the file `$GATE/NAME` exists, that rule waits between its read and its decision."""

import asyncio
import os
from pathlib import Path

import tidegate
from tidegate.schemas.resources import NetworkGatewayIntent, NetworkRuleIntent

REPLAYS = False


@tidegate.worker(NetworkRuleIntent, name="gated", reads=[NetworkGatewayIntent])
async def reconcile(rule, ctx):
    names = sorted(gateway.name for gateway in ctx.list(NetworkGatewayIntent, namespace=rule.namespace))
    gate = Path(os.environ["GATE"]) / rule.name
    if gate.exists():
        gate.with_suffix(".reached").touch()
        while gate.exists():
            await asyncio.sleep(0.01)
        gate.with_suffix(".passed").touch()
    ctx.annotate("example.com/saw", ",".join(names) or "nothing")
