"""A kube-apiserver with RBAC, static tokens and ServiceAccount tokens."""

import secrets
from collections.abc import Sequence
from pathlib import Path

import yaml

from tidegate.sandbox.client import Client
from tidegate.sandbox.connection import ApiError
from tidegate.sandbox.ports import LOOPBACK, Port
from tidegate.sandbox.process import Process

ADMIN = "admin"
TIDEGATE = "tidegate"
CONTROLLER_MANAGER = "system:kube-controller-manager"


class ApiServer(Process):
    """Three users may do anything: `ADMIN`, `TIDEGATE` and `CONTROLLER_MANAGER`. An audit log can tell them apart."""

    def __init__(
        self, programs: Path, directory: Path, etcd_url: str, *, address: str = LOOPBACK, flags: Sequence[str] = ()
    ) -> None:
        self._port = Port(address)
        self.host = LOOPBACK if address == "0.0.0.0" else address
        self.port = self._port.number
        self.url = f"https://{self.host}:{self.port}"
        self.certificate = directory / "certificates" / "apiserver.crt"
        self.tokens = {user: secrets.token_hex(16) for user in (ADMIN, TIDEGATE, CONTROLLER_MANAGER)}
        # The server makes this key for TLS before it loads the one for tokens, so one key serves for both.
        key = self.certificate.with_suffix(".key")
        token_file = directory / "tokens.csv"
        own_flags = [
            f"--etcd-servers={etcd_url}",
            f"--bind-address={address}",
            f"--advertise-address={self.host}",
            f"--secure-port={self.port}",
            f"--cert-dir={self.certificate.parent}",
            f"--token-auth-file={token_file}",
            "--authorization-mode=RBAC",
            "--service-account-issuer=https://kubernetes.default.svc",
            f"--service-account-key-file={key}",
            f"--service-account-signing-key-file={key}",
            "--service-cluster-ip-range=10.96.0.0/16",
            "--endpoint-reconciler-type=none",  # a loopback address is not a legal endpoint
            "--disable-admission-plugins=ServiceAccount",  # it would refuse Pods when no controller manager runs
            "--allow-privileged",
            "--shutdown-watch-termination-grace-period=1s",
        ]
        super().__init__("kube-apiserver", [programs / "kube-apiserver", *own_flags, *flags], directory)
        token_file.touch(mode=0o600)
        token_file.write_text("".join(f"{token},{user},{user},system:masters\n" for user, token in self.tokens.items()))

    def start(self) -> None:
        super().start()
        self.wait_until_ready(self._is_ready)

    def close(self) -> None:
        self.kill()
        self._port.release()

    def client(self, token: str | None = None) -> Client:
        return Client(self.host, self.port, self.certificate, token or self.tokens[ADMIN])

    def write_kubeconfig(
        self, path: Path, *, token: str | None = None, token_file: Path | None = None, url: str | None = None
    ) -> Path:
        """Write a kubeconfig, by default the admin's. `url` is for reaching the server through a proxy."""
        user = {"tokenFile": str(token_file)} if token_file else {"token": token or self.tokens[ADMIN]}
        cluster = {"server": url or self.url, "certificate-authority": str(self.certificate)}
        name = "tidegate-sandbox"
        config = {
            "apiVersion": "v1",
            "kind": "Config",
            "clusters": [{"name": name, "cluster": cluster}],
            "users": [{"name": name, "user": user}],
            "contexts": [{"name": name, "context": {"cluster": name, "user": name}}],
            "current-context": name,
        }
        path.touch(mode=0o600)
        path.write_text(yaml.safe_dump(config))
        return path

    def _is_ready(self) -> bool:
        try:
            with self.client() as client:
                client.request("GET", "/readyz")
                client.request("GET", "/api/v1/namespaces/default")
        except (OSError, ApiError):
            return False
        return True
