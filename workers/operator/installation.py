"""Keeps the namespace and the node agents. Neither is a child of the GatewayAPI: traffic must outlive its deletion."""

import tidegate
from tidegate.schemas import names
from tidegate.schemas.kubernetes import Namespace
from tidegate.schemas.rbac import Permission
from tidegate.schemas.resources import GatewayAPI
from tidegate.workers.operator import daemonset
from tidegate.workers.operator.repairs import Repairs

# The agents use the host's network.
_NAMESPACE_LABELS = {"pod-security.kubernetes.io/enforce": "privileged"}


def is_open(namespace: str, ctx: tidegate.Context) -> bool:
    """Whether objects can be created in it."""
    found = ctx.get(Namespace, namespace)
    return found is not None and not found.deleting


@tidegate.worker(GatewayAPI, name="operator-namespace", writes=[Namespace], deletes=False)
def namespace(api: GatewayAPI, ctx: tidegate.Context) -> None:
    if api.deleting:
        return
    wanted = api.spec.namespace
    metadata = {"name": wanted.name, "labels": _NAMESPACE_LABELS | wanted.labels, "annotations": wanted.annotations}
    manifest = {"apiVersion": "v1", "kind": "Namespace", "metadata": metadata}
    ctx.apply(manifest)
    if Repairs(api, names.NAMESPACE_READY, ctx).check(Namespace.KIND, manifest):
        ctx.condition(names.NAMESPACE_READY, True, names.READY)
    else:
        ctx.condition(names.NAMESPACE_READY, False, names.WAITING, f"waiting for namespace {wanted.name}")


@tidegate.worker(
    GatewayAPI,
    name="operator-agents",
    reads=[Namespace],
    writes=[daemonset.DAEMON_SET, daemonset.ACCOUNT, daemonset.BINDING],
    deletes=False,
    permissions=[Permission("rbac.authorization.k8s.io", "clusterroles", "bind", daemonset.NAME)],
    settings={"image": names.IMAGE, "node_nats_url": "", "node_credentials_secret": "", "prefix": "tidegate"},
)
def agents(api: GatewayAPI, ctx: tidegate.Context) -> None:
    if api.deleting:
        return
    name, agent = api.spec.namespace.name, api.spec.node_agent
    if not is_open(name, ctx):
        ctx.condition(names.AGENTS_READY, False, names.WAITING, f"waiting for namespace {name}")
        return
    defaults = daemonset.Defaults(*map(ctx.setting, ("image", "node_nats_url", "node_credentials_secret", "prefix")))
    wanted = [(daemonset.DAEMON_SET, daemonset.daemon_set(agent, name, defaults), daemonset.EXACT)]
    own_account = [(daemonset.ACCOUNT, daemonset.account(name), ()), (daemonset.BINDING, daemonset.binding(name), ())]
    repairs, absent = Repairs(api, names.AGENTS_READY, ctx), []
    for kind, manifest, exact in (*wanted, *(() if agent.service_account_name else own_account)):
        ctx.apply(manifest, exact=exact)
        if not repairs.check(kind, manifest, exact):
            absent.append(f"{kind.name} {name}/{daemonset.NAME}")
    if absent:
        ctx.condition(names.AGENTS_READY, False, names.WAITING, f"waiting for {', '.join(absent)}")
    else:
        ctx.condition(names.AGENTS_READY, True, names.READY)
