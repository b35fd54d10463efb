import pytest

from tests.workers.gateway.world import World


@pytest.fixture
def world():
    return World()
