"""A Kubernetes control plane with no nodes."""

import subprocess
from collections.abc import Iterable, Sequence
from contextlib import ExitStack
from pathlib import Path
from typing import Self

from tidegate.sandbox.apiserver import CONTROLLER_MANAGER, TIDEGATE, ApiServer
from tidegate.sandbox.client import Object
from tidegate.sandbox.etcd import Etcd
from tidegate.sandbox.ports import LOOPBACK
from tidegate.sandbox.process import Process
from tidegate.sandbox.programs import kubernetes_programs
from tidegate.sandbox.spawn import isolated_environment

CONTROLLERS = ("garbagecollector", "namespace", "serviceaccount", "clusterrole-aggregation")


class Cluster:
    """etcd, an API server and optionally a controller manager, running inside a `with` block.

    `api` and `kubeconfig` act as the admin; `tidegate_kubeconfig` has the same rights under another name.
    """

    def __init__(
        self,
        directory: Path,
        *,
        crds: Iterable[Object] = (),
        controller_manager: bool = True,
        address: str = LOOPBACK,
        apiserver_flags: Sequence[str] = (),
    ) -> None:
        programs = kubernetes_programs()
        self.directory = directory
        self.kubectl_path = programs / "kubectl"
        self.etcd = Etcd(programs, directory)
        self.apiserver = ApiServer(programs, directory, self.etcd.url, address=address, flags=apiserver_flags)
        self.api = self.apiserver.client()
        self.kubeconfig = self.apiserver.write_kubeconfig(directory / "kubeconfig")
        self.tidegate_kubeconfig = self._kubeconfig_of(TIDEGATE)
        self.controller_manager = Process(
            "kube-controller-manager",
            [
                programs / "kube-controller-manager",
                f"--kubeconfig={self._kubeconfig_of(CONTROLLER_MANAGER)}",
                f"--controllers={','.join(CONTROLLERS)}",
                "--leader-elect=false",
                "--secure-port=0",
                "--kube-api-qps=200",
                "--kube-api-burst=400",
            ],
            directory,
        )
        self._crds = list(crds)
        self._with_controller_manager = controller_manager

    @property
    def processes(self) -> list[Process]:
        return [self.etcd, self.apiserver, self.controller_manager]

    def __enter__(self) -> Self:
        with ExitStack() as on_failure:
            on_failure.push(self)
            self.etcd.start()
            self.apiserver.start()
            self.api.install_crds(self._crds)
            # After the CRDs, because the garbage collector looks for new kinds only every 30 seconds.
            if self._with_controller_manager:
                self.controller_manager.start()
            on_failure.pop_all()
        return self

    def __exit__(self, *exception: object) -> None:
        self.api.close()
        self.controller_manager.kill()
        self.apiserver.close()
        self.etcd.close()

    def kubectl(self, *arguments: str, input: str = "") -> subprocess.CompletedProcess[str]:
        """Run kubectl as the admin. The caller judges the exit status."""
        return subprocess.run(
            [self.kubectl_path, f"--cache-dir={self.directory / 'kubectl-cache'}", *arguments],
            env={**isolated_environment(), "KUBECONFIG": str(self.kubeconfig), "KUBERC": "off"},
            input=input,
            capture_output=True,
            text=True,
            timeout=120,
        )

    def _kubeconfig_of(self, user: str) -> Path:
        path = self.directory / f"{user.removeprefix('system:')}.kubeconfig"
        return self.apiserver.write_kubeconfig(path, token=self.apiserver.tokens[user])
