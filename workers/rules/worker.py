"""The NetworkRule's reconciler. It names no watches: what it reads is what wakes it."""

import tidegate
from tidegate.schemas import names
from tidegate.schemas.resources import BGPAdvertisement, NetworkRule
from tidegate.workers.rules import acceptance, advertising, primary, programming


@tidegate.worker(
    NetworkRule,
    reads=[*acceptance.READS, *advertising.READS],
    indexes=[*acceptance.INDEXES, *primary.INDEXES, *programming.INDEXES, advertising.CLAIMS],
    owns=[BGPAdvertisement],
)
def rules(rule: NetworkRule, ctx: tidegate.Context) -> None:
    held = names.finalizer("rules") in rule.metadata.finalizers
    if rule.deleting:
        # Its advertisement is pruned now. A node reports having seen this only once it has stopped forwarding.
        if held and not programming.all_have_seen(rule, programming.ready_gateways(ctx, rule.namespace), ctx):
            ctx.hold()
        return
    if held:
        ctx.hold()

    judge = acceptance.Judge(ctx)
    if refusal := judge.refusal(rule):
        ctx.condition(names.ACCEPTED, False, *refusal)
        ctx.condition(names.PROGRAMMED, False, names.NOT_ACCEPTED, "the rule is not accepted")
        ctx.status(primary_node=None, holds=None)
        return
    node = primary.primary_node(rule, judge, ctx)
    ctx.condition(names.ACCEPTED, True, names.GATEWAY_NODES_REGISTERED, "the namespace has gateway nodes")
    ctx.status(primary_node=node, holds=[str(endpoint) for endpoint in acceptance.endpoints(rule)])

    gateways = programming.ready_gateways(ctx, rule.namespace)
    ctx.condition(names.PROGRAMMED, *programming.progress(rule, gateways, ctx))
    if gateways:
        ctx.hold()
    if advertisement := advertising.advertisement(rule, node, ctx):
        ctx.child(advertisement)
