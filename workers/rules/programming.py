"""Whether the gateway nodes have a rule in their kernels."""

from collections.abc import Iterator
from typing import NamedTuple

from tidegate import Index, Reading
from tidegate.schemas import names
from tidegate.schemas.addresses import family
from tidegate.schemas.resources import NetworkGateway, NetworkRule, NodeReport

# Through indexes, so that neither a heartbeat nor a report wakes a rule that it does not concern.
BY_CONDITION = Index(NetworkGateway, "metadata.namespace", "status.conditions[].type", "status.conditions[].status")
FAILURES = Index(NodeReport, "metadata.namespace", "spec.failed[].name")
INDEXES = (BY_CONDITION, FAILURES)


class Progress(NamedTuple):
    programmed: bool
    reason: str
    message: str


def ready_gateways(view: Reading, namespace: str) -> list[NetworkGateway]:
    return [gateway for gateway in view.lookup(BY_CONDITION, namespace, names.READY, "True") if not gateway.deleting]


def is_current(rule: NetworkRule, type: str) -> bool:
    """Whether the condition is true of this generation."""
    return rule.status.is_true(type, rule.metadata.generation)


def all_have_seen(rule: NetworkRule, gateways: list[NetworkGateway], view: Reading) -> bool:
    reports = (view.get(NodeReport, gateway.node, rule.namespace) for gateway in gateways)
    return all(report and view.includes(report.spec.position, rule) for report in reports)


def progress(rule: NetworkRule, gateways: list[NetworkGateway], view: Reading) -> Progress:
    if not gateways:
        return Progress(False, names.NO_READY_NODES, f"no gateway node in namespace {rule.namespace} is ready")
    if failure := next(_failures(rule, gateways, view), None):
        return Progress(False, names.FAILED, failure)
    # A node that has seen the rule marked as accepted has also seen whatever made it so. The reports are read first,
    # so that a report wakes the rule next, and not its own status.
    if not is_current(rule, names.PROGRAMMED) and not (
        all_have_seen(rule, gateways, view) and is_current(rule, names.ACCEPTED)
    ):
        return Progress(False, names.PENDING, "waiting for the ready nodes to apply this generation")
    served = {family(address) for address in rule.spec.vip_addresses}
    stray = [backend.address for backend in rule.spec.backends if family(backend.address) not in served]
    note = f", without {len(stray)} backends of another address family, such as {stray[0]}" if stray else ""
    return Progress(True, names.PROGRAMMED, f"every ready node forwards it{note}")


def _failures(rule: NetworkRule, gateways: list[NetworkGateway], view: Reading) -> Iterator[str]:
    reachable = {family(backend.address) for backend in rule.spec.backends}
    for vip in rule.spec.vip_addresses:
        if reachable and family(vip) not in reachable and not rule.spec.refused(family(vip)):
            example = rule.spec.backends[0].address
            yield f"VIP {vip} refuses connections: its backends, such as {example}, are of the other address family"
        for gateway in gateways:
            yield from (
                f"node {gateway.node}: {out.message}" for out in gateway.status.outages if out.family == family(vip)
            )
    ready = {gateway.node for gateway in gateways}
    for report in view.lookup(FAILURES, rule.namespace, rule.name):
        for failed in report.spec.failed:
            if report.name in ready and failed.name == rule.name and failed.generation in (0, rule.metadata.generation):
                yield f"node {report.name}: {failed.message}"
