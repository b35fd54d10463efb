"""The tutorial's test uses the plugin's fixture from another project; see `tests/extending/test_docs.py`."""

import subprocess
import sys


def test_loading_the_plugin_imports_no_client_and_no_sandbox():
    program = "import sys, tidegate.testing.plugin; print(*sys.modules)"
    loaded = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True, check=True).stdout.split()
    assert {"aiohttp", "nats", "kubernetes_asyncio", "tidegate.sandbox", "tidegate.runtime"}.isdisjoint(loaded)
