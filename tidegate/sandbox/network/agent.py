"""Tidegate's node agent on a node of the lab."""

from collections.abc import Mapping, Sequence

from tidegate.sandbox.network.host import Node
from tidegate.sandbox.process import Process
from tidegate.sandbox.stack import Sandbox


def start_agent(
    sandbox: Sandbox, node: Node, namespace: str, *, env: Mapping[str, str] | None = None, wrapper: Sequence[str] = ()
) -> Process:
    """Does not wait for it. `wrapper` is a command to run it under, such as one that drops capabilities."""
    nats_ports = (int(url.rpartition(":")[2]) for url in sandbox.nats.url.split(","))
    node.relay(sandbox.cluster.apiserver.port, *nats_ports)
    arguments = ("node", "--name", node.name, "--namespace", namespace, "--state-dir", node.directory / "state")
    environment = {**sandbox.roles.environment, **(env or {})}
    return node.start("agent", *wrapper, *sandbox.roles.program, *arguments, env=environment)
