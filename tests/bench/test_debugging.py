import json
import subprocess
import sys


def test_replay_is_timed_beside_the_live_wake_and_memory_at_two_lengths(pytestconfig, tmp_path):
    command = [sys.executable, "-m", "bench", "--results", tmp_path, "debugging", "--tiny"]
    result = subprocess.run(command, cwd=pytestconfig.rootpath, capture_output=True, text=True)
    assert result.returncode == 0, result.stderr
    figures = json.loads((tmp_path / "tiny" / "debugging.json").read_text())["figures"]
    beside = {figure["measure"]: [other["name"] for other in figure["beside"]] for figure in figures}
    assert beside["Replay the wake of 20 rules, the whole command"] == ["the live wake"]
    assert beside["Peak RSS of export"] == ["a tenth of the log"]
    assert "why, of a busy rule among 2,000 events" in beside
    assert all(run > 0 for figure in figures for run in figure["runs"])
