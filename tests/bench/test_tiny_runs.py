"""Each benchmark at a tiny size, to keep it working. No time is asserted."""

import json
import subprocess
import sys

import pytest

from tests.support.lab import require_namespaces


@pytest.fixture
def run(pytestconfig, tmp_path):
    def run(name):
        """For each measure that it saved, the names of those it was beside."""
        command = [sys.executable, "-m", "bench", f"--results={tmp_path}", name, "--tiny"]
        result = subprocess.run(command, cwd=pytestconfig.rootpath, capture_output=True, text=True)
        assert result.returncode == 0, result.stderr
        figures = json.loads((tmp_path / "tiny" / f"{name}.json").read_text())["figures"]
        assert all(figure["runs"] and figure["measure"] in result.stdout for figure in figures)
        return {figure["measure"]: {other["name"] for other in figure["beside"]} for figure in figures}

    return run


def test_wake_runs_beside_kopf_and_a_bare_client(run):
    beside = run("wake")
    assert beside["Wake 20 parked rules"] == beside["One rule accepted, p99"] == {"kopf", "a bare client"}


def test_forwarding_runs_beside_kube_proxy_and_haproxy(run):
    require_namespaces()
    beside = run("forwarding")
    assert beside["A node's cold start, 20 rules"] == {"kube-proxy"}
    assert beside["Requests on new connections, 20 rules present"] == {"kube-proxy", "HAProxy", "plain routing"}


def test_many_rules_runs_beside_few(run):
    assert run("many-rules")["Time per rule, waking 110 rules in 2 namespaces"] == {"our 10"}


def test_idle_counts_writes(run):
    assert "Writes to the API server" in run("idle")


def test_the_operators_repairs_run_beside_a_bare_write(run):
    assert run("operator")["Repair of a wedged class"] == {"a bare write"}


def test_routes_run_beside_a_bare_client_and_beside_few(run):
    require_namespaces()
    beside = run("routes")
    assert beside["Write requests"] == {"a bare client"}
    assert beside["Endpoint change to packets, among 21 routes"] == {"our 10"}


def test_shapes_run_at_two_sizes(run):
    require_namespaces()
    beside = run("shapes")
    assert beside["A rule on 2 nodes, until Programmed"] == {"our 1"} and len(beside) == 9
