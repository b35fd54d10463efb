import re
import subprocess
import sys

from tests.support.lab import require_namespaces


def test_the_benchmark_reports_settling_writes_and_endpoint_changes(pytestconfig):
    require_namespaces()
    command = [sys.executable, "-m", "bench", "routes", "--tiny"]
    result = subprocess.run(command, cwd=pytestconfig.rootpath, capture_output=True, text=True)
    assert result.returncode == 0, result.stderr
    for contender in ("Tidegate", "bare client"):
        assert re.search(rf"{contender}( +[\d.]+ s){{3}} +[\d.]+", result.stdout)
    assert re.search(rf"{2 * 3 + 21 * 5} by the bare client, \d{{3}} by Tidegate", result.stdout)
    for routes in (10, 21):
        assert re.search(rf" {routes}( +[\d.]+ ms){{3}} +[\d.]+", result.stdout)
