"""Gateway API objects as a user would write them. They leave out every field that has a default."""

from collections.abc import Sequence
from typing import Any

from tidegate.sandbox.client import Object
from tidegate.sandbox.manifests import API_VERSION
from tidegate.schemas import names
from tidegate.schemas.gateway_api import GROUP

_V1 = f"{GROUP}/v1"


def _object(api_version: str, kind: str, name: str, namespace: str | None, **fields: Any) -> Object:
    metadata = {"name": name} | ({"namespace": namespace} if namespace else {})
    return {"apiVersion": api_version, "kind": kind, "metadata": metadata, **fields}


def configuration(name: str, namespace: str, **spec: Any) -> Object:
    return _object(API_VERSION, "LoadBalancerConfiguration", name, namespace, spec=spec)


def parameters_ref(name: str, **fields: str) -> Object:
    return {"group": names.GROUP, "kind": "LoadBalancerConfiguration", "name": name, **fields}


def gateway_class(name: str, **spec: Any) -> Object:
    return _object(_V1, "GatewayClass", name, None, spec={"controllerName": names.CONTROLLER, **spec})


def listener(port: int = 80, protocol: str = "TCP", **fields: Any) -> Object:
    return {"name": f"{protocol.lower()}-{port}", "protocol": protocol, "port": port, **fields}


def gateway(name: str, namespace: str, class_name: str, *listeners: Object, **spec: Any) -> Object:
    """With no listener given, it has one for TCP port 80."""
    spec = {"gatewayClassName": class_name, "listeners": list(listeners or [listener()]), **spec}
    return _object(_V1, "Gateway", name, namespace, spec=spec)


def route(name: str, namespace: str, parent: str | Object, *backends: str | Object, protocol: str = "TCP") -> Object:
    """A parent given as text is a Gateway's name, and such a backend is port 80 of a Service."""
    refs = [{"name": backend, "port": 80} if isinstance(backend, str) else backend for backend in backends]
    spec = {"parentRefs": [{"name": parent} if isinstance(parent, str) else parent], "rules": [{"backendRefs": refs}]}
    return _object(_V1, f"{protocol}Route", name, namespace, spec=spec)


def reference_grant(name: str, namespace: str, origin: str, kind: str = "TCPRoute", **to: str) -> Object:
    spec = {
        "from": [{"group": GROUP, "kind": kind, "namespace": origin}],
        "to": [{"group": "", "kind": "Service", **to}],
    }
    return _object(_V1, "ReferenceGrant", name, namespace, spec=spec)


def _ports(number: int) -> list[Object]:
    return [{"name": protocol.lower(), "protocol": protocol, "port": number} for protocol in ("TCP", "UDP")]


def service(name: str, namespace: str, **spec: Any) -> Object:
    """Headless, with port 80 for both protocols, named `tcp` and `udp`."""
    return _object("v1", "Service", name, namespace, spec={"clusterIP": "None", "ports": _ports(80), **spec})


def endpoint_slice(
    service: str, namespace: str, addresses: Sequence[str], port: int = 8080, *, suffix: str = "1", **conditions: bool
) -> Object:
    found = _object(
        "discovery.k8s.io/v1",
        "EndpointSlice",
        f"{service}-{suffix}",
        namespace,
        addressType="IPv6" if any(":" in address for address in addresses) else "IPv4",
        endpoints=[{"addresses": [address], "conditions": conditions} for address in addresses],
        ports=_ports(port),
    )
    found["metadata"]["labels"] = {"kubernetes.io/service-name": service}
    return found


def addresses(gateway: Object) -> list[str]:
    return [address["value"] for address in gateway.get("status", {}).get("addresses", ())]
