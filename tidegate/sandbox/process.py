"""One child process with a log, which can be stopped, killed, frozen and started again."""

import signal
import subprocess
import time
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path

from tidegate.sandbox.errors import SandboxError, WaitTimeout
from tidegate.sandbox.spawn import isolated_environment, spawn


class Process:
    def __init__(
        self, name: str, command: Sequence[str | Path], directory: Path, environment: Mapping[str, str] | None = None
    ) -> None:
        directory.mkdir(parents=True, exist_ok=True)
        self.name = name
        self.command = [str(word) for word in command]
        self.environment = {**isolated_environment(), **(environment or {})}
        self.log_path = directory / f"{name}.log"
        self._child: subprocess.Popen[bytes] | None = None
        self._wanted = False

    @property
    def pid(self) -> int:
        return self._started().pid

    @property
    def running(self) -> bool:
        return self._child is not None and self._child.poll() is None

    def start(self) -> None:
        if self.running:
            raise SandboxError(f"{self.name} is already running")
        try:
            self._child = spawn(self.command, self.environment, self.log_path)
        except OSError as error:
            raise SandboxError(f"cannot start {self.name}: {error}") from error
        self._wanted = True

    def stop(self, patience: float = 10) -> None:
        """SIGTERM, and SIGKILL once patience runs out."""
        if self.running:
            self._wanted = False
            self._started().terminate()
            self.thaw()
            try:
                self._started().wait(patience)
            except subprocess.TimeoutExpired:
                pass
            else:
                return
        self.kill()

    def kill(self) -> None:
        self._wanted = False
        if self._child is not None:
            self._child.kill()
            self._child.wait()

    def restart(self) -> None:
        """Kill it if it runs, and start it again."""
        self.kill()
        self.start()

    def freeze(self) -> None:
        self._started().send_signal(signal.SIGSTOP)

    def thaw(self) -> None:
        self._started().send_signal(signal.SIGCONT)

    def wait(self, timeout: float = 30) -> int:
        """Wait for it to end, and return its exit status."""
        try:
            status = self._started().wait(timeout)
        except subprocess.TimeoutExpired:
            raise WaitTimeout(f"{self.name} still runs after {timeout:g} s") from None
        self._wanted = False
        return status

    def log(self) -> str:
        """All that it has printed, across restarts."""
        return self.log_path.read_text(errors="replace") if self.log_path.exists() else ""

    def check(self) -> None:
        """Raise if it has ended without being told to."""
        if self._wanted and (status := self._started().poll()) is not None:
            how = f"was killed by signal {-status}" if status < 0 else f"exited with status {status}"
            raise SandboxError(f"{self.name} {how}; its last output: {self._last_line()}")

    def wait_until_ready(self, is_ready: Callable[[], bool], timeout: float = 120) -> None:
        deadline = time.monotonic() + timeout
        while not is_ready():
            self.check()
            if time.monotonic() > deadline:
                raise WaitTimeout(f"{self.name} is not ready after {timeout:g} s; its last output: {self._last_line()}")
            time.sleep(0.05)

    def _last_line(self) -> str:
        return self.log().strip().rpartition("\n")[2][:500] or "none"

    def _started(self) -> subprocess.Popen[bytes]:
        if self._child is None:
            raise SandboxError(f"{self.name} has not been started")
        return self._child
