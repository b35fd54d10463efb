import subprocess
import sys

PROGRAM = """
import sys
import tidegate.kube.client
assert not [name for name in sys.modules if name.startswith("kubernetes_asyncio.client.models.")]
from kubernetes_asyncio import client, watch
assert client.V1Pod(kind="Pod").kind == "Pod" and client.CoreV1Api and client.models.V1Node and watch.Watch
"""


def test_the_generated_models_load_only_for_a_worker_that_wants_them():
    result = subprocess.run([sys.executable, "-c", PROGRAM], capture_output=True, text=True)
    assert result.returncode == 0, result.stderr
