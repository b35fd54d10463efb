"""Temporary directories that do not pile up, even when their owner is killed."""

import fcntl
import os
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

_PREFIX = "tidegate-sandbox-"
_LOCK = "owner.lock"
# The path of a Unix socket holds 107 bytes, and what we add takes about half.
_LONGEST_PARENT_OF_SOCKETS = 40


@contextmanager
def scratch_directory(*, for_sockets: bool = False) -> Iterator[Path]:
    """A private directory, removed on exit. Also removes those whose owners have died."""
    parent = Path(tempfile.gettempdir())
    if for_sockets and len(bytes(parent)) > _LONGEST_PARENT_OF_SOCKETS:
        parent = Path("/tmp")
    _remove_abandoned(parent)
    directory = Path(tempfile.mkdtemp(prefix=_PREFIX, dir=parent))
    with (directory / "locking").open("w") as lock:
        # The lock gets its name only once held, or another sandbox could take this directory for abandoned.
        fcntl.flock(lock, fcntl.LOCK_EX)
        (directory / "locking").rename(directory / _LOCK)
        try:
            yield directory
        finally:
            shutil.rmtree(directory, ignore_errors=True)


def _remove_abandoned(parent: Path) -> None:
    for directory in parent.glob(f"{_PREFIX}*"):
        with suppress(OSError):
            if directory.lstat().st_uid == os.getuid():
                with (directory / _LOCK).open() as lock:
                    fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
                    shutil.rmtree(directory)
