"""The API server's store."""

import http.client
from contextlib import closing
from pathlib import Path

from tidegate.sandbox.ports import LOOPBACK, Port
from tidegate.sandbox.process import Process


class Etcd(Process):
    def __init__(self, programs: Path, directory: Path) -> None:
        self._client_port, self._peer_port = Port(), Port()
        self.url = f"http://{LOOPBACK}:{self._client_port.number}"
        peer_url = f"http://{LOOPBACK}:{self._peer_port.number}"
        flags = [
            f"--data-dir={directory / 'etcd'}",
            f"--listen-client-urls={self.url}",
            f"--advertise-client-urls={self.url}",
            f"--listen-peer-urls={peer_url}",
            f"--initial-advertise-peer-urls={peer_url}",
            f"--initial-cluster=default={peer_url}",
            # A lone member need not wait long to elect itself.
            "--heartbeat-interval=20",
            "--election-timeout=200",
            "--unsafe-no-fsync",
            # Without it, a watch with no resourceVersion fails with "Too large resource version".
            "--experimental-watch-progress-notify-interval=1s",
            "--logger=zap",
            "--log-level=warn",
        ]
        super().__init__("etcd", [programs / "etcd", *flags], directory)

    def start(self) -> None:
        super().start()
        self.wait_until_ready(self._is_healthy)

    def close(self) -> None:
        self.kill()
        self._client_port.release()
        self._peer_port.release()

    def _is_healthy(self) -> bool:
        try:
            with closing(http.client.HTTPConnection(LOOPBACK, self._client_port.number, timeout=2)) as connection:
                connection.request("GET", "/health")
                return connection.getresponse().status == 200
        except (OSError, http.client.HTTPException):
            return False
