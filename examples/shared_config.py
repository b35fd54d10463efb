"""A kind of its own, with children and a finalizer: a SharedConfig is copied into namespaces as ConfigMaps.

tidegate crds examples/shared_config.py | kubectl apply -f -
tidegate worker examples/shared_config.py
"""

import tidegate
from tidegate.schemas.kubernetes import ConfigMap, Namespace


class SharedConfigSpec(tidegate.Model, frozen=True):
    namespaces: tuple[str, ...]
    data: dict[str, str] = {}


class SharedConfigStatus(tidegate.Status, frozen=True):
    copies: int = 0


class SharedConfig(tidegate.Resource, frozen=True):
    """Data that several namespaces each get as a ConfigMap of the same name."""

    KIND = tidegate.Kind("example.com/v1", "SharedConfig", namespaced=False)
    COLUMNS = (tidegate.Column("Copies", ".status.copies", "integer"),)

    spec: SharedConfigSpec
    status: SharedConfigStatus = SharedConfigStatus()


@tidegate.worker(SharedConfig, defines=[SharedConfig], reads=[Namespace], owns=[ConfigMap])
def shared_config(shared: SharedConfig, ctx: tidegate.Context) -> None:
    if shared.deleting:
        return  # No child and no hold: the copies are deleted, and then the finalizer is released.
    ctx.hold()

    wanted = set(shared.spec.namespaces)
    # A namespace that is found absent wakes this worker when it is created.
    present = {name for name in wanted if (namespace := ctx.get(Namespace, name)) and not namespace.deleting}
    for name in sorted(present):
        ctx.child(ConfigMap(metadata=tidegate.Metadata(shared.name, name), data=shared.spec.data))

    ctx.status(copies=len(present))
    if absent := sorted(wanted - present):
        ctx.condition("Ready", False, "NamespaceMissing", f"waiting for {', '.join(absent)}")
    else:
        ctx.condition("Ready", True, "Copied")
