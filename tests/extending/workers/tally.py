"""Followers that write."""

import tidegate
from tidegate.schemas.kubernetes import ConfigMap
from tidegate.schemas.resources import NetworkRuleIntent


@tidegate.follower(reads=[NetworkRuleIntent], writes=[ConfigMap])
async def tally(following):
    """Counts each namespace's rules in a ConfigMap."""
    while True:
        changes = await following.changes()
        async with following.acting() as ctx:
            for namespace in {change.key.partition("/")[0] for change in changes}:
                if rules := ctx.list(NetworkRuleIntent, namespace):
                    ctx.apply(ConfigMap(metadata=tidegate.Metadata("tally", namespace), data={"n": str(len(rules))}))
                elif stale := ctx.get(ConfigMap, "tally", namespace):
                    ctx.delete(stale)
        for change in changes:
            if rule := change.new(NetworkRuleIntent):
                print(f"saw rule {rule.key}", flush=True)


@tidegate.follower(reads=[ConfigMap])
async def ticker(following):
    for delay in (3600, 0, 0.01):
        async with following.acting() as ctx:
            ctx.requeue(delay)
        while delay < 1 and await following.changes():
            pass
    print("both timers came due", flush=True)
    while True:
        await following.changes()
