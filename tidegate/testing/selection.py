"""Lets a test name workers as a command line does, or pass them."""

from collections.abc import Sequence
from pathlib import Path

from tidegate.errors import ConfigurationError
from tidegate.runtime.loading import load
from tidegate.sdk.worker import Worker

Named = Worker | str | Path


def workers_of(named: Sequence[Named]) -> list[Worker]:
    """With none, the built-in ones."""
    workers = []
    for each in named or load([]):
        for declared in load([str(each)]) if isinstance(each, str | Path) else [each]:
            if not isinstance(declared, Worker):
                name = getattr(declared, "name", declared)
                raise ConfigurationError(f"{name} is not a worker; to test a follower, use tidegate_sandbox")
            workers.append(declared)
    return workers
