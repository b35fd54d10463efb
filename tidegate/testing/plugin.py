"""The pytest plugin. pytest loads it in every project that has Tidegate installed, so it imports little until used."""

import sys
from collections.abc import Iterator
from typing import TYPE_CHECKING

import pytest

if TYPE_CHECKING:
    from tidegate.sandbox.stack import Sandbox


@pytest.fixture
def tidegate_sandbox() -> Iterator["Sandbox"]:
    """This test's own API server and NATS, with Tidegate's CRDs and no role started yet."""
    from tidegate.sandbox.stack import open_sandbox

    with open_sandbox() as sandbox:
        yield sandbox
        # pytest shows these only if the test has failed.
        sandbox.roles.print_logs(sys.stdout, lines=80)
        sandbox.check()
