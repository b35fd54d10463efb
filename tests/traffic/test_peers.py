"""BGP sessions: passwords, odd peers, odd nodes."""

import re

import pytest

from tests.traffic.support.site import unique_vip6, until
from tests.traffic.support.stream import uninterrupted
from tidegate.sandbox.connection import ApiError


def is_established(session):
    return session["state"] == "Established"


def test_a_password_may_arrive_late_and_change_and_is_never_shown(site):
    first, second = "first }; #\\ $x", "second-secret"
    site.router.start_bird(site.nodes, password=first)
    site.add_peer(passwordSecret={"name": "bgp", "key": "md5"})
    site.join()
    assert not is_established(site.wait_for_session("router", lambda session: "bgp" in session.get("message", "")))

    site.set_secret("bgp", md5=first)
    site.wait_for_session("router", is_established)
    site.router.start_bird(site.nodes, password=second)
    site.wait_for_session("router", lambda session: not is_established(session))
    site.set_secret("bgp", md5=second)
    site.wait_for_session("router", is_established)

    shown = [site.api.list(kind, site.namespace) for kind in ("BGPPeer", "NodeReport", "NetworkGateway", "Event")]
    assert second not in str(shown) + "".join(process.log() for process in site.processes)
    stored = [path for path in site.installation.nats.store.rglob("*") if path.is_file()]
    assert not [path for path in stored if second.encode() in path.read_bytes()]


def test_a_peer_that_bird_cannot_take_fails_alone_and_injects_nothing(site):
    site.join_with_bgp()
    vip = site.serve("web")
    site.wait_until_carried_by(site.node, vip)
    syntax = 'x"; }\nprotocol static extra { ipv4; route 192.0.2.0/24 blackhole; }\n#'
    with uninterrupted(site.client, vip):
        site.set_secret("odd", password=syntax)
        site.add_peer("odd", "10.2.0.77", passwordSecret={"name": "odd"})
        site.add_peer("a-twin-of.router")
        assert not is_established(site.wait_for_session("odd", lambda each: "password" in each.get("message", "")))
        twin = site.wait_for_session("a-twin-of.router", lambda each: "already has" in each.get("message", ""))
        assert not is_established(twin)
        with pytest.raises(ApiError, match="422"):
            site.add_peer("odder", "10.2.0.78; }")
        later = site.serve("later")
        site.wait_until_carried_by(site.node, later)
    assert {route.prefix for route in site.router.routes()} == {f"{vip}/32", f"{later}/32"}


@pytest.mark.lab(nodes=2, ipv6_only=["node-1", "node-2"])
def test_nodes_with_only_ipv6_have_stable_router_ids_of_their_own(site):
    def router_ids():
        return set(re.findall(r"Neighbor ID: +(\S+)", site.router.birdc("show protocols all")))

    site.router.start_bird(site.nodes)
    site.add_pool()
    site.add_peer(address=site.router.ipv6)
    site.join()
    vip = site.serve("web", unique_vip6())
    site.wait_until_carried_by(site.primary_and_standby("web")[0], vip)
    until(lambda: len(router_ids()) == 2)
    before = router_ids()

    site.delete("BGPPeer", "router")
    until(lambda: not site.router.established())
    site.agents["node-1"].restart()
    site.add_peer(address=site.router.ipv6)
    until(lambda: router_ids() == before)
