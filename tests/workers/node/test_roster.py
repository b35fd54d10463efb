import random

from tidegate.workers.node.model import Service, Target
from tidegate.workers.node.roster import Roster
from tidegate.workers.node.translation import Duty

VIPS = ("10.0.0.1", "10.0.0.2", "2001:db8::1")


class Node:
    def __init__(self):
        self.kernel, self.now, self.router = {}, 0.0, set()
        self.roster = Roster("me", self.forward)

    def forward(self, changes):
        refused = {key: "no" for key, services in changes.items() if any(len(s.targets) == 2 for s in services)}
        self.kernel |= {key: () if key in refused else services for key, services in changes.items()}
        endpoints = [service[:3] for services in self.kernel.values() for service in services]
        assert len(endpoints) == len(set(endpoints))
        return refused

    def forwarded(self):
        return {service.vip for services in self.kernel.values() for service in services}

    def bird_catches_up(self):
        routes = self.roster.routes
        self.roster.announcing(routes)
        self.roster.announced(routes, self.now)
        self.router = {prefix.partition("/")[0] for prefix in routes}


def test_whatever_happens_the_router_knows_only_vips_that_are_forwarded():
    for seed in range(200):
        rng, node, duties = random.Random(seed), Node(), {}
        for _ in range(40):
            key, port = rng.choice("abc"), rng.choice([80, 81])
            taken = {s[:3] for other, duty in duties.items() if other != key and duty for s in duty.services}
            targets = (Target("192.0.2.1", rng.randrange(1, 3), 1),)
            services = tuple(
                Service(vip, "tcp", port, targets) for vip in rng.sample(VIPS, 2) if (vip, "tcp", port) not in taken
            )
            announced = frozenset(service.vip for service in services)
            duties[key] = rng.choice([None, Duty(), Duty(1, services, announced, rng.choice(["me", "you"]))])
            node.roster.update({key: duties[key]}, {4, 6}, node.now)
            assert node.router <= node.forwarded(), seed
            if rng.random() < 0.5:
                node.bird_catches_up()
                node.now += rng.choice([0.1, 1])
        node.bird_catches_up()
        node.roster.update({}, {4, 6}, node.now + 0.5)
        assert {k: v for k, v in node.kernel.items() if v} == {
            k: d.services for k, d in duties.items() if d and d.services
        }
        assert node.router == node.forwarded()


def test_a_rule_that_the_kernel_refuses_is_not_announced_and_is_tried_again():
    node, target = Node(), Target("192.0.2.1", 80, 1)
    duty = Duty(1, (Service(VIPS[0], "tcp", 80, (target, target)),), frozenset(VIPS[:1]), "me")
    for _ in range(2):
        node.roster.update({"a": duty}, {4, 6}, 0)
        assert node.roster.refused == {"a": "no"} and node.roster.routes == {}


def test_a_family_that_is_switched_off_is_neither_served_nor_announced():
    node = Node()
    duty = Duty(1, tuple(Service(vip, "tcp", 80) for vip in VIPS[1:]), frozenset(VIPS), "me")
    node.roster.update({"a": duty}, {4}, 0)
    assert node.forwarded() == {VIPS[1]} and node.roster.routes == {f"{VIPS[1]}/32": True}


def test_a_rule_that_could_not_be_restored_is_withdrawn_until_a_retry_succeeds():
    node, duty = Node(), Duty(1, (Service(VIPS[0], "tcp", 80),), frozenset(VIPS[:1]), "me")
    node.roster.update({"a": duty}, {4, 6}, 0)
    node.roster.lost({"a": "no room"}, 1)
    assert node.roster.refused == {"a": "no room"} and node.roster.routes == {}
    node.roster.update({"a": duty}, {4, 6}, 2)
    assert node.roster.refused == {} and node.roster.routes and node.forwarded()


def test_a_later_removal_does_not_hold_back_what_came_before_it():
    node = Node()
    for key, vip in zip("ab", VIPS, strict=False):
        node.roster.update({key: Duty(1, (Service(vip, "tcp", 80),), frozenset({vip}), "me")}, {4, 6}, 0)
    node.bird_catches_up()
    for node.now, key in ((1, "a"), (1.4, "b")):
        node.roster.update({key: None}, {4, 6}, node.now)
        node.bird_catches_up()
    node.roster.update({}, {4, 6}, 1.6)
    assert node.roster.leaving_since == 1.4
