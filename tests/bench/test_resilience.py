import re
import subprocess
import sys

import pytest

ROLES = ("watcher", "router", "worker")
ROWS = {
    "failover": [rf"{role} +{signal} +5( +[\d.]+ s){{3}}" for role in ROLES for signal in ("SIGKILL", "SIGTERM")],
    "scaling": [r"1 +\d+ +\d+% +1.00", r"3 +\d+ +\d+% +[\d.]+"],
    "soak": [rf"{row}( +[\d,.]+){{5}}" for row in ("router, RSS in MB", "TIDEGATE_EVENTS, messages")],
}


@pytest.mark.parametrize("name", ROWS)
def test_the_benchmark_reports_each_of_its_rows(name, pytestconfig):
    result = subprocess.run(
        [sys.executable, "-m", "bench", name, "--tiny"], cwd=pytestconfig.rootpath, capture_output=True, text=True
    )
    assert result.returncode == 0, result.stderr
    for row in ROWS[name]:
        assert re.search(row, result.stdout), result.stdout
