"""Whether a rule is accepted. It only reads, so that any process with a view comes to the same verdict."""

from collections.abc import Iterator
from typing import NamedTuple

from tidegate import Index, Reading, Unreadable
from tidegate.schemas import names
from tidegate.schemas.addresses import canonical, defect
from tidegate.schemas.kubernetes import Node
from tidegate.schemas.resources import NetworkGatewayIntent, NetworkRule, NetworkRuleIntent

CLAIMANTS = Index(NetworkRuleIntent, "spec.vipAddresses[]|ip", "spec.protocol=tcp", "spec.port")
HOLDERS = Index(NetworkRuleIntent, "status.holds[]")
NODE_ADDRESSES = Index(Node, "status.addresses[].address|ip")

READS = (NetworkGatewayIntent, NetworkRule)
INDEXES = (CLAIMANTS, HOLDERS, NODE_ADDRESSES)


class Endpoint(NamedTuple):
    address: str
    protocol: str
    port: int

    def __str__(self) -> str:
        return f"{self.address} {self.protocol} {self.port}"


class Refusal(NamedTuple):
    reason: str
    message: str


def endpoints(rule: NetworkRuleIntent) -> list[Endpoint]:
    addresses = dict.fromkeys(map(canonical, rule.spec.vip_addresses))
    return [Endpoint(address, rule.spec.protocol, rule.spec.port) for address in addresses]


class Judge:
    """Verdicts on one snapshot. They depend on each other, so each is worked out once."""

    def __init__(self, view: Reading) -> None:
        self._view = view
        self._pools: dict[str, list[NetworkGatewayIntent]] = {}
        self._unfit: dict[str, Refusal | None] = {}
        self._verdicts: dict[str, Refusal | None] = {}

    def pool(self, namespace: str) -> list[NetworkGatewayIntent]:
        if namespace not in self._pools:
            try:
                pool = [gateway for gateway in self._view.list(NetworkGatewayIntent, namespace) if not gateway.deleting]
            except Unreadable as error:
                pool = [gateway for gateway in error.readable if not gateway.deleting]
                if not pool:
                    raise
            self._pools[namespace] = pool
        return self._pools[namespace]

    def refusal(self, rule: NetworkRuleIntent) -> Refusal | None:
        """None if the rule is accepted."""
        # Rules that overlap in a chain can be thousands long, so this keeps a stack of its own.
        stack = [] if rule.key in self._verdicts else [self._decide(rule)]
        while stack:
            if elder := next(stack[-1], None):
                stack.append(self._decide(elder))
            else:
                stack.pop()
        return self._verdicts[rule.key]

    def _decide(self, rule: NetworkRuleIntent) -> Iterator[NetworkRuleIntent]:
        """Notes the rule's verdict, yielding each older rule whose verdict it needs first."""
        self._verdicts[rule.key] = self._unfitness(rule)
        if self._verdicts[rule.key]:
            return
        free = []
        for endpoint in endpoints(rule):
            holder = self._holder(endpoint)
            if holder is None:
                free.append(endpoint)
            elif holder.key != rule.key:
                self._verdicts[rule.key] = _conflict(endpoint, holder)
                return
        if free and rule.deleting:
            self._verdicts[rule.key] = Refusal(names.CONFLICT, "a rule that is being deleted takes no new address")
            return
        for endpoint in free:
            for rival in sorted(self._view.lookup(CLAIMANTS, *endpoint), key=lambda rival: rival.seniority):
                if rival.seniority >= rule.seniority:
                    break
                if rival.key not in self._verdicts:
                    yield rival
                if self._verdicts[rival.key] is None:
                    self._verdicts[rule.key] = _conflict(endpoint, rival)
                    return

    def _holder(self, endpoint: Endpoint) -> NetworkRuleIntent | None:
        """The status says who was accepted, which an edit cannot fake. If a race accepted two, the older holds."""
        holders = [
            rule
            for rule in self._view.lookup(HOLDERS, endpoint)
            if endpoint in endpoints(rule) and not self._unfitness(rule)
        ]
        return min(holders, key=lambda rule: rule.seniority, default=None)

    def _unfitness(self, rule: NetworkRuleIntent) -> Refusal | None:
        """Why the rule neither holds nor competes, whatever other rules there are."""
        if rule.key not in self._unfit:
            refusal = None
            if not self.pool(rule.namespace):
                refusal = Refusal(names.NO_GATEWAY_NODES, f"namespace {rule.namespace} has no NetworkGateway")
            elif problem := next(self._address_problems(rule), None):
                refusal = Refusal(names.INVALID_ADDRESS, problem)
            self._unfit[rule.key] = refusal
        return self._unfit[rule.key]

    def _address_problems(self, rule: NetworkRuleIntent) -> Iterator[str]:
        for address in rule.spec.vip_addresses:
            if problem := defect(address):
                yield f"VIP {address} is {problem}"
            for node in self._view.lookup(NODE_ADDRESSES, address):
                yield f"VIP {address} is an address of Node {node.name}"
        for backend in rule.spec.backends:
            if problem := defect(backend.address):
                yield f"backend {backend.address} is {problem}"


def _conflict(endpoint: Endpoint, holder: NetworkRuleIntent) -> Refusal:
    where = f"{endpoint.protocol} port {endpoint.port} of {endpoint.address}"
    return Refusal(names.CONFLICT, f"{where} is held by NetworkRule {holder.key}")
