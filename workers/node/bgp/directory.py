"""BIRD's files. They hold passwords, and whoever can write them decides what the node announces."""

import os
import stat
import tempfile
from pathlib import Path

from .errors import BirdUnavailable

LONGEST_SOCKET_PATH = 107


class Directory:
    def __init__(self, path: Path) -> None:
        self.path = path.absolute()
        self.config = self.path / "bird.conf"
        self.candidate = self.path / "candidate.conf"
        self.socket = self.path / "bird.ctl"
        self.pid = self.path / "bird.pid"
        self.log = self.path / "bird.log"

    def is_ours(self) -> bool:
        try:
            status = self.path.lstat()
        except OSError:
            return False
        return stat.S_ISDIR(status.st_mode) and status.st_uid == os.geteuid()

    def claim(self) -> None:
        """Creates the directory if need be, and closes it to other users."""
        name = str(self.path)
        if '"' in name or not name.isprintable() or len(os.fsencode(self.socket)) > LONGEST_SOCKET_PATH:
            raise BirdUnavailable(f"BIRD cannot use the directory {name!r}; choose a short path without quotes")
        try:
            if not self.is_ours():
                self.path.mkdir(mode=0o700, parents=True, exist_ok=True)
            if not self.is_ours():
                raise BirdUnavailable(f"{name} is a link or belongs to another user; give BIRD a directory of its own")
            if stat.S_IMODE(self.path.stat().st_mode) != 0o700:
                self.path.chmod(0o700)
        except OSError as error:
            raise self._unwritable(error) from error

    def read_config(self) -> bytes:
        try:
            return self.config.read_bytes()
        except OSError:
            return b""

    def write(self, path: Path, content: bytes, *, replace: bool = True) -> None:
        """All or nothing, since BIRD would take half a file as an order to withdraw the other half."""
        try:
            descriptor, name = tempfile.mkstemp(dir=self.path, prefix=".draft-")
            try:
                with open(descriptor, "wb") as draft:
                    draft.write(content)
                if replace:
                    os.replace(name, path)
                else:
                    os.link(name, path)
            except FileExistsError:
                pass
            finally:
                Path(name).unlink(missing_ok=True)
        except OSError as error:
            raise self._unwritable(error) from error

    def _unwritable(self, error: OSError) -> BirdUnavailable:
        return BirdUnavailable(f"cannot write in {self.path}: {error.strerror}; give BIRD a writable directory")
