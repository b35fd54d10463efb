import re
import subprocess
import sys

import pytest

ROLES = ("watcher", "router", "worker")
ROWS = {
    "failover": [f"{signal} to the {role}, 5 rules present" for role in ROLES for signal in ("SIGKILL", "SIGTERM")],
    "scaling": ["3 worker processes.*one process"],
    "soak": [f"{row}, in the last third" for row in ("router, RSS in MB", "TIDEGATE_EVENTS, messages")],
}


@pytest.mark.parametrize("name", ROWS)
def test_the_benchmark_reports_each_of_its_rows(name, pytestconfig, tmp_path):
    command = [sys.executable, "-m", "bench", "--results", tmp_path, name, "--tiny"]
    result = subprocess.run(command, cwd=pytestconfig.rootpath, capture_output=True, text=True)
    assert result.returncode == 0, result.stderr
    for row in ROWS[name]:
        assert re.search(row, result.stdout), result.stdout
