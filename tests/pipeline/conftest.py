"""Black-box tests of the whole pipeline, with each role a separate process."""

import pytest

from tests.pipeline.support.scene import Scene
from tests.pipeline.support.streams import Streams


@pytest.fixture
def tidegate(tidegate):
    # A resync would repair a missed wake-up, and so hide it.
    tidegate.configure(resync=0)
    return tidegate


@pytest.fixture
def streams(nats):
    return Streams(nats.url)


@pytest.fixture
def scene(api, new_namespace):
    return Scene(api, new_namespace)
