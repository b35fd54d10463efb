import asyncio
from concurrent.futures import ThreadPoolExecutor

import pytest

from tidegate.sandbox import programs
from tidegate.sandbox.errors import SandboxError


class Channel:
    """Stands in for the download, which writes the programs one after another and may break off."""

    def __init__(self):
        self.downloads = 0
        self.failure = None

    async def download(self, prefix, packages, *, show_progress):
        self.downloads += 1
        (prefix / "bin").mkdir(parents=True)
        for program in programs.PROGRAMS:
            (prefix / "bin" / program).write_text("cut short" if self.failure else "whole")
            await asyncio.sleep(0.01)
        if self.failure:
            raise self.failure


@pytest.fixture
def channel(tmp_path, monkeypatch):
    channel = Channel()
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))
    monkeypatch.setattr(programs, "_download", channel.download)
    return channel


def test_concurrent_and_later_callers_share_one_download(channel):
    with ThreadPoolExecutor(4) as threads:
        directories = set(threads.map(lambda _: programs.kubernetes_programs(), range(4)))
    assert directories == {programs.kubernetes_programs()}
    assert channel.downloads == 1


def test_a_broken_download_is_explained_in_one_line_and_done_again(channel):
    channel.failure = RuntimeError("connection\nreset")
    with pytest.raises(SandboxError, match="from conda-forge: connection reset"):
        programs.kubernetes_programs()
    channel.failure = None
    assert (programs.kubernetes_programs() / "kubectl").read_text() == "whole"


def test_a_program_deleted_from_the_cache_is_installed_again(channel):
    (programs.kubernetes_programs() / "etcd").unlink()
    assert (programs.kubernetes_programs() / "etcd").exists()


def test_a_missing_nats_server_names_the_package(monkeypatch):
    monkeypatch.setattr("shutil.which", lambda name, path: None)
    with pytest.raises(SandboxError, match="apt-get install nats-server"):
        programs.nats_server()
