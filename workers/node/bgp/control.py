"""BIRD's control socket.

A reply is a run of lines that start with a four-digit code. A hyphen after the code means that more follows, and a
line that starts with a space repeats the code before it.
"""

import asyncio
import os
from pathlib import Path
from typing import NamedTuple

from .errors import BirdNotRunning, BirdUnavailable

DEADLINE_SECONDS = 5.0
FIRST_ERROR_CODE = 8000


class Reply(NamedTuple):
    code: int
    lines: list[str]

    @property
    def failed(self) -> bool:
        return self.code >= FIRST_ERROR_CODE

    @property
    def verdict(self) -> str:
        return self.lines[-1]


async def ask(socket: Path, command: str) -> Reply:
    """One connection a command, so that a caller who is cancelled leaves no reply for the next one to misread."""
    try:
        async with asyncio.timeout(DEADLINE_SECONDS):
            reader, writer = await asyncio.open_unix_connection(str(socket))
            try:
                await _read_reply(reader)  # The greeting.
                writer.write(os.fsencode(command) + b"\n")
                return await _read_reply(reader)
            finally:
                writer.close()
    except TimeoutError:
        raise BirdUnavailable(f"BIRD did not answer on {socket} in {DEADLINE_SECONDS:g} s; restart it") from None
    except (FileNotFoundError, ConnectionError, asyncio.IncompleteReadError):
        raise BirdNotRunning(f"BIRD is not running on {socket}; see its log for why") from None
    except OSError as error:
        raise BirdUnavailable(f"cannot reach BIRD on {socket}: {error.strerror}; run both as one user") from error


async def _read_reply(reader: asyncio.StreamReader) -> Reply:
    lines = []
    while True:
        line = (await reader.readuntil(b"\n")).decode(errors="replace").removesuffix("\n")
        if not line[:4].isdecimal():
            lines.append(line[1:])
            continue
        lines.append(line[5:])
        if line[4:5] != "-":
            return Reply(int(line[:4]), lines)
