import pytest

from tests.operator.installation import open_installation


@pytest.fixture
def installation(pytestconfig):
    with open_installation(pytestconfig.getoption("--gateway-api-crds")) as opened:
        yield opened


@pytest.fixture
def api(installation):
    return installation.api


@pytest.fixture(autouse=True)
def tidegate(installation):
    yield installation.roles
    installation.roles.check()
