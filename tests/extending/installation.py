"""Worker files, and a fixture with which they join a running installation."""

from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]
EXAMPLES = ROOT / "examples"
WORKERS = Path(__file__).parent / "workers"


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
