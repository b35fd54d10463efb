"""What a newcomer reads first: the list of commands, the chart's notes and an example's usage."""

import subprocess
import sys

import pytest
from click.testing import CliRunner

from charts.generate import CHART
from tests.chart.support.helm import RELEASE, Helm
from tidegate.cli import main
from tidegate.sandbox.spawn import isolated_environment


def test_no_summary_of_a_command_is_cut_short():
    listing = CliRunner().invoke(main.tidegate, ["--help"], terminal_width=78).stdout.partition("Commands:")[2]
    assert "replay" in listing and "..." not in listing


@pytest.mark.parametrize(
    ("agent", "advice"),
    [
        ({}, "kubectl label node NODE tidegate.dev/gateway=true\n"),
        ({"nodeSelector": {"edge": "yes", "zone": "a"}}, "kubectl label node NODE edge=yes zone=a\n"),
        ({"nodeSelector": {}}, "every node is one"),
    ],
)
def test_the_charts_notes_name_the_labels_that_make_a_gateway(tmp_path, agent, advice):
    values = {"gateway": {"spec": {"nodeAgent": agent}}}
    printed = Helm(tmp_path).succeed("install", "--dry-run=client", RELEASE, CHART, values=values).stdout
    assert advice in printed.partition("NOTES:")[2]


def test_the_chart_refuses_a_kubernetes_that_would_refuse_its_crds(tmp_path):
    Helm(tmp_path).succeed("template", RELEASE, CHART, "--kube-version", "1.31.0")
    assert "kubeVersion" in Helm(tmp_path).run("template", RELEASE, CHART, "--kube-version", "1.30.3").stderr


def test_the_plain_subscriber_says_how_to_run_it(pytestconfig):
    command = [sys.executable, pytestconfig.rootpath / "examples/plain_subscriber.py"]
    result = subprocess.run(command, env=isolated_environment(), capture_output=True, text=True)
    assert result.returncode == 1 and "NATS_URL=" in result.stderr and "Traceback" not in result.stderr
