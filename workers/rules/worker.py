"""The NetworkRule's reconciler. It names no watches: what it reads is what wakes it."""

import tidegate
from tidegate.schemas import names
from tidegate.schemas.resources import NetworkRule
from tidegate.workers.rules import acceptance, primary
from tidegate.workers.rules.primary import primary_node


@tidegate.worker(NetworkRule, reads=acceptance.READS, indexes=[*acceptance.INDEXES, *primary.INDEXES])
def rules(rule: NetworkRule, ctx: tidegate.Context) -> None:
    judge = acceptance.Judge(ctx)
    if refusal := judge.refusal(rule):
        ctx.condition(names.ACCEPTED, False, *refusal)
        ctx.status(primary_node=None, holds=None)
        return
    ctx.condition(names.ACCEPTED, True, names.GATEWAY_NODES_REGISTERED, "the namespace has gateway nodes")
    holds = [str(endpoint) for endpoint in acceptance.endpoints(rule)]
    ctx.status(primary_node=primary_node(rule, judge, ctx), holds=holds)
