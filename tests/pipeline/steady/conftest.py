"""Tests that disturb no process. Those of one file share a running installation with the built-in workers."""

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
        roles.configure(resync=0)
        roles.start_pipeline()
        yield roles
        check_replay(roles)


@pytest.fixture(autouse=True)
def tidegate(installation):
    yield installation
    installation.check()
