import re
import subprocess
import sys

import pytest

from tests.support.lab import require_namespaces


@pytest.mark.parametrize("arguments", [["--tiny"], ["wake", "--tiny", "--shared-vip", "--floor-concurrency=2"]])
def test_the_benchmark_reports_both_sides_and_each_roles_cost(arguments, pytestconfig):
    if "wake" not in arguments:
        require_namespaces()  # for the other benchmarks
    result = subprocess.run(
        [sys.executable, "-m", "bench", *arguments], cwd=pytestconfig.rootpath, capture_output=True, text=True
    )
    assert result.returncode == 0, result.stderr
    assert "20 parked rules" in result.stdout
    for side in ("floor", "Tidegate"):
        assert re.search(rf"{side}( +[\d.]+ s){{3}} +[\d.]+", result.stdout)
    for process in ("watcher", "router", "worker", "nats-server"):
        assert re.search(rf"Tidegate +{process} +[\d.]+ s +\d+ MB", result.stdout)
