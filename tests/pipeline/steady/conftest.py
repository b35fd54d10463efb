"""Tests that disturb no process. Those of one file share a running installation with the built-in workers."""

import pytest

from tests.support.installation import installation, nats, tidegate

__all__ = ["installation", "nats", "tidegate"]


@pytest.fixture(autouse=True)
def running(tidegate):
    """Even for a test that only talks to the API server."""
