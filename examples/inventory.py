"""An async worker: it keeps each rule registered with an HTTP service, and notes the id that it was given.

TIDEGATE_INVENTORY_URL=http://127.0.0.1:8080 tidegate worker examples/inventory.py
"""

import aiohttp
import tenacity

import tidegate
from tidegate.schemas.resources import NetworkRuleIntent

FINALIZER = "example.com/inventory"


# These retries cover a blip. When they run out the reconcile fails, and the router retries it with backoff.
@tenacity.retry(
    retry=tenacity.retry_if_exception_type((aiohttp.ClientError, TimeoutError)),
    wait=tenacity.wait_exponential(0.1),
    stop=tenacity.stop_after_attempt(3),
    reraise=True,
)
async def send(method: str, url: str, body: object = None) -> str:
    async with aiohttp.request(method, url, json=body, timeout=aiohttp.ClientTimeout(5)) as response:
        if (method, response.status) != ("DELETE", 404):
            response.raise_for_status()
        return await response.text()


@tidegate.worker(NetworkRuleIntent, finalizer=FINALIZER, settings={"inventory_url": "http://127.0.0.1:8080"})
async def inventory(rule: NetworkRuleIntent, ctx: tidegate.Context) -> None:
    # Any reconcile may be repeated, so both requests are idempotent. `record` lets a replay use their answers.
    url, held = f"{ctx.setting('inventory_url')}/rules/{rule.key}", FINALIZER in rule.metadata.finalizers
    if rule.deleting:
        if held:
            await ctx.call(send, "DELETE", url, record=True)
        return
    ctx.hold()
    # The finalizer is stored first, so that no entry can outlive its rule. That write wakes this worker again.
    if held:
        entry = {"vips": rule.spec.vip_addresses, "port": rule.spec.port}
        ctx.annotate("example.com/inventory-id", await ctx.call(send, "PUT", url, entry, record=True))
