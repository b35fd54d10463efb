"""Builders and readers of plain objects.

Conflicts are cluster-wide and the cluster is shared, so a rule gets a VIP of its own unless it is given one.
"""

import ipaddress
import itertools

from tidegate.sandbox import manifests
from tidegate.sandbox.client import condition
from tidegate.sandbox.manifests import acceptance, is_accepted, is_parked, network_gateway

__all__ = [
    "acceptance",
    "condition",
    "config_map",
    "is_accepted",
    "is_parked",
    "network_gateway",
    "network_rule",
    "unique_vip",
]

_offsets = itertools.count(1)


def unique_vip():
    return str(ipaddress.ip_address("198.18.0.0") + next(_offsets))


def network_rule(name, namespace, vips=None, port=80, **spec):
    return manifests.network_rule(name, namespace, unique_vip() if vips is None else vips, port, **spec)


def config_map(name, namespace, data=None, **metadata):
    return {
        "apiVersion": "v1",
        "kind": "ConfigMap",
        "metadata": {"name": name, "namespace": namespace, **metadata},
        "data": data or {},
    }
