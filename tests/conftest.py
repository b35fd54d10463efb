"""Fixtures that run tests against real servers. Tests are plain functions; use `asyncio.run` where needed.

    def test_a_rule_wakes(tidegate, api, namespace):
        tidegate.configure(resync="2s")
        tidegate.start_pipeline()
        api.create(network_rule("web", namespace))
        api.create(network_gateway("edge", namespace))
        api.wait_for("NetworkRule", "web", namespace, is_accepted)

| Fixture | Gives |
|---|---|
| `cluster` | a `Cluster` with Tidegate's CRDs and a controller manager, shared by the tests of one pytest process |
| `api` | its admin `Client` |
| `namespace`, `new_namespace()` | fresh namespaces, emptied after the test |
| `nats` | this test's own running `NatsServer` |
| `tidegate` | `Roles`, none started yet; a role that dies unasked, or a log that replays differently, fails the test |
| `writes` | a `WriteLog` of the write requests that Tidegate made during this test |
| `proxy(port)` | a `Proxy` to a loopback port, which can stall |
| `lab` | a network of namespaces for real packets; see `tests/support/lab.py` |

A test that stops servers, changes CRDs or leaves cluster-scoped objects asks for `private_cluster`, or is marked
`@pytest.mark.private_cluster(controller_manager=True, apiserver_flags=[...], crds=[])`, each argument optional. All of
the fixtures above then use that cluster. A failed test's report ends with the logs of its roles and servers.
"""

import os
import secrets
from contextlib import ExitStack, closing

import pytest

from tests.support import servers
from tests.support.audit import WriteLog
from tests.support.lab import lab as lab
from tests.support.namespaces import remove_namespace
from tests.support.proxy import Proxy
from tests.support.replaying import check_replay
from tidegate.sandbox import manifests
from tidegate.sandbox.cluster import Cluster
from tidegate.sandbox.roles import Roles
from tidegate.sandbox.stack import tidegate_crds

LOG_LINES = 80


def pytest_addoption(parser):
    parser.addoption(
        "--gateway-api-crds",
        default=os.environ.get("TIDEGATE_GATEWAY_API_CRDS"),
        metavar="FILE|DIR|URL",
        help="Gateway API's CRDs. Without them, the tests use stand-ins.",
    )
    parser.addoption("--containers", action="store_true", help="Take NATS and Kubernetes (k3s) from Docker.")


def pytest_configure(config):
    if config.getoption("--containers"):
        servers.require_docker()
    config.addinivalue_line("markers", "private_cluster(**options): run on a cluster of the test's own")
    config.addinivalue_line("markers", "lab(**layout): the shape of the `lab` fixture")
    config.addinivalue_line("markers", "both_crds: run on the real Gateway API CRDs, and again on stand-ins")


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport(item, call):
    report = yield
    if report.failed:
        fixtures = getattr(item, "funcargs", None) or {}
        processes = [
            each for name in ("tidegate", "lab", "site") if name in fixtures for each in fixtures[name].processes
        ]
        processes += [fixtures["nats"]] if "nats" in fixtures else []
        for process in processes:
            report.sections.append((f"log of {process.name}", "\n".join(process.log().splitlines()[-LOG_LINES:])))
    return report


@pytest.fixture(scope="session")
def shared_cluster(pytestconfig):
    with servers.open_cluster(pytestconfig, crds=tidegate_crds()) as cluster:
        yield cluster


@pytest.fixture
def private_cluster(request):
    marker = request.node.get_closest_marker("private_cluster")
    options = {"crds": tidegate_crds(), "controller_manager": False, **(marker.kwargs if marker else {})}
    with servers.open_cluster(request.config, **options) as cluster:
        yield cluster


def _is_private(request):
    return "private_cluster" in request.fixturenames or request.node.get_closest_marker("private_cluster") is not None


@pytest.fixture
def cluster(request):
    return request.getfixturevalue("private_cluster" if _is_private(request) else "shared_cluster")


@pytest.fixture
def api(cluster):
    return cluster.api


@pytest.fixture
def new_namespace(request, api):
    names = []

    def create(prefix="test"):
        name = f"{prefix}-{secrets.token_hex(4)}"
        api.create(manifests.namespace(name))
        names.append(name)
        return name

    yield create
    if not _is_private(request):
        for name in names:
            remove_namespace(api, name)


@pytest.fixture
def namespace(new_namespace):
    return new_namespace()


@pytest.fixture
def nats(pytestconfig):
    with servers.open_nats(pytestconfig) as server:
        yield server


@pytest.fixture
def tidegate(cluster, nats, tmp_path, new_namespace):
    # Depending on `new_namespace` ends the roles before the namespaces are emptied, so they cannot refill them.
    with Roles(tmp_path / "roles", cluster.tidegate_kubeconfig, nats.url) as roles:
        yield roles
        roles.check()
        check_replay(roles)


@pytest.fixture
def writes(cluster):
    if not isinstance(cluster, Cluster):
        pytest.skip("k3s in a container keeps no audit log")
    return WriteLog(cluster.directory)


@pytest.fixture
def proxy():
    with ExitStack() as proxies:
        yield lambda port: proxies.enter_context(closing(Proxy(port)))
