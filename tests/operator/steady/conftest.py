import pytest

from tests.operator.installation import open_installation


@pytest.fixture(scope="package")
def running(pytestconfig):
    with open_installation(pytestconfig.getoption("--gateway-api-crds")) as opened:
        opened.start()
        opened.install()
        opened.settle()
        opened.first_repairs = opened.repairs()
        yield opened


@pytest.fixture
def installation(running):
    """Each test starts from an empty spec."""
    running.install()
    running.writes.reset()
    yield running
    assert running.writes.since_reset(code=403) == []
