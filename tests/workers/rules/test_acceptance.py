"""The rules worker on a log in memory."""

import asyncio
import random

from tests.support.logbook import Logbook
from tidegate.runtime.evaluation import begin, evaluate
from tidegate.runtime.registration import registration
from tidegate.schemas.resources import NetworkGateway, NetworkRule
from tidegate.view.snapshot import Snapshot
from tidegate.view.view import View, needs_of
from tidegate.workers.rules.primary import rendezvous
from tidegate.workers.rules.worker import rules


class Pool:
    def __init__(self):
        self.log = Logbook(rules.kinds.values())
        self.view = View(needs_of([registration(rules)]))
        for name in ("n1", "n2", "n3"):
            self.log.put(NetworkGateway.KIND, "a", name, spec={})

    def rule(self, name, vips, port=80, created=0, **spec):
        self.log.put(NetworkRule.KIND, "a", name, f"{created:09}", spec={"vipAddresses": vips, "port": port, **spec})

    def evaluate(self, name):
        result = asyncio.run(evaluate(begin(rules, Snapshot(self.log.advance(self.view)), f"a/{name}", 0, None)))
        assert result.outcome != "failed", result.trace or result.message
        return result

    def statuses(self):
        return {
            key[2]: body.get("status", {}) for key, body in self.log.objects.items() if key[0] == NetworkRule.KIND.id
        }

    def settle(self, rng):
        for _ in range(30):
            before, names = len(self.log.records), list(self.statuses())
            for name in rng.sample(names, len(names)):
                for step in self.evaluate(name).steps:
                    merged = self.statuses()[name] | step.body["status"]
                    self.log.put(NetworkRule.KIND, "a", name, status={k: v for k, v in merged.items() if v is not None})
            if len(self.log.records) == before:
                return self.statuses()
        raise AssertionError("the rules never settle")


def test_however_rules_overlap_each_endpoint_has_one_holder_and_each_loser_has_a_reason():
    for seed in range(25):
        rng, pool, wants = random.Random(seed), Pool(), {}
        held = {}
        for _ in range(12):
            name = rng.choice("pqrstu")
            vips = rng.sample([f"10.0.0.{number}" for number in range(5)], rng.randint(1, 3))
            wants[name] = {f"{vip} tcp 80" for vip in vips}
            pool.rule(name, vips, created=rng.randrange(4))
            earlier, held = held, {rule: set(status.get("holds", ())) for rule, status in pool.settle(rng).items()}

            taken = [endpoint for endpoints in held.values() for endpoint in endpoints]
            assert len(taken) == len(set(taken)), seed
            for rule, endpoints in held.items():
                assert endpoints == wants[rule] or (not endpoints and wants[rule] & set(taken)), seed
                assert rule == name or not earlier[rule] or endpoints == earlier[rule], f"{seed}: an edit stole"


def test_a_chain_of_thousands_of_overlapping_rules_is_decided():
    pool = Pool()
    for number in range(3000):
        pool.rule(f"r{number}", [f"2001:db8::{number + 1:x}", f"2001:db8::{number + 2:x}"], created=number)
    assert pool.evaluate("r2998").reason == "NoReadyNodes"
    result = pool.evaluate("r2999")
    assert result.reason == "Conflict" and "a/r2998" in result.message
    assert len(result.reads) < 20


def test_a_rule_among_a_thousand_on_one_vip_reads_only_the_oldest():
    pool = Pool()
    for number in range(1000):
        pool.rule(f"r{number}", ["10.0.0.1"], port=number + 1, created=number, vpcRef=f"tenant-{number}")
    first, last = pool.evaluate("r0"), pool.evaluate("r999")
    assert last.steps[0].body["status"]["primaryNode"] == first.steps[0].body["status"]["primaryNode"]
    assert sum(read.count for read in last.reads) < 10


def test_the_hash_spreads_tenants_and_moves_only_those_of_a_node_that_leaves():
    before = {tenant: rendezvous(str(tenant), ["n1", "n2", "n3"]) for tenant in range(900)}
    after = {tenant: rendezvous(str(tenant), ["n1", "n3"]) for tenant in range(900)}
    assert all(250 < list(before.values()).count(node) < 350 for node in ("n1", "n2", "n3"))
    assert all(after[tenant] == node for tenant, node in before.items() if node != "n2")
