"""A NATS server with JetStream."""

import json
import shutil
import socket
from pathlib import Path

from tidegate.sandbox import programs
from tidegate.sandbox.ports import LOOPBACK, Port
from tidegate.sandbox.process import Process


class NatsServer(Process):
    """Its `url` is known before it starts and stays the same. Changes to the limits apply from the next start."""

    def __init__(self, directory: Path, *, address: str = LOOPBACK, program: Path | None = None) -> None:
        self._config = directory / "nats.conf"
        super().__init__("nats-server", [program or programs.nats_server(), "--config", self._config], directory)
        self._port = Port(address)
        self.address = address
        self.port = self._port.number
        self.url = f"nats://{address}:{self.port}"
        self.store = directory / "nats-store"
        # Stated, because the default depends on how much of the disk is free.
        self.max_file_store = 64 << 30
        self.max_payload = 1 << 20
        self.extra_config = ""

    def start(self) -> None:
        self._config.write_text(
            f'listen: "{self.address}:{self.port}"\n'
            f"max_payload: {self.max_payload}\n"
            f"jetstream {{ store_dir: {json.dumps(str(self.store), ensure_ascii=False)}, "
            f"max_file_store: {self.max_file_store} }}\n"
            f"{self.extra_config}\n"
        )
        super().start()
        self.wait_until_ready(self._greets)

    def restart(
        self, *, empty_disk: bool = False, max_file_store: int | None = None, max_payload: int | None = None
    ) -> None:
        """Kill it if it runs, and start it again on the same port. Limits are in bytes."""
        self.kill()
        if empty_disk:
            shutil.rmtree(self.store, ignore_errors=True)
        if max_file_store is not None:
            self.max_file_store = max_file_store
        if max_payload is not None:
            self.max_payload = max_payload
        self.start()

    def close(self) -> None:
        self.kill()
        self._port.release()

    def _greets(self) -> bool:
        try:
            with socket.create_connection((self.address, self.port), timeout=2) as connection:
                return connection.recv(4) == b"INFO"
        except OSError:
            return False
