"""What `Ready` and `Programmed` say, what a node needs, and what a deletion waits for."""

import shutil

import pytest

from tests.traffic.support.site import unique_vip6, until
from tidegate.sandbox.manifests import is_programmed, is_ready, network_gateway

FINALIZER = "tidegate.dev/rules"
# Runs the rest of its arguments with the program in $0 hidden, in a mount namespace of its own.
HIDING = ("unshare", "--mount", "sh", "-c", 'mount --bind /dev/null "$0" && exec "$@"')


def with_capabilities(*names):
    return ("setpriv", "--inh-caps=-all", f"--bounding-set={','.join(['-all', *(f'+{name}' for name in names)])}")


def problems(status):
    return " ".join(status.get("problems") or ())


def test_a_rule_waits_for_a_gateway_then_for_its_agent_and_is_served_only_while_both_exist(site):
    site.route_statically()
    vip = site.create_rule("web")
    site.wait_for_refusal("NetworkRule", "web", "Programmed", "NotAccepted")
    site.api.create(network_gateway("edge", site.namespace, node="node-1"))
    site.wait_for_refusal("NetworkGateway", "edge", "Ready", "NoAgent")
    site.wait_for_refusal("NetworkRule", "web", "Programmed", "NoReadyNodes")
    site.create_rule("brief")
    site.wait_for_refusal("NetworkRule", "brief", "Programmed", "NoReadyNodes")
    site.delete("NetworkRule", "brief")

    site.start_agent(site.node)
    assert FINALIZER in site.wait_for("NetworkRule", "web", is_programmed)["metadata"]["finalizers"]
    assert site.client.probe(vip, 80)
    assert not problems(site.wait_for("NetworkGateway", "edge", is_ready)["status"])
    assert site.node.pids("bird") == []

    site.delete("NetworkGateway", "edge")
    until(lambda: not site.client.probe(vip, 80, timeout=0.2))
    site.api.create(network_gateway("node-1", site.namespace))
    site.wait_for("NetworkRule", "web", is_programmed)
    until(lambda: site.client.probe(vip, 80, timeout=0.2))


@pytest.mark.lab(nodes=2)
def test_rules_wait_for_a_silent_node_only_until_it_is_lost_and_it_is_not_withdrawn(site):
    site.join_with_bgp()
    vip, doomed = site.serve("web"), site.serve("doomed")
    until(lambda: site.announcers(vip) == site.announcers(doomed) == {"node-1", "node-2"})
    silent, other = site.primary_and_standby("web")

    silent.cut()
    site.create_rule("new")
    site.api.delete("NetworkRule", "doomed", site.namespace)
    site.wait_for_refusal("NetworkRule", "new", "Programmed", "Pending")
    until(lambda: other.name not in site.announcers(doomed))
    assert FINALIZER in site.get("NetworkRule", "doomed")["metadata"]["finalizers"]

    site.wait_for_refusal("NetworkGateway", silent.name, "Ready", "AgentLost")
    site.wait_for("NetworkRule", "new", is_programmed)
    site.api.wait_until_gone("NetworkRule", "doomed", site.namespace)
    assert site.get("NetworkRule", "web")["status"]["primaryNode"] == silent.name
    site.wait_until_carried_by(silent, vip)

    silent.relay()
    site.wait_for("NetworkGateway", silent.name, is_ready)
    until(lambda: not site.announcers(doomed) and doomed not in silent.run("nft", "list ruleset"))


def test_a_heartbeat_writes_nothing_but_its_lease(site, writes):
    site.join()
    site.serve("web")
    assert len(site.names("NodeReport")) == 1

    def two_heartbeats():
        writes.reset()
        until(lambda: len(writes.since_reset(resource="leases", namespace=site.namespace)) >= 2)
        return {write.resource for write in writes.since_reset(namespace=site.namespace)}

    site.installation.roles.wait_until_idle()
    # The first window may still hold the rate-limited report of the rule.
    assert two_heartbeats() == {"leases"} or two_heartbeats() == {"leases"}


def test_a_report_that_someone_overwrote_or_deleted_is_sent_again(site):
    site.join()
    honest = site.get("NodeReport", "node-1")

    site.patch("NodeReport", "node-1", epoch="forged")
    site.wait_for("NodeReport", "node-1", lambda report: report["spec"]["epoch"] == honest["spec"]["epoch"])

    site.api.delete("NodeReport", "node-1", site.namespace)
    site.wait_for("NodeReport", "node-1", lambda report: report["metadata"]["uid"] != honest["metadata"]["uid"])


def test_net_admin_and_the_printed_accounts_are_all_that_a_node_needs(site, writes):
    site.set_secret("bgp", password="sesame")
    site.router.start_bird(site.nodes, password="sesame", bfd=True)
    site.add_pool()
    site.add_peer(bfd=True, passwordSecret={"name": "bgp"})
    site.join(wrapper=with_capabilities("net_admin"))
    site.wait_until_carried_by(site.node, site.serve("web"))
    site.delete("NetworkRule", "web")
    assert writes.since_reset(code=403) == []
    users = {write.user for write in writes.since_reset(namespace=site.namespace)}
    assert users == {f"system:serviceaccount:default:tidegate-{role}" for role in ("worker", "node")}


def test_a_missing_capability_is_named_in_the_log_and_in_status(site):
    site.api.create(network_gateway("node-1", site.namespace))
    agent = site.start_agent(site.node, wrapper=with_capabilities())
    site.create_rule("web")
    assert "CAP_NET_ADMIN" in site.wait_for_refusal("NetworkGateway", "node-1", "Ready", "KernelUnavailable")
    assert "CAP_NET_ADMIN" in agent.log()
    site.wait_for_refusal("NetworkRule", "web", "Programmed", "NoReadyNodes")


def test_a_missing_bird_is_named_once_a_peer_needs_it_and_forwarding_goes_on(site):
    site.route_statically()
    site.join(wrapper=(*HIDING, shutil.which("bird", path="/usr/local/sbin:/usr/sbin")))
    assert not problems(site.get("NetworkGateway", "node-1")["status"])
    site.add_peer()
    site.wait_for_status("NetworkGateway", "node-1", lambda status: "bird" in problems(status))
    assert "bird" in site.agents["node-1"].log()
    assert site.client.probe(site.serve("web"), 80)
    site.delete("BGPPeer", "router")
    site.wait_for_status("NetworkGateway", "node-1", lambda status: not problems(status))


def test_forwarding_off_for_one_family_fails_only_that_familys_rules_until_it_is_on(site):
    sysctl = "net.ipv6.conf.all.forwarding"
    site.node.sysctl({sysctl: 0})
    site.join_with_bgp()
    vip6 = site.create_rule("six", unique_vip6())
    assert sysctl in site.wait_for_refusal("NetworkRule", "six", "Programmed", "Failed")
    site.wait_for_status("NetworkGateway", "node-1", lambda status: sysctl in problems(status))
    assert sysctl in site.agents["node-1"].log()
    site.wait_until_carried_by(site.node, site.serve("four"))
    assert site.announcers(vip6) == set()

    site.node.sysctl({sysctl: 1})
    site.wait_for("NetworkRule", "six", is_programmed)
    site.wait_until_carried_by(site.node, vip6)
    until(lambda: not problems(site.get("NetworkGateway", "node-1")["status"]))
