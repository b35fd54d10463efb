"""Does for a container what a kubelet would, but as a plain process: its volumes, variables, account and probes.

`addresses` replaces the cluster's names and ports by loopback's, and mount paths become directories of the pod's own.
"""

import base64
import re
import sys
from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path

from tests.support.scraping import fetch
from tidegate.sandbox.ports import LOOPBACK, Port
from tidegate.sandbox.process import Process

TIDEGATE = str(Path(sys.executable).with_name("tidegate"))


@dataclass
class Pod:
    name: str
    namespace: str
    spec: dict
    # Where each port that a container declares really is.
    ports: dict

    def port(self, name):
        declared = (port for container in self.spec["containers"] for port in container.get("ports", ()))
        return self.ports[next(port["containerPort"] for port in declared if port["name"] == name)]

    def passes_probes(self, host=None):
        probes = [
            value["httpGet"] for each in self.spec["containers"] for key, value in each.items() if key.endswith("Probe")
        ]
        return probes and all(fetch(self.port(each["port"]), each["path"], host)[0] == 200 for each in probes)


class Kubelet(ExitStack):
    """`read(kind, name, namespace)` gives Secrets and ConfigMaps. Pods get an account only if there is a cluster."""

    def __init__(self, directory, read, cluster=None):
        super().__init__()
        self._directory, self._read, self._cluster = directory, read, cluster
        self.addresses = {}
        self.processes = {}

    def schedule(self, workload, number=0):
        metadata, spec = workload["metadata"], workload["spec"]["template"]["spec"]
        ports = {}
        for declared in (port for container in spec["containers"] for port in container.get("ports", ())):
            port = Port()
            self.callback(port.release)
            ports[declared["containerPort"]] = port.number
        return Pod(f"{metadata['name']}-{number}", metadata["namespace"], spec, ports)

    def start(self, pod, entrypoint=None, host=None):
        """On a host of the lab, if one is given, and there with only the capabilities that each container adds."""
        for container in pod.spec["containers"]:
            command, environment, directory = self.prepare(pod, container, entrypoint, host)
            if host:
                added = "".join(f",+{name.lower()}" for name in container["securityContext"]["capabilities"]["add"])
                confined = ["setpriv", "--no-new-privs", "--inh-caps=-all", "--ambient-caps=-all"]
                process = host.start(
                    container["name"], *confined, f"--bounding-set=-all{added}", *command, env=environment
                )
            else:
                process = Process(pod.name, command, directory, environment)
                process.start()
            self.callback(process.kill)
            self.processes[pod.name, container["name"]] = process
        return pod

    def prepare(self, pod, container, entrypoint=None, host=None):
        """Its command, its environment and its working directory."""
        root = (host.directory if host else self._directory / pod.name) / "pod"
        paths = {mount["mountPath"]: str(root / mount["name"]) for mount in container["volumeMounts"]}
        replacements = paths | self.addresses
        for declared, real in pod.ports.items():
            replacements |= {f"{any_address}:{declared}": f"{LOOPBACK}:{real}" for any_address in ("0.0.0.0", "")}
            replacements[f"]:{declared}"] = f"]:{real}"
        # A mount at /tmp must not catch the paths of the test's own files.
        replacements.pop("/tmp", None)
        pattern = re.compile("|".join(map(re.escape, sorted(replacements, key=len, reverse=True))))
        fields = {"metadata.name": pod.name, "spec.nodeName": host and host.name, "status.hostIP": host and host.ipv4}
        environment = {}

        def localize(text):
            return pattern.sub(lambda found: replacements[found[0]], text)

        def expand(text):
            return re.sub(r"\$\((\w+)\)", lambda found: environment[found[1]], localize(text))

        for mount in container["volumeMounts"]:
            (root / mount["name"]).mkdir(parents=True, exist_ok=True)
        for volume in pod.spec["volumes"]:
            for name, text in self._files(volume, pod.namespace).items():
                if (root / volume["name"]).exists():
                    (root / volume["name"] / name).write_text(localize(text) if "configMap" in volume else text)
        for variable in container.get("env", ()):
            match variable:
                case {"valueFrom": {"secretKeyRef": {"name": secret, "key": key}}}:
                    value = self.secret(secret, pod.namespace)[key]
                case {"valueFrom": {"fieldRef": {"fieldPath": path}}}:
                    value = fields[path]
                case _:
                    value = expand(variable["value"])
            environment[variable["name"]] = value
        command = [entrypoint or {"tidegate": TIDEGATE}[container["command"][0]], *map(expand, container["args"])]
        environment["KUBECONFIG"] = str(self._kubeconfig(pod, root))
        return command, environment, Path(paths.get(container.get("workingDir"), root))

    def secret(self, name, namespace):
        return {
            key: base64.b64decode(text).decode() for key, text in self._read("Secret", name, namespace)["data"].items()
        }

    def _files(self, volume, namespace):
        if "secret" in volume:
            return self.secret(volume["secret"]["secretName"], namespace)
        return self._read("ConfigMap", volume["configMap"]["name"], namespace)["data"] if "configMap" in volume else {}

    def _kubeconfig(self, pod, root):
        path = root / "kubeconfig"
        if self._cluster and pod.spec.get("automountServiceAccountToken", True):
            token = self._cluster.api.service_account_token(pod.spec["serviceAccountName"], pod.namespace)
            self._cluster.apiserver.write_kubeconfig(path, token=token)
        return path
