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


@contextmanager
def scratch_directory() -> Iterator[Path]:
    """A private directory, removed on exit. Also removes those whose owners have died."""
    _remove_abandoned()
    directory = Path(tempfile.mkdtemp(prefix=_PREFIX))
    with (directory / "locking").open("w") as lock:
        # The lock gets its name only once held, or another sandbox could take this directory for abandoned.
        fcntl.flock(lock, fcntl.LOCK_EX)
        (directory / "locking").rename(directory / _LOCK)
        try:
            yield directory
        finally:
            shutil.rmtree(directory, ignore_errors=True)


def _remove_abandoned() -> None:
    for directory in Path(tempfile.gettempdir()).glob(f"{_PREFIX}*"):
        with suppress(OSError):
            if directory.lstat().st_uid == os.getuid():
                with (directory / _LOCK).open() as lock:
                    fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
                    shutil.rmtree(directory)
