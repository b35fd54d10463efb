"""Two installations serve these tests: one on the CRDs that --gateway-api-crds names, and one on stand-ins.

`site` is a new `Tenant` on the first of them that there is. With the mark `both_crds`, a test runs on each.
"""

import pytest

from tests.gateway.support.installation import install, required_crds
from tests.gateway.support.tenant import Tenant
from tests.support.audit import WriteLog


def pytest_generate_tests(metafunc):
    if metafunc.definition.get_closest_marker("both_crds") and metafunc.config.getoption("--gateway-api-crds"):
        metafunc.parametrize("installation", ["on_real_crds", "on_stand_ins"], indirect=True)


@pytest.fixture(scope="package")
def on_real_crds(pytestconfig):
    with install(required_crds(pytestconfig.getoption("--gateway-api-crds"))) as installation:
        yield installation


@pytest.fixture(scope="package")
def on_stand_ins():
    with install(required_crds(None)) as installation:
        yield installation


@pytest.fixture
def installation(request):
    usual = "on_real_crds" if request.config.getoption("--gateway-api-crds") else "on_stand_ins"
    return request.getfixturevalue(getattr(request, "param", usual))


@pytest.fixture
def cluster(installation):
    return installation.cluster


@pytest.fixture
def site(installation):
    tenant, writes = Tenant(installation), WriteLog(installation.cluster.directory)
    yield tenant
    for process in tenant.processes:
        process.check()
    assert [write for write in writes.since_reset() if write.code in (400, 403, 422)] == []
