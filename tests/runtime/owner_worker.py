"""A worker that does whatever its ConfigMap's `plan` says."""

import asyncio
import json
from pathlib import Path

import tidegate
from tidegate.schemas.kubernetes import ConfigMap, Secret

ACCOUNT = tidegate.Kind("v1", "ServiceAccount", "serviceaccounts")
SERVICE = tidegate.Kind("v1", "Service", "services")
QUOTA = tidegate.Kind("v1", "LimitRange", "limitranges")


@tidegate.worker(
    ConfigMap, name="owner", reads=[QUOTA], owns=[SERVICE, Secret], writes=[ACCOUNT], secrets=True, timeout=3
)
async def owner(config, ctx):
    plan = json.loads(config.data.get("plan", "{}"))
    if plan.get("hold") and (not config.deleting or ctx.list(QUOTA, config.namespace)):
        ctx.hold()
    for child in [] if config.deleting else plan.get("children", ()):
        ctx.child(child)
    for desired in plan.get("apply", ()):
        ctx.apply(desired)
    for desired in plan.get("claim", ()):
        ctx.claim(desired)
    for name, present in plan.get("finalizers", {}).items():
        if account := ctx.get(ACCOUNT, name, config.namespace):
            ctx.finalizer(account, "example.com/used", present)
    for name in plan.get("delete", ()):
        if account := ctx.get(ACCOUNT, name, config.namespace):
            ctx.delete(account)
    if "requeue" in plan:
        with Path(plan["requeue"]).open("a") as marks:
            marks.write("x")
        ctx.requeue(0.05)
    if "leak" in plan:
        raise ValueError(await ctx.secret(plan["leak"], config.namespace))
    if "hang" in plan:
        await ctx.call(asyncio.Event().wait)
    if "fail" in plan:
        raise RuntimeError("as planned")
    if "mark" in plan:
        ctx.annotate("example.com/mark", plan["mark"])
        ctx.event("Marked", plan["mark"])
