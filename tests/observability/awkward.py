"""Fails or blocks the event loop, as a labelled ConfigMap says."""

import time
from pathlib import Path

import tidegate

CONFIG_MAP = tidegate.Kind("v1", "ConfigMap", "configmaps", labels="example.com/awkward")


@tidegate.worker(CONFIG_MAP, name="awkward")
async def misbehave(config_map, ctx):
    if "while" not in config_map["data"]:
        raise ValueError("as asked")
    while Path(config_map["data"]["while"]).exists():
        time.sleep(0.05)
