"""Which node a rule's traffic should prefer."""

import hashlib
from collections.abc import Collection
from contextlib import suppress

from tidegate import Index, Reading, Unreadable
from tidegate.schemas import names
from tidegate.schemas.addresses import canonical
from tidegate.schemas.resources import NetworkRule
from tidegate.workers.rules.acceptance import Judge

BY_VIP = Index(NetworkRule, "metadata.namespace", "spec.vipAddresses[]|ip")
BY_VIP_AND_REASON = Index(NetworkRule, "metadata.namespace", "spec.vipAddresses[]|ip", "status.conditions[].reason")
INDEXES = (BY_VIP, BY_VIP_AND_REASON)


def primary_node(rule: NetworkRule, judge: Judge, view: Reading) -> str | None:
    nodes = {gateway.node for gateway in judge.pool(rule.namespace) if not gateway.spec.drain}
    if not nodes:
        return None
    # Routes are announced by address, so all rules on one VIP must prefer the same node.
    elders = [elder for address in rule.spec.vip_addresses if (elder := _eldest(rule, address, judge, view))]
    leader = min(elders, key=lambda elder: elder.seniority, default=rule)
    if leader.status.primary_node in nodes:
        return leader.status.primary_node
    return rendezvous(leader.spec.vpc_ref or canonical(leader.spec.vip_addresses[0]), nodes)


def rendezvous(subject: str, nodes: Collection[str]) -> str:
    """A node's leaving changes the choice only for the subjects that had chosen it."""
    return max(sorted(nodes), key=lambda node: hashlib.sha256(f"{subject}\0{node}".encode()).digest())


def _eldest(rule: NetworkRule, address: str, judge: Judge, view: Reading) -> NetworkRule | None:
    """The oldest accepted rule on this VIP, if that is not the rule itself."""
    # Asking only for the oldest keeps a thousand rules on one VIP from each reading the others. The oldest of all
    # comes first because it is known before any status is written.
    for index, values in ((BY_VIP, ()), (BY_VIP_AND_REASON, (names.GATEWAY_NODES_REGISTERED,))):
        with suppress(Unreadable):
            oldest = view.oldest(index, rule.namespace, address, *values)
            if oldest is None or oldest.seniority >= rule.seniority:
                return None
            if not judge.refusal(oldest):
                return oldest
    return None
