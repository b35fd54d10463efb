import re
import subprocess
import sys

from tests.support.lab import require_namespaces


def test_the_benchmark_reports_times_cold_start_and_memory_at_both_sizes(pytestconfig):
    require_namespaces()
    command = [sys.executable, "-m", "bench", "first-packet", "--tiny"]
    result = subprocess.run(command, cwd=pytestconfig.rootpath, capture_output=True, text=True)
    assert result.returncode == 0, result.stderr
    for rules in (2, 20):
        assert re.search(rf"Tidegate +{rules}( +[\d.]+ ms){{3}} +[\d.]+", result.stdout)
        assert re.search(rf"Tidegate +{rules} +[\d.]+ s +\d+ MB", result.stdout)
