"""Clears a test's namespace out of the shared cluster."""

from contextlib import suppress

from tidegate.sandbox.connection import ApiError
from tidegate.schemas.resources import CUSTOM_RESOURCES

# The namespace controller takes seconds and respects finalizers, and the next test's workers would see these.
KINDS_REMOVED_AT_ONCE = [*(each.KIND.name for each in CUSTOM_RESOURCES if each.KIND.namespaced), "ConfigMap", "Secret"]


def remove_namespace(api, namespace):
    if api.find("Namespace", namespace) is None:
        return
    for kind in KINDS_REMOVED_AT_ONCE:
        api.delete_all(kind, namespace)
        for held in api.list(kind, namespace):
            with suppress(ApiError):  # the garbage collector got there first
                api.patch(kind, held["metadata"]["name"], namespace, {"metadata": {"finalizers": None}})
    with suppress(ApiError):  # the test deleted it already
        api.delete("Namespace", namespace)
