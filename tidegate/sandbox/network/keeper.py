"""The program that holds a lab's network namespaces, and does inside them what its parent may lack the right to do.

Its standard input is a socket. When that closes, as it does however the parent ends, it kills whatever still runs in
the namespaces, daemons included, and the kernel then frees them.
"""

import ctypes
import json
import os
import signal
import socket
import time
from contextlib import suppress
from pathlib import Path
from typing import Any

_CLONE_NEWUSER = 0x10000000
_CLONE_NEWNET = 0x40000000
_libc = ctypes.CDLL(None, use_errno=True)


def _checked(result: int) -> None:
    if result != 0:
        raise OSError(ctypes.get_errno(), os.strerror(ctypes.get_errno()))


class Keeper:
    def __init__(self) -> None:
        self._parent = os.getppid()
        self._namespaces: list[int] = []

    def isolate(self) -> bool:
        """Leave the host's network, and say whether that took a user namespace."""
        if _libc.unshare(_CLONE_NEWNET) == 0:
            return False
        user, group = os.geteuid(), os.getegid()
        _checked(_libc.unshare(_CLONE_NEWUSER | _CLONE_NEWNET))
        Path("/proc/self/setgroups").write_text("deny")
        Path("/proc/self/uid_map").write_text(f"0 {user} 1")
        Path("/proc/self/gid_map").write_text(f"0 {group} 1")
        return True

    def create(self) -> int:
        _checked(_libc.unshare(_CLONE_NEWNET))
        self._namespaces.append(os.open("/proc/self/ns/net", os.O_RDONLY))
        return self._namespaces[-1]

    def sysctl(self, namespace: int, settings: dict[str, object]) -> None:
        _checked(_libc.setns(namespace, _CLONE_NEWNET))
        for name, value in settings.items():
            Path("/proc/sys", *name.split(".")).write_text(str(value))

    def open_socket(self, namespace: int, family: int, kind: int, protocol: int) -> socket.socket:
        _checked(_libc.setns(namespace, _CLONE_NEWNET))
        return socket.socket(family, kind, protocol)

    def residents(self, *namespaces: int) -> list[int]:
        wanted = {os.readlink(f"/proc/self/fd/{namespace}") for namespace in namespaces}
        found = []
        for pid in {int(entry) for entry in os.listdir("/proc") if entry.isdigit()} - {os.getpid(), self._parent}:
            with suppress(OSError):
                if os.readlink(f"/proc/{pid}/ns/net") in wanted:
                    found.append(pid)
        return found

    def end_residents(self) -> None:
        deadline = time.monotonic() + 10
        while (pids := self.residents(*self._namespaces)) and time.monotonic() < deadline:
            for pid in pids:
                with suppress(OSError):
                    os.kill(pid, signal.SIGKILL)
            time.sleep(0.01)

    def serve(self, channel: socket.socket) -> None:
        while request := channel.recv(1 << 16):
            method, *arguments = json.loads(request)
            try:
                result: Any = getattr(self, method)(*arguments)
            except OSError as error:
                channel.send(json.dumps({"error": str(error)}).encode())
                continue
            if isinstance(result, socket.socket):
                with result:
                    socket.send_fds(channel, [b"{}"], [result.fileno()])
            else:
                channel.send(json.dumps({"result": result}).encode())


def main() -> None:
    for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
        signal.signal(number, signal.SIG_IGN)  # it must outlast its parent to clean up after it
    keeper = Keeper()
    try:
        with suppress(ConnectionError):
            keeper.serve(socket.socket(fileno=0))
    finally:
        keeper.end_residents()


if __name__ == "__main__":
    main()
