"""One installation serves all of these tests. Every role runs under the account that `tidegate rbac` prints for it.

`site` is a lab and a namespace of the test's own, with no agent started; `@pytest.mark.lab(...)` shapes it.
"""

from contextlib import closing

import pytest

from tests.pipeline.support.accounts import environment_of
from tests.support.audit import audit_flags
from tests.support.lab import require_namespaces
from tests.support.replaying import check_replay
from tests.traffic.support.site import open_site
from tidegate.sandbox.broker import NatsServer
from tidegate.sandbox.cluster import Cluster
from tidegate.sandbox.roles import Roles
from tidegate.sandbox.scratch import scratch_directory
from tidegate.sandbox.stack import Sandbox, tidegate_crds


@pytest.fixture(scope="package")
def installation():
    require_namespaces()
    with (
        scratch_directory() as directory,
        closing(NatsServer(directory)) as nats,
        Cluster(directory, crds=tidegate_crds(), apiserver_flags=audit_flags(directory)) as cluster,
        Roles(directory, directory / "absent", nats.url) as roles,
    ):
        nats.start()
        applied = cluster.kubectl("apply", "-f", "-", input=roles.run("rbac", "--namespace", "default").stdout)
        assert applied.returncode == 0, applied.stderr

        def account(role):
            return environment_of(cluster, role, token=cluster.api.service_account_token(f"tidegate-{role}", "default"))

        roles.configure(resync=0)
        roles.start("watcher", env=account("watcher"))
        roles.start("router")
        roles.start("worker", env=account("worker"))
        roles.environment |= account("node")
        roles.wait_until_healthy()
        yield Sandbox(directory, cluster, nats, roles)
        check_replay(roles)


@pytest.fixture
def cluster(installation):
    return installation.cluster


@pytest.fixture
def site(request, installation):
    marker = request.node.get_closest_marker("lab")
    with open_site(installation, **(marker.kwargs if marker else {})) as site:
        yield site
