"""Starts and stops a BIRD that outlives the agent."""

import asyncio
import os
import select
import shutil
import signal
import subprocess
from contextlib import suppress
from pathlib import Path

from . import control
from .directory import Directory
from .errors import BirdNotRunning, BirdUnavailable

SYSTEM_PATH = ("/usr/local/sbin", "/usr/sbin", "/sbin")
POLL_SECONDS = 0.01


def find_bird() -> str:
    program = shutil.which("bird", path=os.pathsep.join([*os.get_exec_path(), *SYSTEM_PATH]))
    if program is None:
        raise BirdUnavailable("a BGPPeer needs the program bird, which is missing; install BIRD 2 (Debian: bird2)")
    return program


async def start(directory: Directory) -> None:
    """BIRD opens its control socket before it forks into the background, so it can be asked at once."""
    command = [find_bird(), *_arguments(directory)]
    await end_stray(directory)
    try:
        result = await asyncio.to_thread(
            subprocess.run,
            command,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.PIPE,
            env={},  # The agent's environment may hold credentials.
            umask=0o077,
            start_new_session=True,
            timeout=control.DEADLINE_SECONDS,
        )
    except (OSError, subprocess.TimeoutExpired) as error:
        raise BirdUnavailable(f"cannot run {command[0]}: {error}; check that BIRD 2 is installed") from error
    if result.returncode != 0:
        cause = " ".join(result.stderr.decode(errors="replace").split()) or f"exit status {result.returncode}"
        raise BirdUnavailable(f"BIRD did not start: {cause}; check that {command[0]} is BIRD 2.0.12 or later")


async def stop(directory: Directory) -> None:
    """BIRD takes leave of its peers before it exits, so they drop its routes at once."""
    try:
        with suppress(BirdNotRunning):
            async with asyncio.timeout(control.DEADLINE_SECONDS):
                await control.ask(directory.socket, "down")
                while True:
                    await control.ask(directory.socket, "show status")
                    await asyncio.sleep(POLL_SECONDS)
    except TimeoutError:
        raise BirdUnavailable(f"BIRD did not stop; end the process named in {directory.pid}") from None


async def end_stray(directory: Directory) -> None:
    """Ends a BIRD of ours whose control socket was deleted. It would announce its last routes for ever."""
    await asyncio.to_thread(_end_by_arguments, [os.fsencode(argument) for argument in _arguments(directory)])


def _arguments(directory: Directory) -> list[str]:
    return ["-c", str(directory.config), "-s", str(directory.socket), "-P", str(directory.pid)]


def _end_by_arguments(arguments: list[bytes]) -> None:
    for process in (Path("/proc", name) for name in os.listdir("/proc") if name.isdecimal()):
        with suppress(OSError):
            if (process / "cmdline").read_bytes().split(b"\0")[1:-1] != arguments:
                continue
            # In another container, the same path is another directory.
            if all((process / "ns" / kind).samefile(f"/proc/self/ns/{kind}") for kind in ("net", "mnt")):
                _end(int(process.name))


def _end(pid: int) -> None:
    handle = os.pidfd_open(pid)
    try:
        signal.pidfd_send_signal(handle, signal.SIGTERM)
        exited = select.poll()
        exited.register(handle, select.POLLIN)
        if not exited.poll(control.DEADLINE_SECONDS * 1000):
            signal.pidfd_send_signal(handle, signal.SIGKILL)
    finally:
        os.close(handle)
