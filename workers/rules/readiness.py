"""The NetworkGateway's reconciler: it is Ready while its agent is alive and in sync."""

import tidegate
from tidegate.schemas import names
from tidegate.schemas.kubernetes import NodeLease
from tidegate.schemas.resources import NetworkGateway, NodeReport

HEARTBEAT_SECONDS = 5
LAPSE_SECONDS = 15


@tidegate.worker(NetworkGateway, reads=[NodeLease, NodeReport])
async def nodes(gateway: NetworkGateway, ctx: tidegate.Context) -> None:
    lease = ctx.get(NodeLease, names.node_lease(gateway.node), gateway.namespace)
    report = ctx.get(NodeReport, gateway.node, gateway.namespace)
    if lease is None or report is None:
        command = f"tidegate node --name {gateway.node} --namespace {gateway.namespace}"
        ctx.condition(names.READY, False, names.NO_AGENT, f"no agent has reported; run `{command}` on the node")
        ctx.status(problems=None, outages=None, last_heartbeat=None)
        return

    # After an outage of the control plane, agents get time to be heard before any is judged.
    leases = ctx.state(NodeLease)
    heard = max(ctx.arrival(lease)[1], leases.time)
    left = heard + LAPSE_SECONDS - ctx.now.timestamp()
    catching_up = leases.listed != ctx.position.epoch
    if lease.spec.renew_time == gateway.status.last_heartbeat or (
        left <= 0 and not catching_up and await ctx.is_current(lease)
    ):
        ctx.condition(
            names.READY, False, names.AGENT_LOST, f"its agent has not been heard of since {lease.spec.renew_time}"
        )
        ctx.status(last_heartbeat=lease.spec.renew_time)
        return
    ctx.requeue(left + 0.01 if left > 0 else HEARTBEAT_SECONDS)

    spec = report.spec
    recovering = catching_up or ctx.now.timestamp() < leases.time + HEARTBEAT_SECONDS
    if spec.unsynced and recovering and gateway.status.is_true(names.READY):
        ctx.requeue(HEARTBEAT_SECONDS)
        return
    if spec.kernel_error:
        ctx.condition(names.READY, False, names.KERNEL_UNAVAILABLE, spec.kernel_error)
    elif spec.unsynced:
        ctx.condition(names.READY, False, names.NOT_SYNCED, spec.unsynced)
    else:
        ctx.condition(names.READY, True, names.READY, "its agent is alive and in sync")
    problems = [*filter(None, [spec.kernel_error]), *(outage.message for outage in spec.outages), *spec.problems]
    ctx.status(problems=problems or None, outages=spec.outages or None, last_heartbeat=None)
    if spec.last_repair:
        ctx.status(last_repair=spec.last_repair)
        if spec.last_repair != gateway.status.last_repair:
            ctx.event(names.REPAIRED, spec.last_repair.message, warning=True)
