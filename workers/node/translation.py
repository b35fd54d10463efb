"""What one rule asks of a node."""

from typing import NamedTuple

from tidegate import Reading
from tidegate.schemas import names
from tidegate.schemas.addresses import canonical, family, host_prefix
from tidegate.schemas.resources import BGPAdvertisement, NetworkRule
from tidegate.workers.node.model import Service, Target
from tidegate.workers.rules.acceptance import Judge, endpoints
from tidegate.workers.rules.programming import is_current


class Duty(NamedTuple):
    generation: int = 0
    services: tuple[Service, ...] = ()
    # The VIPs to announce, and the node that they should prefer.
    announced: frozenset[str] = frozenset()
    primary: str | None = None
    # Whether the rule's status waits for this node's report.
    awaited: bool = False


def duty(rule: NetworkRule, view: Reading) -> Duty:
    """It judges the rule itself, so it need not wait for the status, and never serves an edit unchecked."""
    if rule.deleting or Judge(view).refusal(rule):
        return Duty(rule.metadata.generation, awaited=rule.deleting)
    spec = rule.spec
    targets = [Target(canonical(backend.address), backend.port, backend.weight) for backend in spec.backends]
    services = tuple(
        Service(
            vip,
            spec.protocol,
            spec.port,
            tuple(target for target in targets if family(target.address) == family(vip)),
            spec.refused(family(vip)),
            spec.source_ranges,
            spec.session_affinity,
            spec.preserve_client_ip,
            spec.enable_icmp,
        )
        for vip, _, _ in endpoints(rule)
    )
    # A report from before the rule is marked as accepted counts for nothing, and would only delay the one that does.
    awaited = is_current(rule, names.ACCEPTED) and not is_current(rule, names.PROGRAMMED)
    result = Duty(rule.metadata.generation, services, awaited=awaited)
    advertisement = view.get(BGPAdvertisement, rule.name, rule.namespace)
    if advertisement is None or advertisement.deleting or not rule.status.is_true(names.ACCEPTED):
        return result
    announced = frozenset(
        service.vip for service in services if host_prefix(service.vip) in advertisement.spec.prefixes
    )
    return result._replace(announced=announced, primary=advertisement.spec.primary_node)
