"""Churn under faults, with the resync off. A seed fixes the changes and the faults, but not how they interleave.

Each run has every kind of fault once. For a long one, with its faults printed as they come:

    CHAOS_FAULTS=1000 CHAOS_SEED=7 ./dev test tests/chaos -k and-nodes -s
"""

import os
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

import pytest

from tests.chaos.support.expectation import assert_converged
from tests.chaos.support.faults import Faults
from tests.chaos.support.stage import open_stage
from tests.chaos.support.witness import Witness
from tests.chaos.support.world import World
from tests.support.waiting import eventually
from tidegate.sandbox.connection import ApiError

FAULTS = int(os.environ.get("CHAOS_FAULTS", 0))
FAULTS_BETWEEN_CHECKS = 50
SECONDS_BETWEEN_CHANGES = 0.2
# Longer than the router's longest backoff.
PATIENCE = 120


@contextmanager
def churning(world):
    over = threading.Event()

    def churn():
        while not over.wait(SECONDS_BETWEEN_CHANGES):
            world.change()

    with ThreadPoolExecutor(1) as thread:
        future = thread.submit(churn)
        try:
            yield
        finally:
            over.set()
    future.result()


@pytest.mark.timeout(400 + 10 * FAULTS)
@pytest.mark.parametrize(
    ("seed", "clustered", "with_nodes"),
    [pytest.param(1, False, False, id="one-server"), pytest.param(2, True, True, id="cluster-and-nodes")],
)
def test_the_cluster_converges_and_nothing_live_is_withdrawn(tmp_path, seed, clustered, with_nodes):
    seed = int(os.environ.get("CHAOS_SEED", seed))
    print(f"seed {seed}; the logs are in {tmp_path}")
    with open_stage(tmp_path, clustered=clustered, with_nodes=with_nodes) as stage:
        api, lab = stage.cluster.api, stage.lab
        world = World(api, seed, *((lab.router.ipv4, lab.backends[0].ipv4) if lab else ()))
        faults = Faults(stage, seed)

        def converge():
            started = time.monotonic()
            try:
                eventually(
                    lambda: stage.check() or assert_converged(api, world, lab),
                    timeout=PATIENCE,
                    interval=0.5,
                    ignoring=(ApiError,),  # the last fault may have restarted the API server
                )
            except AssertionError:
                print(stage.roles.run("status").stdout)
                raise
            print(f"converged in {time.monotonic() - started:.1f} s after {faults.done.total()} faults", flush=True)

        converge()
        with Witness(api, lab).watching() as witness:
            while left := (FAULTS or len(faults)) - faults.done.total():
                with churning(world):
                    faults.inflict(min(left, FAULTS_BETWEEN_CHECKS))
                converge()
                witness.assert_nothing_was_lost()
        print(f"{world.changes} changes, {witness.probes} probes, and these faults: {dict(faults.done)}")
        stage.roles.wait_until_healthy()
        for process in (*stage.roles.processes, *stage.agents.values()):
            assert "internal error" not in process.log(), process.name
