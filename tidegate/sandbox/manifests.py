"""Objects as a user would write them, and what a user would read from them."""

from collections.abc import Sequence
from typing import Any

from tidegate.sandbox.client import Object, condition

API_VERSION = "tidegate.dev/v1alpha1"


def namespace(name: str) -> Object:
    return {"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": name}}


def network_rule(name: str, namespace: str, vips: str | Sequence[str], port: int = 80, **spec: Any) -> Object:
    """A TCP rule with one backend. `spec` adds or replaces fields, spelled as in YAML."""
    return {
        "apiVersion": API_VERSION,
        "kind": "NetworkRule",
        "metadata": {"name": name, "namespace": namespace},
        "spec": {
            "vipAddresses": [vips] if isinstance(vips, str) else list(vips),
            "protocol": "tcp",
            "port": port,
            "backends": [{"address": "192.0.2.10", "port": 8080}],
            **spec,
        },
    }


def network_gateway(name: str, namespace: str, node: str | None = None, **spec: Any) -> Object:
    """A gateway on `node`, by default the Node of its own name."""
    return {
        "apiVersion": API_VERSION,
        "kind": "NetworkGateway",
        "metadata": {"name": name, "namespace": namespace},
        "spec": {"targetRef": {"kind": "Node", "name": node or name}, **spec},
    }


def address_pool(name: str, namespace: str, *addresses: str, **spec: Any) -> Object:
    return {
        "apiVersion": API_VERSION,
        "kind": "AddressPool",
        "metadata": {"name": name, "namespace": namespace},
        "spec": {"addresses": list(addresses), **spec},
    }


def bgp_peer(name: str, namespace: str, address: str, asn: int, **spec: Any) -> Object:
    """An iBGP peer, unless `spec` has another `localASN`."""
    return {
        "apiVersion": API_VERSION,
        "kind": "BGPPeer",
        "metadata": {"name": name, "namespace": namespace},
        "spec": {"address": address, "asn": asn, "localASN": asn, **spec},
    }


def reason(obj: Object | None, type: str) -> str | None:
    """The reason of a condition, or None until the object's current generation has one."""
    found = condition(obj, type)
    if obj is None or found.get("observedGeneration") != obj["metadata"]["generation"]:
        return None
    return str(found["reason"])


def acceptance(rule: Object | None) -> str | None:
    return reason(rule, "Accepted")


def is_accepted(rule: Object | None) -> bool:
    return acceptance(rule) == "GatewayNodesRegistered" and condition(rule, "Accepted")["status"] == "True"


def is_parked(rule: Object | None) -> bool:
    return acceptance(rule) == "NoGatewayNodes" and condition(rule, "Accepted")["status"] == "False"


def is_programmed(rule: Object | None) -> bool:
    return reason(rule, "Programmed") == "Programmed" and condition(rule, "Programmed")["status"] == "True"


def is_ready(gateway: Object | None) -> bool:
    return reason(gateway, "Ready") == "Ready" and condition(gateway, "Ready")["status"] == "True"
