"""The node agents' manifests."""

from typing import Any, NamedTuple

import msgspec

from tidegate import Kind
from tidegate.schemas import names
from tidegate.schemas.resources.installation import NodeAgent

NAME = names.NODE_ACCOUNT
_LABELS = {names.NODE_AGENT_LABEL: "true"}
_RBAC = "rbac.authorization.k8s.io"

DAEMON_SET = Kind("apps/v1", "DaemonSet", "daemonsets", labels=names.NODE_AGENT_LABEL)
ACCOUNT = Kind("v1", "ServiceAccount", "serviceaccounts", labels=names.NODE_AGENT_LABEL)
BINDING = Kind(f"{_RBAC}/v1", "RoleBinding", "rolebindings", labels=names.NODE_AGENT_LABEL)

# A key added to this map would keep the pods off their nodes, so it is not enough that ours are there.
EXACT = ("spec.template.spec.nodeSelector",)

# A rollout replaces BIRD too, so each node gets time to announce again before the next one goes.
_SETTLE_SECONDS = 30
_STATE = "/run/tidegate"
_CREDENTIALS = "/etc/tidegate/nats"


class Defaults(NamedTuple):
    """The operator's own settings."""

    image: str
    nats_url: str
    credentials_secret: str
    prefix: str


def node_selector(agent: NodeAgent) -> dict[str, str]:
    return {names.GATEWAY_NODE_LABEL: "true"} if agent.node_selector is None else agent.node_selector


def _object(kind: Kind, namespace: str, **fields: Any) -> dict[str, Any]:
    metadata = {"name": NAME, "namespace": namespace, "labels": _LABELS}
    return {"apiVersion": kind.api_version, "kind": kind.name, "metadata": metadata, **fields}


def account(namespace: str) -> dict[str, Any]:
    return _object(ACCOUNT, namespace)


def binding(namespace: str) -> dict[str, Any]:
    """To the ClusterRole that `tidegate rbac` prints, but only within this namespace."""
    role = {"apiGroup": _RBAC, "kind": "ClusterRole", "name": NAME}
    return _object(
        BINDING, namespace, roleRef=role, subjects=[{"kind": ACCOUNT.name, "name": NAME, "namespace": namespace}]
    )


def _container(name: str, image: str, *arguments: str) -> dict[str, Any]:
    return {
        "name": name,
        "image": image,
        "command": ["tidegate"],
        "args": [name, "--name=$(NODE_NAME)", f"--state-dir={_STATE}/bird", *arguments],
        "env": [{"name": "NODE_NAME", "valueFrom": {"fieldRef": {"fieldPath": "spec.nodeName"}}}],
        "volumeMounts": [{"name": "state", "mountPath": _STATE}],
        # Kubernetes gives an added capability only to root.
        "securityContext": {
            "runAsUser": 0,
            "allowPrivilegeEscalation": False,
            "readOnlyRootFilesystem": True,
            "capabilities": {"drop": ["ALL"], "add": ["NET_ADMIN"]},
            "seccompProfile": {"type": "RuntimeDefault"},
        },
    }


def _listen(container: dict[str, Any], port: int) -> None:
    """On the node's own address only: a gateway's others face the outside."""
    container["env"] += [
        {"name": "HOST_IP", "valueFrom": {"fieldRef": {"fieldPath": "status.hostIP"}}},
        {"name": "TIDEGATE_LISTEN", "value": f"[$(HOST_IP)]:{port}"},
    ]
    container["ports"] = [{"name": "metrics", "containerPort": port, "protocol": "TCP"}]
    for probe, path, failures in (("livenessProbe", "/healthz", 6), ("readinessProbe", "/readyz", 3)):
        request = {"path": path, "port": "metrics"}
        container[probe] = {"httpGet": request, "timeoutSeconds": 3, "failureThreshold": failures}


def daemon_set(agent: NodeAgent, namespace: str, defaults: Defaults) -> dict[str, Any]:
    image = agent.image or defaults.image
    node = _container("node", image, f"--namespace={namespace}", "--external-bird")
    node["env"] += [
        {"name": "NATS_URL", "value": agent.nats_url or defaults.nats_url},
        {"name": "TIDEGATE_PREFIX", "value": defaults.prefix},
    ]
    node["resources"] = agent.resources or {"requests": {"cpu": "50m", "memory": "128Mi"}}
    if agent.metrics_port:
        _listen(node, agent.metrics_port)
    # In a container of its own, so that its sessions outlive the agent.
    bird = _container("bird", image) | {"resources": {"requests": {"cpu": "10m", "memory": "32Mi"}}}
    # In memory, so that after a reboot BIRD does not announce what the kernel no longer forwards.
    volumes: list[dict[str, Any]] = [{"name": "state", "emptyDir": {"medium": "Memory"}}]
    if secret := agent.credentials_secret or defaults.credentials_secret:
        volumes.append({"name": "nats", "secret": {"secretName": secret}})
        node["volumeMounts"].append({"name": "nats", "mountPath": _CREDENTIALS, "readOnly": True})
        node["env"].append({"name": "TIDEGATE_NATS_SECRET_DIR", "value": _CREDENTIALS})
    pod = {
        "hostNetwork": True,
        "dnsPolicy": "ClusterFirstWithHostNet",
        "priorityClassName": "system-node-critical",
        "serviceAccountName": agent.service_account_name or NAME,
        "nodeSelector": node_selector(agent),
        "tolerations": list(agent.tolerations),
        "imagePullSecrets": msgspec.to_builtins(list(agent.image_pull_secrets)),
        "containers": [node, bird],
        "volumes": volumes,
    }
    template = {"metadata": {"labels": _LABELS}, "spec": pod}
    return _object(
        DAEMON_SET,
        namespace,
        spec={"selector": {"matchLabels": _LABELS}, "template": template, "minReadySeconds": _SETTLE_SECONDS},
    )
