"""The least RBAC that a set of workers, and the watcher that feeds them, need."""

from collections import defaultdict
from collections.abc import Iterable
from typing import Any, NamedTuple

from tidegate.schemas.kinds import Kind
from tidegate.schemas.registry import WorkerState

_API = "rbac.authorization.k8s.io"


class Permission(NamedTuple):
    group: str
    resource: str
    verb: str
    # If set, only this object.
    name: str = ""


def allow(kind: Kind, *verbs: str, subresource: str = "") -> set[Permission]:
    if kind == WorkerState.KIND:
        return set()
    resource = f"{kind.plural}/{subresource}" if subresource else kind.plural
    return {Permission(kind.group, resource, verb) for verb in verbs}


def watcher_permissions(kinds: Iterable[Kind], all_kinds: bool) -> set[Permission]:
    if all_kinds:
        return {Permission("*", "*", "list"), Permission("*", "*", "watch")}
    return {permission for kind in kinds for permission in allow(kind, "list", "watch")}


def rules(permissions: Iterable[Permission]) -> list[dict[str, list[str]]]:
    verbs: dict[tuple[str, str, str], list[str]] = defaultdict(list)
    for group, resource, verb, name in sorted(set(permissions)):
        verbs[group, resource, name].append(verb)
    return [
        {"apiGroups": [group], "resources": [resource], "verbs": granted} | ({"resourceNames": [name]} if name else {})
        for (group, resource, name), granted in verbs.items()
    ]


def account(
    name: str, namespace: str, permissions: Iterable[Permission], suffix: str = "", local: bool = False
) -> list[dict[str, Any]]:
    """A ServiceAccount with its role, bound in the whole cluster or only in its own namespace."""
    role = name + suffix
    return [
        {"apiVersion": "v1", "kind": "ServiceAccount", "metadata": {"name": name, "namespace": namespace}},
        {"apiVersion": f"{_API}/v1", "kind": "ClusterRole", "metadata": {"name": role}, "rules": rules(permissions)},
        {
            "apiVersion": f"{_API}/v1",
            "kind": "RoleBinding" if local else "ClusterRoleBinding",
            "metadata": {"name": role, "namespace": namespace} if local else {"name": role},
            "roleRef": {"apiGroup": _API, "kind": "ClusterRole", "name": role},
            "subjects": [{"kind": "ServiceAccount", "name": name, "namespace": namespace}],
        },
    ]
