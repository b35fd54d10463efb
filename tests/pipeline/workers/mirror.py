"""Notes what arrives of labelled Roles, ConfigMaps and Secrets."""

import hashlib

import tidegate

ROLE = tidegate.Kind("rbac.authorization.k8s.io/v1", "Role", "roles")
CONFIG_MAP = tidegate.Kind("v1", "ConfigMap", "configmaps")
SECRET = tidegate.Kind("v1", "Secret", "secrets")


def is_ours(obj):
    return "mirror" in obj["metadata"].get("labels", {})


@tidegate.worker(ROLE, name="roles")
def note_name(role, ctx):
    if is_ours(role):
        ctx.annotate("example.com/saw", role["metadata"]["name"])


@tidegate.worker(CONFIG_MAP, name="config-maps")
def note_digest(config_map, ctx):
    if is_ours(config_map):
        ctx.annotate("example.com/saw", hashlib.sha256(config_map["data"]["text"].encode()).hexdigest())


@tidegate.worker(SECRET, name="secrets")
def note_keys(secret, ctx):
    if is_ours(secret):
        ctx.annotate("example.com/saw", ",".join(sorted(secret["data"])))
