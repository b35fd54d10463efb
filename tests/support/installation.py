"""Fixtures for one running installation with the built-in workers, which the tests of a file share."""

import pytest

from tests.support import servers
from tests.support.replaying import check_replay
from tidegate.sandbox.roles import Roles


@pytest.fixture(scope="module")
def nats(pytestconfig):
    with servers.open_nats(pytestconfig) as server:
        yield server


@pytest.fixture(scope="module")
def installation(shared_cluster, nats, tmp_path_factory):
    with Roles(tmp_path_factory.mktemp("roles"), shared_cluster.tidegate_kubeconfig, nats.url) as roles:
        # A resync would repair a missed wake-up, and so hide it.
        roles.configure(resync=0)
        roles.start_pipeline()
        yield roles
        # The decisions of a worker that joined may be gone by now, as after it was retired.
        check_replay(roles, only_built_in=True)


@pytest.fixture
def tidegate(installation):
    yield installation
    installation.check()
