"""Runs Tidegate's roles as separate processes, and its commands, against a sandbox."""

import json
import subprocess
import sys
import time
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any, Self, TextIO

from tidegate.sandbox.errors import WaitTimeout
from tidegate.sandbox.process import Process
from tidegate.sandbox.spawn import isolated_environment

PIPELINE = ("watcher", "router", "worker")


class Roles:
    """Leaving the `with` block kills every role. `environment` applies to each role and command started later."""

    def __init__(
        self, directory: Path, kubeconfig: Path, nats_url: str, *, program: Sequence[str | Path] | None = None
    ) -> None:
        directory.mkdir(parents=True, exist_ok=True)
        self.directory = directory
        self.program = program or (sys.executable, "-m", "tidegate")
        self.environment = {"KUBECONFIG": str(kubeconfig), "NATS_URL": nats_url}
        # The operator's default is a URL, and a sandbox fetches nothing unasked.
        self.configure(gateway_api_crds=directory / "gateway-api-crds")
        self._by_name: dict[str, Process] = {}

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        for process in self.processes:
            process.kill()

    def __getitem__(self, name: str) -> Process:
        """The first process of a role has the role's name; later ones are `worker-2` and so on."""
        return self._by_name[name]

    @property
    def processes(self) -> list[Process]:
        return list(self._by_name.values())

    def configure(self, **settings: object) -> None:
        """Set `TIDEGATE_*` variables, as in `configure(resync="2s")`."""
        self.environment |= {f"TIDEGATE_{name.upper()}": str(value) for name, value in settings.items()}

    def start(self, role: str, *arguments: str | Path, env: Mapping[str, str] | None = None) -> Process:
        """Start `tidegate ROLE ARGUMENTS` in `directory`, without waiting for it."""
        name, count = role, 1
        while name in self._by_name:
            count += 1
            name = f"{role}-{count}"
        process = Process(name, [*self.program, role, *arguments], self.directory, {**self.environment, **(env or {})})
        self._by_name[name] = process
        process.start()
        return process

    def start_pipeline(self, *workers: str | Path) -> None:
        """Start a watcher, a router and one pod of `workers` (default: the built-in ones), and wait for health."""
        self.start("watcher")
        self.start("router")
        self.start("worker", *workers)
        self.wait_until_healthy()

    def run(
        self, *arguments: str | Path, env: Mapping[str, str] | None = None, timeout: float = 60
    ) -> subprocess.CompletedProcess[str]:
        """Run a command to its end. The caller judges the exit status."""
        return subprocess.run(
            [*self.program, *arguments],
            env={**isolated_environment(), **self.environment, **(env or {})},
            cwd=self.directory,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
            timeout=timeout,
        )

    def status(self) -> dict[str, Any]:
        """The report of `tidegate status`. If it gave none, an unhealthy one whose problem is its error."""
        result = self.run("status", "-o", "json")
        try:
            return dict(json.loads(result.stdout))
        except ValueError:
            return {"healthy": False, "problems": [result.stderr.strip()], "roles": [], "kinds": [], "workers": []}

    def wait_until_healthy(self, timeout: float = 60) -> dict[str, Any]:
        """Wait until status is healthy and shows a worker, and return the report."""
        return self._wait_until("healthy", lambda worker: True, timeout)

    def wait_until_idle(self, timeout: float = 60) -> dict[str, Any]:
        """Wait until, besides, no key is queued or being reconciled. A change may still be on its way to the router."""
        return self._wait_until("idle", lambda worker: not worker["backlog"] and not worker["working"], timeout)

    def check(self) -> None:
        """Raise if a role has ended without being told to."""
        for process in self.processes:
            process.check()

    def print_logs(self, file: TextIO, lines: int = 15) -> None:
        """The end of each role's log, for a failure: the logs themselves go with the sandbox."""
        for process in self.processes:
            print(f"--- log of {process.name}", *process.log().splitlines()[-lines:], sep="\n", file=file)

    def _wait_until(self, state: str, holds: Callable[[dict[str, Any]], bool], timeout: float) -> dict[str, Any]:
        deadline = time.monotonic() + timeout
        while True:
            report = self.status()
            self.check()
            if report["healthy"] and report["workers"] and all(map(holds, report["workers"])):
                return report
            if time.monotonic() > deadline:
                problems = "; ".join(report["problems"]) or f"its workers are {report['workers']}"
                raise WaitTimeout(f"Tidegate is not {state} after {timeout:g} s: {problems}")
            time.sleep(0.1)
