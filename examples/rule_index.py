"""Keeps a ConfigMap `rule-index` in each namespace that has rules, listing the accepted rules' VIPs."""

import tidegate
from tidegate.schemas.kubernetes import ConfigMap, Namespace
from tidegate.schemas.resources import NetworkRule


@tidegate.worker(Namespace, reads=[NetworkRule], owns=[ConfigMap], read_only=True)
def rule_index(namespace: Namespace, ctx: tidegate.Context) -> None:
    rules = ctx.list(NetworkRule, namespace.name)
    if not rules or namespace.deleting:
        return  # A child that is not named is deleted.
    vips = {
        rule.name: ",".join(rule.spec.vip_addresses)
        for rule in rules
        if rule.status.is_true("Accepted", rule.metadata.generation)
    }
    ctx.child(ConfigMap(metadata=tidegate.Metadata("rule-index", namespace.name), data=vips), exact=["data"])
