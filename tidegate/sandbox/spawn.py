"""Starts children that cannot outlive this process, and that know nothing of the user's own cluster."""

import ctypes
import functools
import os
import queue
import signal
import subprocess
import threading
from collections.abc import Callable, Mapping, Sequence
from concurrent.futures import Future
from pathlib import Path

_PR_SET_PDEATHSIG = 1
_PRIVATE_PREFIXES = ("KUBECONFIG", "KUBERNETES_", "NATS_", "TIDEGATE_", "ETCD_")
_starting = threading.Lock()


def isolated_environment() -> dict[str, str]:
    """This process's environment, less whatever could lead a child anywhere but the sandbox."""
    return {
        name: value
        for name, value in os.environ.items()
        if not name.startswith(_PRIVATE_PREFIXES) and not name.upper().endswith("_PROXY")
    }


def spawn(command: Sequence[str], environment: Mapping[str, str], log: Path) -> subprocess.Popen[bytes]:
    """Run `command` in the directory of `log`, appending its output there."""
    parent = os.getpid()
    prctl = ctypes.CDLL(None).prctl
    child: Future[subprocess.Popen[bytes]] = Future()

    def die_with_parent() -> None:
        prctl(_PR_SET_PDEATHSIG, signal.SIGKILL)
        if os.getppid() != parent:  # it died before the line above
            os._exit(1)

    def start() -> None:
        if not child.set_running_or_notify_cancel():
            return
        try:
            with log.open("ab") as output:
                child.set_result(
                    subprocess.Popen(
                        command,
                        env=environment,
                        cwd=log.parent,
                        stdin=subprocess.DEVNULL,
                        stdout=output,
                        stderr=output,
                        start_new_session=True,  # Ctrl-C is for the parent, which then stops its children in order
                        preexec_fn=die_with_parent,
                    )
                )
        except Exception as error:
            child.set_exception(error)

    try:
        with _starting:
            _lasting_thread(parent).put(start)
        return child.result()
    except KeyboardInterrupt:
        # The caller will never hear of this child, so its clean-up cannot stop it.
        if not child.cancel() and child.exception() is None:
            child.result().kill()
            child.result().wait()
        raise


@functools.cache
def _lasting_thread(pid: int) -> queue.SimpleQueue[Callable[[], None]]:
    """The death signal fires when the forking *thread* ends, so each process forks from one that never does."""
    jobs: queue.SimpleQueue[Callable[[], None]] = queue.SimpleQueue()

    def serve() -> None:
        while True:
            jobs.get()()

    threading.Thread(target=serve, name=f"spawner-{pid}", daemon=True).start()
    return jobs
