import re
import subprocess
import sys


def test_the_benchmark_reports_each_repair_beside_a_bare_write(pytestconfig):
    command = [sys.executable, "-m", "bench", "operator", "--tiny"]
    result = subprocess.run(command, cwd=pytestconfig.rootpath, capture_output=True, text=True)
    assert result.returncode == 0, result.stderr
    for trial in ("bare write", "namespace drift", "DaemonSet drift", "wedged class"):
        assert re.search(rf"{trial}( +[\d.]+ ms){{3}} +[\d.]+", result.stdout)
