"""Roles that are killed or frozen, and the replicas that take over."""

import json
from collections import defaultdict

import pytest

from tests.pipeline.support.reports import wait_for_replicas, wait_until_idle
from tests.support.objects import is_accepted, is_parked, network_gateway, network_rule
from tests.support.waiting import eventually
from tidegate.sandbox.roles import PIPELINE

LEASED = ("watcher", "router")

SKEWED_CLOCK = """
import time
_time, _time_ns = time.time, time.time_ns
time.time = lambda: _time() + {seconds}
time.time_ns = lambda: _time_ns() + {seconds} * 10**9
"""


@pytest.mark.parametrize("role", PIPELINE)
def test_what_changed_while_a_role_was_dead_converges(tidegate, scene, role):
    tidegate.start_pipeline()
    scene.begin()
    tidegate[role].kill()
    scene.change()
    tidegate[role].start()
    scene.wait_until_converged()


@pytest.mark.parametrize("role", PIPELINE)
def test_killing_a_role_in_the_middle_of_a_fan_out_loses_no_rule(tidegate, api, namespace, role):
    tidegate.start_pipeline()
    for number in range(300):
        api.create(network_rule(f"web-{number}", namespace))
    api.wait_for_all("NetworkRule", namespace, lambda rules: all(map(is_parked, rules)))
    api.create(network_gateway("edge", namespace))
    api.wait_for_all("NetworkRule", namespace, lambda rules: any(map(is_accepted, rules)))
    tidegate[role].restart()
    api.wait_for_all("NetworkRule", namespace, lambda rules: all(map(is_accepted, rules)))

    api.delete("NetworkGateway", "edge", namespace)
    api.wait_for_all("NetworkRule", namespace, lambda rules: all(map(is_parked, rules)))


@pytest.mark.parametrize("role", LEASED)
def test_a_standby_takes_over_from_a_killed_replica(tidegate, scene, role):
    tidegate.start_pipeline()
    standby = tidegate.start(role)
    wait_for_replicas(tidegate, role, active=tidegate[role], standby=[standby])
    scene.begin()
    tidegate[role].kill()
    scene.change()
    scene.wait_until_converged()
    wait_for_replicas(tidegate, role, active=standby)


@pytest.mark.parametrize("role", PIPELINE)
def test_a_frozen_replica_that_resumes_leaves_nothing_stale(tidegate, scene, writes, role):
    tidegate.start_pipeline()
    frozen, successor = tidegate[role], tidegate.start(role)
    eventually(lambda: successor.pid in [each["pid"] for each in tidegate.status()["roles"]])
    scene.begin()

    # Its sockets fill with changes that have been undone by the time that it reads them.
    frozen.freeze()
    scene.change()
    scene.wait_until_converged()
    scene.move_gateway(scene.gaining, scene.losing)
    wait_until_idle(tidegate)

    writes.reset()
    frozen.thaw()
    if role in LEASED:
        wait_for_replicas(tidegate, role, active=successor, standby=[frozen])
    else:
        eventually(lambda: frozen.pid in [each["pid"] for each in tidegate.status()["roles"]])
    wait_until_idle(tidegate)
    assert writes.since_reset(code=200) == []

    successor.stop()
    scene.move_gateway(scene.losing, scene.gaining)


@pytest.mark.parametrize("minutes", [-10, 10])
def test_a_standby_with_a_wrong_clock_takes_over_only_from_a_dead_holder(tidegate, streams, scene, tmp_path, minutes):
    (tmp_path / "sitecustomize.py").write_text(SKEWED_CLOCK.format(seconds=minutes * 60))
    tidegate.start_pipeline()
    standbys = {role: tidegate.start(role, env={"PYTHONPATH": str(tmp_path)}) for role in LEASED}
    scene.begin()
    for role in LEASED:
        wait_for_replicas(tidegate, role, active=tidegate[role], standby=[standbys[role]])

    with streams.tap("$KV.TIDEGATE_LEASES.lease.>") as heard:
        eventually(lambda: len(heard()) >= 8 * len(LEASED))
        holders = defaultdict(set)
        for renewal in heard():
            holders[renewal.subject].add(json.loads(renewal.data)["holder"])
    assert [len(each) for each in holders.values()] == [1] * len(LEASED)

    for role in LEASED:
        tidegate[role].kill()
    scene.change()
    scene.wait_until_converged()
