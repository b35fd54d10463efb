"""The least RBAC that a set of workers, and the watcher that feeds them, need."""

from collections import defaultdict
from collections.abc import Iterable
from typing import Any, NamedTuple

from tidegate.schemas.kinds import Kind

_API = "rbac.authorization.k8s.io"


class Permission(NamedTuple):
    group: str
    resource: str
    verb: str


def allow(kind: Kind, *verbs: str, subresource: str = "") -> set[Permission]:
    resource = f"{kind.plural}/{subresource}" if subresource else kind.plural
    return {Permission(kind.group, resource, verb) for verb in verbs}


def watcher_permissions(kinds: Iterable[Kind], all_kinds: bool) -> set[Permission]:
    if all_kinds:
        return {Permission("*", "*", "list"), Permission("*", "*", "watch")}
    return {permission for kind in kinds for permission in allow(kind, "list", "watch")}


def rules(permissions: Iterable[Permission]) -> list[dict[str, list[str]]]:
    verbs: dict[tuple[str, str], list[str]] = defaultdict(list)
    for group, resource, verb in sorted(set(permissions)):
        verbs[group, resource].append(verb)
    return [{"apiGroups": [group], "resources": [name], "verbs": granted} for (group, name), granted in verbs.items()]


def account(name: str, namespace: str, permissions: Iterable[Permission], local: bool = False) -> list[dict[str, Any]]:
    """A ServiceAccount with its role and binding, for the whole cluster or only for its own namespace."""
    role = "Role" if local else "ClusterRole"
    metadata = {"name": name, "namespace": namespace} if local else {"name": name}
    return [
        {"apiVersion": "v1", "kind": "ServiceAccount", "metadata": {"name": name, "namespace": namespace}},
        {"apiVersion": f"{_API}/v1", "kind": role, "metadata": metadata, "rules": rules(permissions)},
        {
            "apiVersion": f"{_API}/v1",
            "kind": f"{role}Binding",
            "metadata": metadata,
            "roleRef": {"apiGroup": _API, "kind": role, "name": name},
            "subjects": [{"kind": "ServiceAccount", "name": name, "namespace": namespace}],
        },
    ]
