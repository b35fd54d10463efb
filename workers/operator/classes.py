"""Keeps the wanted GatewayClasses, and frees one that is stuck in Terminating."""

from typing import Any

import tidegate
from tidegate.schemas import names
from tidegate.schemas.gateway_api import GATEWAY_EXISTS, GatewayClass, GatewayIntent
from tidegate.schemas.resources import GatewayAPI
from tidegate.schemas.resources.installation import WantedClass
from tidegate.workers.gateway.classes import GATEWAYS_OF_CLASS
from tidegate.workers.operator.repairs import Repairs

NAME = "operator-classes"
_EXACT = ("spec.parametersRef",)


def is_marked(found: tidegate.Resource, worker: str) -> bool:
    """Whether that worker made it, for this owner or an earlier one."""
    mark = names.owner_key(worker)
    return mark in found.metadata.labels or mark in found.metadata.annotations


def _manifest(wanted: WantedClass, namespace: str) -> dict[str, Any]:
    spec: dict[str, Any] = {"controllerName": names.CONTROLLER}
    if ref := wanted.parameters_ref:
        spec["parametersRef"] = {
            "group": ref.group,
            "kind": ref.kind,
            "name": ref.name,
            "namespace": ref.namespace or namespace,
        }
    kind = GatewayClass.KIND
    return {"apiVersion": kind.api_version, "kind": kind.name, "metadata": {"name": wanted.name}, "spec": spec}


@tidegate.worker(
    GatewayAPI,
    name=NAME,
    optional=[GatewayClass, GatewayIntent],
    indexes=[GATEWAYS_OF_CLASS],
    owns=[GatewayClass],
    writes=[GatewayClass],
)
def classes(api: GatewayAPI, ctx: tidegate.Context) -> None:
    if api.deleting:
        return
    if ctx.state(GatewayClass).state == "missing":
        ctx.condition(names.CLASSES_READY, False, names.WAITING, f"waiting for {GatewayClass.KIND.id}")
        return
    repairs = Repairs(api, names.CLASSES_READY, ctx)
    problems = [problem for wanted in api.spec.gateway_classes if (problem := _keep(api, wanted, repairs, ctx))]
    if problems:
        reason = next((reason for reason, _ in problems if reason != names.WAITING), names.WAITING)
        ctx.condition(names.CLASSES_READY, False, reason, "; ".join(message for _, message in problems))
    else:
        ctx.condition(names.CLASSES_READY, True, names.READY)


def _keep(api: GatewayAPI, wanted: WantedClass, repairs: Repairs, ctx: tidegate.Context) -> tuple[str, str] | None:
    """Returns why the class is not ready."""
    found, label = ctx.get(GatewayClass, wanted.name), f"GatewayClass {wanted.name}"
    if found:
        if found.spec.controller_name != names.CONTROLLER:
            return names.NOT_OWNED, f"{label} belongs to the controller {found.spec.controller_name}"
        if not is_marked(found, NAME):
            return names.NOT_OWNED, f"{label} was made by someone else; delete it, or drop it from gatewayClasses"
    manifest = _manifest(wanted, api.spec.namespace.name)
    ctx.child(manifest, exact=_EXACT)
    if found and found.deleting:
        return _unwedge(api, found, repairs, ctx)
    repairs.check(GatewayClass.KIND, manifest, _EXACT)
    accepted = found.status.condition(names.ACCEPTED) if found else None
    if found and accepted and accepted.observed_generation == found.metadata.generation:
        return None if accepted.status == "True" else (accepted.reason, f"{label} is not accepted: {accepted.message}")
    return names.WAITING, f"waiting for {label} to be accepted"


def _unwedge(api: GatewayAPI, stuck: GatewayClass, repairs: Repairs, ctx: tidegate.Context) -> tuple[str, str]:
    """A deletion cannot be undone, so the class must go before it can be made again. Its Gateways serve meanwhile."""
    label, finalizers = f"GatewayClass {stuck.name}", stuck.metadata.finalizers
    releasable = [name for name in finalizers if name == GATEWAY_EXISTS or name in api.spec.release_finalizers]
    # Recorded first: once the class is gone, nothing would show that it had been stuck.
    revision = " ".join([stuck.metadata.uid, *releasable])
    if releasable and not repairs.has(label, revision):
        blocking = len(ctx.lookup(GATEWAYS_OF_CLASS, stuck.name))
        message = f"{label} was stuck in Terminating, blocked by {blocking} Gateway{'' if blocking == 1 else 's'}"
        repairs.record(label, revision, f"{message}; removing {', '.join(releasable)} to create it again", blocking)
    else:
        for name in releasable:
            ctx.finalizer(stuck, name, False)
    if others := [name for name in finalizers if name not in releasable]:
        remedy = "have its owner remove it, or list it in releaseFinalizers"
        return names.FOREIGN_FINALIZER, f"{label} is held in Terminating by the finalizer {others[0]}; {remedy}"
    return names.WAITING, f"{label} is being replaced"
