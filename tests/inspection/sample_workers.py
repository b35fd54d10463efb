"""Workers on ConfigMaps. Whenever `caller` really calls out, it adds a line to the file `calls`."""

import asyncio
from pathlib import Path

import tidegate
from tidegate.schemas.kubernetes import ConfigMap


@tidegate.worker(ConfigMap)
def sizer(config, ctx):
    if "error" in config.data:
        raise ValueError(config.data["error"])
    if "size" in config.data:
        size = int(config.data["size"])
        ctx.annotate("example.com/class", "large" if size > 10 else "small")


async def ask(question):
    with Path("calls").open("a") as calls:
        print(question, file=calls)
    return question.upper()


@tidegate.worker(ConfigMap)
async def caller(config, ctx):
    if "ask" in config.data:
        await asyncio.sleep(0.01)
        answer = await ctx.call(ask, config.data["ask"], record=config.name == "recorded")
        ctx.annotate("example.com/answer", answer)
