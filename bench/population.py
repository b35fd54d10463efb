"""Fills the API server as fast as it accepts objects."""

import ipaddress
from collections.abc import Iterable

import msgspec
import uvloop

from bench import bare
from tidegate.sandbox import manifests
from tidegate.sandbox.apiserver import ADMIN
from tidegate.sandbox.client import Object
from tidegate.sandbox.cluster import Cluster

NODE = "node-1"
FIRST_VIP = ipaddress.ip_address("10.0.0.1")
RULES_IN_A_NAMESPACE = 100
_CONCURRENCY = 16


def create_all(cluster: Cluster, objects: Iterable[Object]) -> None:
    """In no particular order."""
    server = cluster.apiserver

    async def send() -> None:
        async with bare.connect(server.url, str(server.certificate), server.tokens[ADMIN]) as session:

            async def create(obj: Object) -> None:
                path = cluster.api.path(f"{obj['apiVersion']}/{obj['kind']}", None, obj["metadata"].get("namespace"))
                headers = {"Content-Type": "application/json"}
                async with session.post(path, data=msgspec.json.encode(obj), headers=headers) as response:
                    await response.read()

            await bare.for_each(objects, create, _CONCURRENCY)

    uvloop.run(send())


def tenants(rules: int) -> list[str]:
    """The namespaces that hold the first so many rules."""
    return [_tenant(index) for index in range(0, rules, RULES_IN_A_NAMESPACE)]


def add_tenants(cluster: Cluster, rules: int, *, present: int = 0) -> None:
    """Bring the number of rules from `present` up to `rules`, each with a VIP of its own."""
    create_all(cluster, map(manifests.namespace, tenants(rules)[len(tenants(present)) :]))
    numbers = range(present, rules)
    create_all(cluster, (manifests.network_rule(f"rule-{n}", _tenant(n), str(FIRST_VIP + n)) for n in numbers))


def add_gateways(cluster: Cluster, namespaces: Iterable[str]) -> None:
    create_all(cluster, (manifests.network_gateway(NODE, namespace) for namespace in namespaces))


def is_served(rule: Object) -> bool:
    return manifests.is_accepted(rule) and rule["status"].get("primaryNode") == NODE


def _tenant(rule: int) -> str:
    return f"tenant-{rule // RULES_IN_A_NAMESPACE}"
