"""Ports that stay free while their server is down, so that it can start late or restart."""

import random
import socket
from pathlib import Path

from tidegate.sandbox.errors import SandboxError

LOOPBACK = "127.0.0.1"


class Port:
    """A reserved TCP port.

    It lies outside the range that the kernel hands to outgoing connections and to `bind(0)`. Other sandboxes are kept
    off it by an abstract socket of its name, which the kernel releases however this process ends.
    """

    def __init__(self, address: str = LOOPBACK) -> None:
        for number in _candidates():
            claim = socket.socket(socket.AF_UNIX)
            try:
                claim.bind(f"\0tidegate-sandbox-port-{number}")
                socket.create_server((address, number)).close()
            except OSError as error:
                claim.close()
                refusal = error
            else:
                self.number = number
                self._claim = claim
                return
        raise SandboxError(f"found no free port on {address}: {refusal.strerror}")

    def release(self) -> None:
        self._claim.close()


def _candidates() -> list[int]:
    low, high = map(int, Path("/proc/sys/net/ipv4/ip_local_port_range").read_text().split())
    everything = range(12000, 65536)
    quiet = [number for number in everything if not low <= number <= high]
    return random.SystemRandom().sample(quiet if len(quiet) >= 1000 else everything, 200)
