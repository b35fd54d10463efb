"""Leases under stalls and load, and replicas that are replaced one by one."""

import json
from collections import defaultdict

from tests.pipeline.support.reports import wait_for_replicas
from tests.support.objects import is_accepted, is_parked, network_gateway, network_rule
from tests.support.waiting import eventually
from tidegate.sandbox.roles import PIPELINE

LEASED = ("watcher", "router")
LEASES = "$KV.TIDEGATE_LEASES.lease.>"


def start_with_standbys(tidegate):
    tidegate.start_pipeline("rules")
    standbys = {role: tidegate.start(role) for role in LEASED}
    for role in LEASED:
        wait_for_replicas(tidegate, role, active=tidegate[role], standby=[standbys[role]])
    return standbys


def holders(writes):
    """For each role, who wrote what into its lease, without repeats."""
    found = defaultdict(dict)
    for write in writes:
        found[write.subject.rpartition(".")[2]][json.loads(write.data)["holder"]] = None
    return {role: list(names) for role, names in found.items()}


def test_neither_load_nor_a_brief_stall_moves_a_lease(tidegate, api, streams, namespace):
    standbys = start_with_standbys(tidegate)
    for number in range(200):
        api.create(network_rule(f"web-{number}", namespace))
    api.create(network_gateway("edge", namespace))
    terms = {process: process.log().count('"event": "active"') for process in tidegate.processes}
    with streams.tap(LEASES) as heard:

        def wait_for_renewals(count):
            before = len(heard())
            eventually(lambda: len(heard()) >= before + count)

        # The other role's renewals are the clock: a holder stalls for a second, and a standby for longer than a lease.
        for process, renewals in (*((tidegate[role], 2) for role in LEASED), (standbys["router"], 16)):
            wait_for_renewals(2)
            process.freeze()
            wait_for_renewals(renewals)
            process.thaw()
        api.wait_for_all("NetworkRule", namespace, lambda rules: all(map(is_accepted, rules)))
        wait_for_renewals(12)
    for role in LEASED:
        wait_for_replicas(tidegate, role, active=tidegate[role], standby=[standbys[role]])
        for process in (tidegate[role], standbys[role]):
            assert process.log().count('"event": "active"') == terms[process]
            assert "stopped delivering" not in process.log()


def test_a_replica_that_is_told_to_stop_hands_its_lease_over(tidegate, streams, scene):
    standbys = start_with_standbys(tidegate)
    scene.begin()
    with streams.tap(LEASES) as heard:
        for role in LEASED:
            tidegate[role].stop()
        scene.change()
        scene.wait_until_converged()
        # The empty holder is the release. Without it the standby would wait for the lease to lapse.
        assert {role: "" in names for role, names in holders(heard()).items()} == dict.fromkeys(LEASED, True)
    for role in LEASED:
        wait_for_replicas(tidegate, role, active=standbys[role])


def test_replacing_every_replica_during_a_fan_out_loses_nothing(tidegate, api, namespace, writes):
    tidegate.start_pipeline("rules")
    for number in range(100):
        api.create(network_rule(f"web-{number}", namespace))
    api.wait_for_all("NetworkRule", namespace, lambda rules: all(map(is_parked, rules)))

    for role in PIPELINE:
        successor = tidegate.start(role, *(["rules"] if role == "worker" else []))
        eventually(lambda pid=successor.pid: pid in [each["pid"] for each in tidegate.status()["roles"]])
        api.create(network_gateway("edge", namespace))
        api.wait_for_all("NetworkRule", namespace, lambda rules: any(map(is_accepted, rules)))
        tidegate[role].stop()
        assert tidegate[role].wait() == 0
        api.wait_for_all("NetworkRule", namespace, lambda rules: all(map(is_accepted, rules)))
        api.delete("NetworkGateway", "edge", namespace)
        api.wait_for_all("NetworkRule", namespace, lambda rules: all(map(is_parked, rules)))
    assert not [write for write in writes.since_reset() if write.resource == "events"]
