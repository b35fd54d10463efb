"""The operator's repairs, beside one bare write. The file cannot be named operator.py: that would hide Python's own.

Each clock runs from just before a client's write until its watch shows the result.
"""

import time
from collections.abc import Callable

import click

from bench.figures import Beside, Figure
from bench.results import publish
from tidegate.sandbox import manifests
from tidegate.sandbox.client import Client, Object, condition
from tidegate.sandbox.stack import open_sandbox
from tidegate.schemas import gateway_api
from tidegate.schemas.names import DEFAULT_POOL_NAMESPACE as NAMESPACE
from tidegate.schemas.names import NODE_ACCOUNT

KEY = "openshift.io/node-selector"
INSTALLATION = {
    "apiVersion": manifests.API_VERSION,
    "kind": "GatewayAPI",
    "metadata": {"name": "default"},
    "spec": {"namespace": {"annotations": {KEY: ""}}},
}
GATEWAY = {
    "apiVersion": gateway_api.Gateway.KIND.api_version,
    "kind": "Gateway",
    "metadata": {"name": "blocking", "namespace": NAMESPACE},
    "spec": {"gatewayClassName": "tidegate", "listeners": [{"name": "web", "protocol": "TCP", "port": 80}]},
}
CLASS = ("GatewayClass", "tidegate", None)
# For the status writes that follow a repair.
_PAUSE_SECONDS = 0.3


@click.command()
@click.option("--runs", type=click.IntRange(1), default=30, show_default=True, help="Timed runs of each repair.")
@click.option("--tiny", is_flag=True, help="Only check that the benchmark runs: once.")
def operator(runs: int, tiny: bool) -> None:
    """Time the repair of drift, and of a class stuck in Terminating."""
    runs = 1 if tiny else runs
    seconds: dict[str, list[float]] = {name: [] for name in _TRIALS}
    with open_sandbox() as sandbox:
        api = sandbox.cluster.api
        sandbox.roles.start_pipeline()
        api.create(INSTALLATION)
        _wait_until_available(api)
        api.create(GATEWAY)
        for _ in range(runs):
            for name, trial in _TRIALS.items():
                _wait_until_available(api)
                time.sleep(_PAUSE_SECONDS)
                seconds[name].append(trial(api))
    bare = [Beside("a bare write", seconds.pop("bare write"))]
    publish("The operator's repairs", *(Figure(f"Repair of {name}", "s", runs, bare) for name, runs in seconds.items()))


def _wait_until_available(api: Client) -> None:
    api.wait_for("GatewayAPI", "default", None, lambda found: condition(found, "Available").get("status") == "True")


def _time_patch(
    api: Client, target: tuple[str, str, str | None], patch: Object, holds: Callable[[Object], object]
) -> float:
    return api.time_until(*target, holds, after=lambda: api.patch(*target, patch))[1]


def _bare_write(api: Client) -> float:
    return _time_patch(
        api, ("Namespace", "default", None), {"metadata": {"annotations": {"at": str(time.time())}}}, bool
    )


def _namespace_drift(api: Client) -> float:
    patch = {"metadata": {"annotations": {KEY: None}}}
    return _time_patch(
        api, ("Namespace", NAMESPACE, None), patch, lambda found: KEY in found["metadata"]["annotations"]
    )


def _daemon_set_drift(api: Client) -> float:
    patch = {"spec": {"template": {"spec": {"priorityClassName": None}}}}
    target = ("DaemonSet", NODE_ACCOUNT, NAMESPACE)
    return _time_patch(api, target, patch, lambda found: "priorityClassName" in found["spec"]["template"]["spec"])


def _wedged_class(api: Client) -> float:
    """From the GatewayAPI's re-creation until a new class is accepted."""
    old = api.wait_for(*CLASS, lambda found: found["metadata"].get("finalizers"))["metadata"]["uid"]
    api.delete("GatewayAPI", "default")
    api.wait_for(*CLASS, lambda found: "deletionTimestamp" in found["metadata"])

    def is_replaced(found: Object) -> bool:
        return bool(found["metadata"]["uid"] != old and condition(found, "Accepted").get("status") == "True")

    return api.time_until(*CLASS, is_replaced, after=lambda: api.create(INSTALLATION))[1]


_TRIALS = {
    "bare write": _bare_write,
    "namespace drift": _namespace_drift,
    "DaemonSet drift": _daemon_set_drift,
    "a wedged class": _wedged_class,
}
