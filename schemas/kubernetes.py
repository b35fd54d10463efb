"""Kubernetes' own kinds, with only the fields that Tidegate reads."""

from tidegate.schemas.kinds import Kind, Resource

EVENT = Kind("v1", "Event", "events")


class Node(Resource, frozen=True):
    KIND = Kind("v1", "Node", "nodes", namespaced=False)


class Namespace(Resource, frozen=True):
    KIND = Kind("v1", "Namespace", "namespaces", namespaced=False)


class ConfigMap(Resource, frozen=True):
    KIND = Kind("v1", "ConfigMap", "configmaps")

    data: dict[str, str] = {}


class Secret(Resource, frozen=True):
    """In a view, `data` has its keys but empty values. `ctx.secret` fetches those."""

    KIND = Kind("v1", "Secret", "secrets")

    data: dict[str, bytes] = {}
    type: str | None = None
