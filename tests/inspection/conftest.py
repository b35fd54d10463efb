"""One installation with a known history serves these tests. `command` runs against it, and `export` is a copy of it.

Namespace `a` has a gateway, the rule `web` and some ConfigMaps; `b` has a parked rule `web`, and one that was deleted.
"""

import os
import subprocess
from pathlib import Path

import pytest
from click.testing import CliRunner

from tests.inspection.history import HOSTILE, WORKERS
from tests.support.objects import config_map
from tests.support.waiting import eventually
from tidegate.cli import main
from tidegate.errors import TidegateError
from tidegate.sandbox import manifests
from tidegate.sandbox.spawn import isolated_environment
from tidegate.sandbox.stack import open_sandbox


def _is_annotated(found):
    return found["metadata"].get("annotations")


@pytest.fixture(scope="package")
def installation():
    with open_sandbox(controller_manager=False) as sandbox:
        api, roles = sandbox.cluster.api, sandbox.roles
        roles.configure(resync=0)
        roles.start_pipeline("tidegate.workers.rules.worker:rules", WORKERS)
        for number, name in enumerate("ab", 1):
            api.create(manifests.namespace(name))
            api.create(manifests.network_rule("web", name, f"198.18.0.{number}"))
            api.wait_for("NetworkRule", "web", name, manifests.is_parked)
        api.create(manifests.network_gateway("edge", "a"))
        api.wait_for("NetworkRule", "web", "a", manifests.is_accepted)
        api.create(manifests.network_rule("brief", "b", "198.18.0.3"))
        api.wait_for("NetworkRule", "brief", "b", manifests.is_parked)
        api.delete("NetworkRule", "brief", "b")

        configs = {f"size-{size}": {"size": str(size)} for size in (9, 10, 11)}
        for name, data in (configs | {"recorded": {"ask": "one"}, "unrecorded": {"ask": "two"}}).items():
            api.create(config_map(name, "a", data))
            api.wait_for("ConfigMap", name, "a", _is_annotated)
        api.create(config_map("broken", "a", {"error": "at first"}))
        api.patch("ConfigMap", "broken", "a", {"data": {"error": HOSTILE}})
        eventually(lambda: "<script>" in str(roles.status()["workers"]))
        roles.wait_until_idle()
        yield sandbox
        sandbox.check()


@pytest.fixture
def command(installation, monkeypatch):
    """Runs in this process, to spare each its start. Returns the standard output, or with `fails` the message."""
    monkeypatch.chdir(installation.directory)
    for name in [name for name in os.environ if name.startswith("TIDEGATE_")]:
        monkeypatch.delenv(name)
    runner = CliRunner(env={"NATS_URL": installation.nats.url})

    def run(*arguments, status=0, fails=False):
        try:
            result = runner.invoke(main.tidegate, list(map(str, arguments)), catch_exceptions=False)
        except TidegateError as error:
            assert fails, error
            return str(error)
        assert result.exit_code == (2 if fails else status), result.output
        return result.stderr if fails else result.stdout

    return run


@pytest.fixture
def debug(installation):
    """Runs a command in a process of its own, and types into it."""
    roles = installation.roles

    def run(*arguments, typed):
        environment = isolated_environment() | roles.environment
        return subprocess.run(
            [*roles.program, *arguments], env=environment, input=typed, capture_output=True, text=True, timeout=120
        )

    return run


@pytest.fixture(scope="package")
def export(installation) -> Path:
    path = installation.directory / "export.jsonl"
    assert installation.roles.run("export", path).returncode == 0
    return path
