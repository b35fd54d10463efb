"""A client's side of the `echo` protocol, and ping."""

import errno
import secrets
import socket
import struct
import time
from typing import NamedTuple, Self

from tidegate.sandbox.errors import SandboxError

REFUSED = "refused"
UNREACHABLE = "unreachable"
SILENT = "silent"


class Answer(NamedTuple):
    """`outcome` is a backend's name, `REFUSED`, `UNREACHABLE` or `SILENT`. The rest is what the backend saw."""

    outcome: str
    client: str = ""
    address: str = ""
    port: int = 0

    def __bool__(self) -> bool:
        return bool(self.client)


def family_of(address: str) -> socket.AddressFamily:
    return socket.AF_INET6 if ":" in address else socket.AF_INET


class Flow:
    """One TCP connection or connected UDP socket, kept until closed. Nothing is sent before the first `ask`."""

    def __init__(self, endpoint: socket.socket, address: str, port: int) -> None:
        self.socket = endpoint
        self._destination = (address, port)
        self._greeting: Answer | None = None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def close(self) -> None:
        self.socket.close()

    def ask(self) -> Answer:
        """Make one round trip."""
        try:
            if self.socket.type == socket.SOCK_DGRAM:
                self.socket.connect(self._destination)
                self.socket.send(b"?")
                return self._read_answer()
            if self._greeting is None:
                self.socket.connect(self._destination)
                self._greeting = self._read_answer()
            else:
                self.transfer(1)
            return self._greeting
        except TimeoutError:
            return Answer(SILENT)
        except ConnectionError:
            return Answer(REFUSED)
        except OSError as error:
            if error.errno not in (errno.EHOSTUNREACH, errno.ENETUNREACH, errno.EACCES):
                raise
            return Answer(UNREACHABLE)

    def transfer(self, size: int) -> None:
        """Send `size` bytes over a TCP connection that has been asked, and raise unless the same come back."""
        for offset in range(0, size, 1 << 15):
            sent, received = secrets.token_bytes(min(1 << 15, size - offset)), b""
            self.socket.sendall(sent)
            while len(received) < len(sent):
                received += self._receive()
            if received != sent:
                raise SandboxError("the backend echoed other bytes than were sent")

    def _read_answer(self) -> Answer:
        name, client, address, port = self._receive().decode().split()
        return Answer(name, client, address, int(port))

    def _receive(self) -> bytes:
        if data := self.socket.recv(1 << 16):
            return data
        raise ConnectionResetError("the backend closed the connection")


def answers_ping(raw: socket.socket, address: str, timeout: float) -> bool:
    token = secrets.token_bytes(8)
    request, reply = (8, 0) if raw.family == socket.AF_INET else (128, 129)
    body = secrets.token_bytes(4) + token
    # One's complement addition is addition modulo 0xFFFF.
    checksum = -sum(struct.unpack("!6H", body), request << 8) % 0xFFFF
    deadline = time.monotonic() + timeout
    try:
        raw.sendto(struct.pack("!BBH", request, 0, checksum) + body, (address, 0))
        while (left := deadline - time.monotonic()) > 0:
            raw.settimeout(left)
            packet, sender = raw.recvfrom(2048)
            if packet.endswith(token):  # an error quotes the request, and so ends alike
                start = (packet[0] & 0xF) * 4 if raw.family == socket.AF_INET else 0
                return packet[start] == reply and sender[0] == address
    except OSError:
        pass
    return False
