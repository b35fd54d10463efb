"""A third party's worker: it notes on a labelled ConfigMap how many Roles its namespace has."""

import tidegate

CONFIG_MAP = tidegate.Kind("v1", "ConfigMap", "configmaps", labels="example.com/noted")
ROLE = tidegate.Kind("rbac.authorization.k8s.io/v1", "Role", "roles")


@tidegate.worker(CONFIG_MAP, name="notes", reads=[ROLE])
def count_roles(config_map, ctx):
    ctx.annotate("example.com/roles", str(len(ctx.list(ROLE, namespace=config_map["metadata"]["namespace"]))))
