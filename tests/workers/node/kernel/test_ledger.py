import random

import pytest

from tidegate.workers.node.kernel.elements import InvalidService, check, elements_of, endpoint_of
from tidegate.workers.node.kernel.ledger import Ledger
from tidegate.workers.node.model import Service, Target


def random_service(rng):
    vip = rng.choice(["192.0.2.1", "192.0.2.2", "2001:db8::1"])
    targets = tuple(
        Target(f"fd00::{n}" if ":" in vip else f"10.0.0.{n}", 80, rng.choice([0, 1, 1, 2, 997]))
        for n in rng.choices(range(1, 5), k=rng.randrange(4))
    )
    ranges = tuple(rng.sample(["10.0.0.0/8", "10.1.2.3/8", "10.1.0.0/16", "fd00::/8", "::/0"], rng.randrange(3)))
    switches = (rng.random() < 0.3 for _ in range(3))
    return Service(vip, rng.choice(["tcp", "udp"]), rng.choice([80, 81]), targets, rng.randrange(2), ranges, *switches)


@pytest.mark.parametrize("seed", range(20))
def test_differences_are_minimal_and_add_up_to_the_desired_state(seed):
    rng = random.Random(seed)
    ledger, kernel, desired = Ledger(), {}, {}

    def write(changes):
        before, difference = dict(kernel), ledger.difference(changes)
        for element in difference.removed:
            del kernel[element]
        assert not difference.added.keys() & kernel.keys()
        assert not difference.added.items() & before.items()
        kernel.update(difference.added)
        ledger.record(difference)

    for _ in range(40):
        services = [random_service(rng) for _ in range(rng.randrange(4))]
        changes = {endpoint_of(service): rng.choice([service, service, None]) for service in services}
        ledger.difference(dict.fromkeys(desired))  # Refused by the kernel, and so never recorded.
        desired = {endpoint: service for endpoint, service in (desired | changes).items() if service}
        if rng.random() < 0.2:
            kernel = {element: value for element, value in kernel.items() if rng.random() < 0.9}
            ledger = Ledger(kernel)
            write(desired)
            write(dict.fromkeys(ledger.unclaimed()))
        else:
            write(changes)
        assert kernel == {element: value for each in desired.values() for element, value in elements_of(each).items()}


@pytest.mark.parametrize(
    "fields",
    [
        {"vip": "192.0.2.1 }; flush ruleset"},
        {"vip": "fe80::1%eth0"},
        {"vip": "example.org"},
        {"vip": "192.0.2.1\0"},
        {"protocol": "sctp"},
        {"port": "80 }"},
        {"port": 65536},
        {"refused_weight": -1},
        {"targets": (Target("fd00::1", 80, 1),)},
        {"targets": (Target("10.0.0.1", 0, 1),)},
        {"targets": (Target("10.0.0.1", 80, 1),) * 4097},
        {"source_ranges": ("10.0.0.0/8, 0.0.0.0/0",)},
        {"source_ranges": ("10.0.0.0/8",) * 4097},
    ],
)
def test_bad_input_never_becomes_text(fields):
    with pytest.raises(InvalidService):
        check(Service("192.0.2.1", "tcp", 80)._replace(**fields))


def test_the_scope_of_a_source_range_never_becomes_text():
    elements = elements_of(Service("2001:db8::1", "tcp", 80, source_ranges=("fd00::%}; flush ruleset/128",)))
    assert ("admitted6", "2001:db8::1 . 6 . 80 . fd00:: . fd00::") in elements
