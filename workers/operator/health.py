"""Sums up the parts and the workers as Available, Progressing and Degraded.

It reads nothing that can park it, so it can always say what is wrong.
"""

import tidegate
from tidegate.schemas import names
from tidegate.schemas.resources import GatewayAPI, NetworkGateway
from tidegate.schemas.resources.installation import WorkerEntry

_PARTS = {
    names.CRDS_READY: "operator-crds",
    names.NAMESPACE_READY: "operator-namespace",
    names.CLASSES_READY: "operator-classes",
    names.AGENTS_READY: "operator-agents",
}
DEPENDENTS = (
    *("rules", "nodes", "peers", "pools"),
    *("classes", "configurations", "gateways", "tcproutes", "udproutes"),
    *(*_PARTS.values(), "operator-nodes", "operator-cleanup"),
)

Findings = list[tuple[str, str]]


@tidegate.worker(GatewayAPI, name="operator", reads=[tidegate.WorkerState, NetworkGateway])
def health(api: GatewayAPI, ctx: tidegate.Context) -> None:
    waits: Findings = []
    errors: Findings = []
    available = _parts(api, waits, errors) & _workers(ctx, waits, errors)
    if api.deleting:
        available, waits = False, [(names.WAITING, "the GatewayAPI is being deleted")]
    if available:
        ctx.condition(names.AVAILABLE, True, names.AS_EXPECTED, "everything is installed, and every worker is running")
    else:
        _report(ctx, names.AVAILABLE, errors + waits, when_found=False)
    _report(ctx, names.PROGRESSING, waits + _unready_nodes(api, ctx))
    _report(ctx, names.DEGRADED, errors)


def _report(ctx: tidegate.Context, type: str, findings: Findings, when_found: bool = True) -> None:
    if findings:
        ctx.condition(type, when_found, findings[0][0], "; ".join(dict.fromkeys(message for _, message in findings)))
    else:
        ctx.condition(type, not when_found, names.AS_EXPECTED)


def _parts(api: GatewayAPI, waits: Findings, errors: Findings) -> bool:
    ready = True
    for type, worker in _PARTS.items():
        condition, failure = api.status.condition(type), api.status.condition(names.failure_condition(worker))
        if failure:
            errors.append((failure.reason, f"{worker}: {failure.message}"))
        elif condition is None or condition.observed_generation != api.metadata.generation:
            waits.append((names.WAITING, f"{worker} has yet to act on this spec"))
        elif condition.reason != names.READY:
            (waits if condition.reason == names.WAITING else errors).append((condition.reason, condition.message))
        ready &= not failure and api.status.is_true(type, api.metadata.generation)
    return ready


def _workers(ctx: tidegate.Context, waits: Findings, errors: Findings) -> bool:
    states = {name: ctx.worker_state(name) for name in DEPENDENTS}
    ctx.status(workers=[WorkerEntry(name, health.state, health.message) for name, health in states.items()])
    for name, health in states.items():
        if health.state == "Waiting":
            waits.append((names.WAITING, health.message))
        elif health.state == "Error":
            errors.append((names.KIND_NOT_SYNCED, health.message))
        elif health.state == "Stopped":
            errors.append((names.WORKER_STOPPED, f"worker {name} has no live pod"))
    return all(health.state == "Running" for health in states.values())


def _unready_nodes(api: GatewayAPI, ctx: tidegate.Context) -> Findings:
    if ctx.state(NetworkGateway).state != "synced":
        return []
    try:
        gateways = ctx.list(NetworkGateway, api.spec.namespace.name)
    except tidegate.Unreadable as error:
        return [(names.UNREADABLE, str(error))]
    unready = [gateway.node for gateway in gateways if not gateway.status.is_true(names.READY)]
    return (
        [(names.NODES_NOT_READY, f"{len(unready)} of {len(gateways)} nodes are not ready, such as {unready[0]}")]
        if unready
        else []
    )
