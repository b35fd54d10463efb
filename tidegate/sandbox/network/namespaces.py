"""Anonymous network namespaces, held by a `keeper` process."""

import json
import os
import shutil
import socket
import subprocess
import sys
import threading
from pathlib import Path
from typing import Any

from tidegate.sandbox.errors import SandboxError

# Debian puts nft and bird in /usr/sbin, which is not on an ordinary user's PATH.
SEARCH_PATH = os.pathsep.join([*os.get_exec_path(), "/usr/sbin", "/sbin"])


class LabUnavailable(SandboxError):
    """This machine, or this user, cannot have a lab."""


def program(name: str, package: str) -> str:
    found = shutil.which(name, path=SEARCH_PATH)
    if found is None:
        raise LabUnavailable(f"{name} is not installed: run `sudo apt-get install {package}`")
    return found


def script(name: str) -> list[str]:
    """The command for one of this package's programs."""
    return [sys.executable, "-I", "-S", str(Path(__file__).with_name(f"{name}.py"))]


class Namespaces:
    """A namespace is known by a number. Safe to use from several threads."""

    def __init__(self) -> None:
        self._nsenter = program("nsenter", "util-linux")
        self._lock = threading.Lock()
        self._channel, far_end = socket.socketpair(type=socket.SOCK_SEQPACKET)
        with far_end:
            self._keeper = subprocess.Popen(script("keeper"), stdin=far_end.fileno(), start_new_session=True)
        try:
            self.unprivileged: bool = self.ask("isolate")
        except SandboxError as error:
            self.close()
            raise LabUnavailable(
                f"this user may create neither a network namespace nor a user namespace ({error}): "
                "run as root, or allow unprivileged user namespaces"
            ) from None

    def path(self, namespace: int) -> str:
        return f"/proc/{self._keeper.pid}/fd/{namespace}"

    def entering(self, namespace: int) -> list[str]:
        """The words to put before a command. They do not fork, so the command keeps the pid and gets the signals."""
        user = [f"--user=/proc/{self._keeper.pid}/ns/user", "--preserve-credentials"] if self.unprivileged else []
        return [self._nsenter, *user, f"--net={self.path(namespace)}", "--"]

    def ask(self, method: str, *arguments: object) -> Any:
        """Call a method of the `Keeper`."""
        with self._lock:
            self._channel.send(json.dumps([method, *arguments]).encode())
            data, descriptors, _, _ = socket.recv_fds(self._channel, 1 << 16, 1)
        if descriptors:
            os.set_inheritable(descriptors[0], False)
            return socket.socket(fileno=descriptors[0])
        reply = json.loads(data) if data else {"error": "the keeper of the lab's namespaces has ended"}
        if "error" in reply:
            raise SandboxError(reply["error"])
        return reply["result"]

    def close(self) -> None:
        self._channel.close()
        self._keeper.wait()
