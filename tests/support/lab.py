"""Fixtures for a network of namespaces; `tidegate.sandbox.network.lab` draws it. Tests skip where none can be made.

    def test_a_vip_is_served(lab):
        [node] = lab.nodes
        lab.route_through(node, "198.18.0.0/15", "2001:db8::/32")
        node.run("nft", "-f", "-", input=ruleset)
        assert lab.client.probe("198.18.0.1", 80).outcome == "backend-1"

`lab` is the test's own, shaped by `@pytest.mark.lab(nodes=2, backends=3, ipv6_only=["node-2"])`. For a fixture of wider
scope, use `with open_lab(nodes=2) as lab`. Backends answer TCP and UDP on ports 8080 and 8081.

| On | Call | Gives |
|---|---|---|
| any host | `ipv4`, `ipv6`, `add_addresses(...)`, `sysctl({...})`, `ip(...)` | its addresses and settings |
| | `run(*command)`, `start(name, *command)`, `pids("bird")` | a command's output; a `Process`; what runs inside |
| | `entering`, `namespace_path`, `socket(family, kind)` | a prefix for a command; a file for `setns`; a socket |
| | `probe(vip, port, "udp", source=...)` | an `Answer`, true if served: `outcome`, `client`, `address`, `port` |
| | `tally(1000, vip, port)`, `ping(vip)` | a `Counter` of backends' names, `refused`, `unreachable` and `silent` |
| | `flow(vip, port, protocol)` | a kept `Flow`, with `ask()` and `transfer(size)` |
| a node | `relay(*ports)`, `cut()`, `relay()` | servers of the real loopback on its own; their loss; their return |
| the router | `route(node, *prefixes)`, `unroute(...)`, `next_hop(vip)` | its kernel's routes |
| | `start_bird(nodes, node_asn=..., password=..., bfd=...)` | a BGP neighbour in AS 65000 |
| | `established()`, `routes(vip)`, `birdc(command)` | nodes with a session; `Route`s; BIRD's own words |
"""

from contextlib import contextmanager

import pytest

from tidegate.sandbox.network.lab import Lab
from tidegate.sandbox.network.namespaces import LabUnavailable, Namespaces
from tidegate.sandbox.scratch import scratch_directory


def require_namespaces():
    try:
        Namespaces().close()
    except LabUnavailable as error:
        pytest.skip(str(error))


@contextmanager
def open_lab(**layout):
    require_namespaces()
    with scratch_directory(for_sockets=True) as directory, Lab(directory, **layout) as lab:
        yield lab


@pytest.fixture
def lab(request):
    marker = request.node.get_closest_marker("lab")
    with open_lab(**(marker.kwargs if marker else {})) as lab:
        yield lab
