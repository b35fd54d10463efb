"""Traffic while the agent, its table or the control plane is away."""

import json

import pytest

from tests.traffic.support.site import target, until
from tests.traffic.support.stream import uninterrupted
from tidegate.sandbox.manifests import is_programmed, is_ready

REPAIR_SECONDS = 10


def tables(node):
    listing = json.loads(node.run("nft", "--json", "list tables"))["nftables"]
    return [f"{entry['table']['family']} {entry['table']['name']}" for entry in listing if "table" in entry]


@pytest.mark.parametrize("ending", ["stop", "kill"])
def test_an_agent_restart_disturbs_neither_connections_nor_bgp_and_catches_up(site, ending):
    site.join_with_bgp()
    vip, changed, agent = site.serve("web"), site.serve("changed"), site.agents["node-1"]
    site.wait_until_carried_by(site.node, vip)
    [bird] = site.node.pids("bird")
    with uninterrupted(site.client, vip):
        getattr(agent, ending)()
        site.patch("NetworkRule", "changed", backends=[target(site.backends[1])])
        agent.start()
        site.wait_for("NetworkRule", "changed", is_programmed)
        site.wait_until_carried_by(site.node, site.serve("later"))
    assert site.client.probe(changed, 80).outcome == "backend-2"
    assert site.node.pids("bird") == [bird]


def test_a_flushed_ruleset_returns_and_the_repair_is_reported(site):
    site.route_statically()
    site.join()
    vip = site.serve("web")
    assert not site.get("NetworkGateway", "node-1")["status"].get("lastRepair")
    site.node.run("nft", "flush ruleset")
    until(lambda: site.client.probe(vip, 80, timeout=0.2), REPAIR_SECONDS)
    repair = site.wait_for_status("NetworkGateway", "node-1", lambda status: status.get("lastRepair"))["lastRepair"]
    assert repair["time"]
    assert repair["message"]


def test_an_edited_table_is_restored_and_another_is_left_alone(site):
    site.route_statically()
    site.join()
    vip = site.serve("web")
    [ours] = tables(site.node)
    site.node.run("nft", "add table inet firewall { chain input { tcp dport 23 drop; }; }")
    firewall = site.node.run("nft", "list table inet firewall")
    site.node.run(
        "nft", f"add chain {ours} blocker {{ type filter hook prerouting priority -300; ip daddr {vip} drop; }}"
    )
    until(lambda: site.client.probe(vip, 80, timeout=0.2), REPAIR_SECONDS)
    assert site.node.run("nft", "list table inet firewall") == firewall


def test_a_bird_that_dies_is_started_again(site):
    site.join_with_bgp()
    vip = site.serve("web")
    site.wait_until_carried_by(site.node, vip)
    [bird] = site.node.pids("bird")
    site.node.run("sh", "-c", f"kill -9 {bird}")
    until(lambda: set(site.node.pids("bird")) - {bird})
    site.wait_until_carried_by(site.node, vip)


def test_a_nats_wipe_never_interrupts_traffic(site):
    site.join_with_bgp()
    vip = site.serve("web")
    site.wait_until_carried_by(site.node, vip)
    with uninterrupted(site.client, vip):
        site.installation.nats.restart(empty_disk=True)
        site.installation.roles.wait_until_healthy()
        site.wait_until_carried_by(site.node, site.serve("later"))
        site.delete("NetworkRule", "later")


def test_traffic_goes_on_with_nats_the_api_server_and_the_agent_dead_and_while_they_return(site):
    site.join_with_bgp()
    vip, agent = site.serve("web"), site.agents["node-1"]
    site.wait_until_carried_by(site.node, vip)
    servers = (site.installation.cluster.apiserver, site.installation.nats)
    with uninterrupted(site.client, vip):
        try:
            for process in (*servers, agent):
                process.kill()
            assert site.client.tally(200, vip, 80) == {"backend-1": 200}
            # The agent comes back first, with nothing to learn from, and must not take that for an empty pool.
            logged = len(agent.log())
            agent.start()
            agent.wait_until_ready(lambda: "NATS" in agent.log()[logged:], 30)
        finally:
            for server in servers:
                server.start()
        site.installation.roles.wait_until_healthy()
        site.wait_for("NetworkGateway", "node-1", is_ready)
        site.wait_until_carried_by(site.node, site.serve("later"))
