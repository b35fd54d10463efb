"""The built-in workers, by family. They use the public SDK alone."""

from tidegate import Worker
from tidegate.workers.rules.worker import rules

BUILT_IN: dict[str, tuple[Worker, ...]] = {"rules": (rules,)}
