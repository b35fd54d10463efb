"""Raises on the rule named `cursed` while the file `$CURSE` exists."""

import os
from pathlib import Path

import tidegate
from tidegate.schemas.resources import NetworkRule

REPLAYS = False


@tidegate.worker(NetworkRule, name="fragile")
def reconcile(rule, ctx):
    if rule.name == "cursed" and Path(os.environ["CURSE"]).exists():
        raise ValueError("the curse holds")
    ctx.condition("Ready", True, "Fine")
