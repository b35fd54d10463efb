from contextlib import closing

import pytest

from tests.support.lab import open_lab
from tests.workers.node.kernel.support import VIP_RANGES, VIPS, RemoteForwarder


@pytest.fixture(scope="module")
def shared_lab():
    with open_lab(nodes=2) as lab:
        lab.route_through(lab.nodes[0], *VIP_RANGES)
        with closing(RemoteForwarder(lab.nodes[0])) as forwarder:
            forwarder.start()
            yield lab, forwarder


@pytest.fixture
def lab(shared_lab):
    return shared_lab[0]


@pytest.fixture
def node(lab):
    return lab.nodes[0]


@pytest.fixture
def forwarder(shared_lab, node):
    """Just started, on a node with no tables and no flows."""
    forwarder = shared_lab[1]
    node.run("nft", "flush ruleset")
    node.run("conntrack", "--flush")
    forwarder.refuse_transactions_with(None)
    forwarder.break_conntrack(False)
    forwarder.restart()
    forwarder.take_transactions()
    return forwarder


@pytest.fixture(params=VIPS, ids=["ipv4", "ipv6"])
def vip(request):
    return request.param


@pytest.fixture(params=["tcp", "udp"])
def protocol(request):
    return request.param
