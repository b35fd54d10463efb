"""The JSON Schema of the chart's values. Unknown keys are refused, so that a typing mistake cannot pass."""

from typing import Any

from tidegate.schemas.crds import crd
from tidegate.schemas.resources import GatewayAPI
from tidegate.schemas.subjects import PREFIX_PATTERN

Schema = dict[str, Any]


def _object(*required: str, **properties: Schema) -> Schema:
    schema = {"type": "object", "additionalProperties": False, "properties": properties}
    return schema | ({"required": list(required)} if required else {})


def _list(items: Schema, least: int = 0) -> Schema:
    return {"type": "array", "items": items, "minItems": least}


def _map(values: Schema) -> Schema:
    return {"type": "object", "additionalProperties": values}


def _matching(pattern: str) -> Schema:
    return {"type": "string", "pattern": f"^({pattern})$"}


def _whole(least: int, most: int) -> Schema:
    return {"type": "integer", "minimum": least, "maximum": most}


def _closed(schema: Schema) -> Schema:
    """A part of a CRD's schema, less what only Kubernetes understands."""
    kept = {key: value for key, value in schema.items() if key not in ("default", "format") and "x-" not in key}
    if "properties" in kept:
        kept["properties"] = {name: _closed(each) for name, each in kept["properties"].items()}
        kept["additionalProperties"] = False
    if "items" in kept:
        kept["items"] = _closed(kept["items"])
    return kept


_TEXT: Schema = {"type": "string"}
_FLAG: Schema = {"type": "boolean"}
_ANY: Schema = {"type": "object"}
_LABEL = "[a-z0-9]([-a-z0-9]{0,61}[a-z0-9])?"
_OBJECT_NAME = "[a-z0-9]([-a-z0-9.]{0,251}[a-z0-9])?"
_IMAGE = _matching(r"\S+")
# A password in a URL would be readable in every pod's spec.
_SERVER = r"(nats|tls)://[^\s,@/]+"
_SERVERS = _matching(f"|{_SERVER}(,{_SERVER})*")
_QUANTITIES = _map({"type": ["string", "number"], "pattern": r"^[0-9.]+(m|k|[KMGTPE]i|[MGTPE])?$"})
_RULES = _list(_object("verbs", **{key: _list(_TEXT) for key in ("apiGroups", "resources", "verbs", "resourceNames")}))

_PLACEMENT = {
    "resources": _object(requests=_QUANTITIES, limits=_QUANTITIES),
    "nodeSelector": _map(_TEXT),
    "tolerations": _list(_ANY),
    "affinity": _ANY,
    "priorityClassName": _TEXT,
    "podSecurityContext": _ANY,
}
_ROLE = {
    **_PLACEMENT,
    "replicas": _whole(0, 1000),
    "args": _list(_TEXT),
    "disruptionBudget": _FLAG,
    **{key: _list(_ANY) for key in ("env", "volumes", "volumeMounts")},
    **{key: _map(_TEXT) for key in ("podLabels", "podAnnotations", "serviceAccountAnnotations")},
}
_WORKER = {
    **_ROLE,
    "concurrency": _whole(1, 4096),
    "autoscaling": _object(
        "minReplicas",
        "maxReplicas",
        enabled=_FLAG,
        minReplicas=_whole(1, 1000),
        maxReplicas=_whole(1, 1000),
        targetCPUUtilization=_whole(1, 10_000),
    ),
}
_EXTRA_WORKER = _object(
    "run",
    "names",
    run=_list(_TEXT, least=1),
    names=_list(_matching("[a-z][a-z0-9-]{0,47}"), least=1),
    files=_map(_TEXT) | {"propertyNames": _matching(r"[-\w.]+")},
    rules=_RULES,
    watches=_RULES,
    image=_IMAGE,
    **_WORKER,
)


def _gateway_spec() -> Schema:
    spec = _closed(crd(GatewayAPI)["spec"]["versions"][0]["schema"]["openAPIV3Schema"]["properties"]["spec"])
    # That is gateway.namespace.
    del spec["properties"]["namespace"]["properties"]["name"]
    return spec


def values_schema() -> Schema:
    return {"$schema": "http://json-schema.org/draft-07/schema#"} | _object(
        **{"global": _ANY},
        image=_object(repository=_IMAGE, tag=_TEXT, pullPolicy={"enum": ["Always", "IfNotPresent", "Never"]}),
        imagePullSecrets=_list(_object("name", name=_matching(_OBJECT_NAME))),
        prefix=_matching(PREFIX_PATTERN.pattern),
        logLevel={"enum": ["debug", "info", "warning", "error"]},
        history=_object(window=_matching("([1-9][0-9]*[smhd])+"), maxBytes=_matching("[1-9][0-9]*[KMGT]i?")),
        defaults=_object(**_ROLE),
        watcher=_object(allKinds=_FLAG, **_ROLE),
        router=_object(**_ROLE),
        worker=_object(**_WORKER),
        extraWorkers=_map(_EXTRA_WORKER) | {"propertyNames": _matching("[a-z]([-a-z0-9]{0,46}[a-z0-9])?")},
        gateway=_object(namespace=_matching(_LABEL), create=_FLAG, spec=_gateway_spec(), crds=_TEXT),
        nats=_object(
            externalURL=_SERVERS,
            nodeURL=_SERVERS,
            replicas={"enum": [1, 3]},
            existingSecrets=_map(_matching(_OBJECT_NAME)),
            image=_IMAGE,
            tls=_object(enabled=_FLAG, existingSecret=_matching(f"|{_OBJECT_NAME}"), ca=_TEXT),
            storage=_object(size=_matching("[1-9][0-9]*Gi"), className=_TEXT),
            **_PLACEMENT,
        ),
        networkPolicy=_object(
            enabled=_FLAG, nodeCIDRs=_list(_matching("[0-9a-fA-F.:]+/[0-9]{1,3}")), metricsFrom=_list(_ANY)
        ),
        monitoring=_object(podMonitor=_FLAG, alerts=_FLAG, dashboard=_FLAG, labels=_map(_TEXT)),
    )
