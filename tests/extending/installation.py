"""Fixtures for an installation that a file's tests share, and that their own workers join."""

from pathlib import Path

import pytest

from tests.support import servers
from tidegate.sandbox.roles import Roles

ROOT = Path(__file__).parents[2]
EXAMPLES = ROOT / "examples"
WORKERS = Path(__file__).parent / "workers"


@pytest.fixture(scope="module")
def nats(pytestconfig):
    with servers.open_nats(pytestconfig) as server:
        yield server


@pytest.fixture(scope="module")
def installation(shared_cluster, nats, tmp_path_factory):
    with Roles(tmp_path_factory.mktemp("roles"), shared_cluster.tidegate_kubeconfig, nats.url) as roles:
        # A resync would repair a missed wake-up, and so hide it.
        roles.configure(resync=0)
        roles.start_pipeline("rules", "gateway")
        yield roles


@pytest.fixture
def tidegate(installation):
    yield installation
    installation.check()


@pytest.fixture
def join(tidegate, new_namespace):
    """Starts a pod for a worker file. It ends before the test's namespaces are emptied, so it cannot refill them."""
    pods = []

    def start(file, env=None):
        pods.append(tidegate.start("worker", file, env=env))
        return pods[-1]

    yield start
    for pod in pods:
        pod.check()
        pod.stop()
