"""Testing workers: a simulation with no servers, replays as regression tests, and the sandbox as a pytest fixture."""

import importlib
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from tidegate.testing.regression import assert_replays
    from tidegate.testing.simulation import Simulation

__all__ = ["Simulation", "assert_replays"]

_MODULES = {"Simulation": "simulation", "assert_replays": "regression"}


def __getattr__(name: str) -> Any:
    """On demand, because pytest imports this package in every run of every project that has Tidegate installed."""
    if name not in _MODULES:
        raise AttributeError(name)
    return getattr(importlib.import_module(f"{__name__}.{_MODULES[name]}"), name)
