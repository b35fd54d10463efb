"""Workers that handle the values of the Secret `source` carelessly, for ConfigMaps that name the way."""

import tidegate
from tidegate.schemas.kubernetes import ConfigMap, Secret


async def echo(value):
    return value


@tidegate.worker(ConfigMap, owns=[Secret], secrets=True)
async def leaky(config, ctx):
    if not (way := config.data.get("leak")):
        return
    values = await ctx.secret("source", config.namespace)
    password = values["password"].decode()
    if way == "raise":
        raise ValueError(f"{password} in {values}")
    if way == "refused":
        ctx.annotate(f"not a key/{password}/", "x")
    ctx.event("Copied", password)
    copy = {"password": await ctx.call(echo, password, record=True)}
    ctx.child({"apiVersion": "v1", "kind": "Secret", "metadata": {"name": way}, "stringData": copy})
