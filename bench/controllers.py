"""The contenders that accept rules. Each runs inside a `with` block, which gives its processes."""

import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from tidegate.sandbox.apiserver import TIDEGATE
from tidegate.sandbox.errors import SandboxError
from tidegate.sandbox.process import Process
from tidegate.sandbox.roles import Roles
from tidegate.sandbox.stack import Sandbox


@contextmanager
def tidegate(sandbox: Sandbox) -> Iterator[list[Process]]:
    sandbox.nats.restart(empty_disk=True)
    with Roles(_new_directory(sandbox), sandbox.cluster.tidegate_kubeconfig, sandbox.nats.url) as roles:
        try:
            roles.start_pipeline()
            yield [*roles.processes, sandbox.nats]
        except SandboxError:
            roles.print_logs(sys.stderr)
            raise


@contextmanager
def peer(sandbox: Sandbox, module: str, *arguments: object) -> Iterator[list[Process]]:
    """One of this package's programs."""
    server = sandbox.cluster.apiserver
    environment = {
        "SERVER": server.url,
        "CERTIFICATE": str(server.certificate),
        "TOKEN": server.tokens[TIDEGATE],
        "PYTHONPATH": str(Path(__file__).parent.parent),
    }
    command = [sys.executable, "-m", f"bench.{module}", *map(str, arguments)]
    process = Process(module, command, _new_directory(sandbox), environment)
    process.start()
    try:
        process.wait_until_ready(lambda: "ready" in process.log().splitlines())
        yield [process]
    finally:
        process.kill()


def _new_directory(sandbox: Sandbox) -> Path:
    return Path(tempfile.mkdtemp(dir=sandbox.directory))
