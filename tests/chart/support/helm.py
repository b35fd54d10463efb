"""Runs Helm on the chart. Without a kubeconfig it knows of no cluster."""

import json
import subprocess

import yaml

from charts.generate import CHART
from tidegate.sandbox import programs
from tidegate.sandbox.spawn import isolated_environment

RELEASE, NAMESPACE, GATEWAY_NAMESPACE = "tidegate", "tidegate-system", "tidegate-gateway"


class Helm:
    def __init__(self, directory, kubeconfig=None):
        homes = {f"HELM_{kind}_HOME": str(directory / "helm") for kind in ("CACHE", "CONFIG", "DATA")}
        self._environment = isolated_environment() | homes | {"KUBECONFIG": str(kubeconfig or directory / "absent")}

    def run(self, *arguments, values=None, namespace=NAMESPACE):
        command = [programs.helm(), *arguments, "--namespace", namespace, *(() if values is None else ("-f", "-"))]
        return subprocess.run(
            command, input=json.dumps(values), env=self._environment, capture_output=True, text=True, timeout=120
        )

    def succeed(self, *arguments, **options):
        result = self.run(*arguments, **options)
        assert result.returncode == 0, result.stdout + result.stderr
        return result

    def render(self, **values):
        """The objects, by kind and name, and by namespace too unless that is the release's."""
        text = self.succeed("template", RELEASE, CHART, values=values).stdout
        return {_key(each): each for each in yaml.load_all(text, yaml.CSafeLoader) if each}

    def install(self, **values):
        """Returns its warnings."""
        return self.succeed("upgrade", "--install", "--create-namespace", RELEASE, CHART, values=values).stderr


def _key(found):
    namespace = found["metadata"].get("namespace", NAMESPACE)
    return found["kind"], found["metadata"]["name"], *([namespace] if namespace != NAMESPACE else [])
