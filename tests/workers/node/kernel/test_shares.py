import random
from collections import Counter

import pytest

from tidegate.workers.node.kernel import shares

HASHES = 1 << shares.HASH_BITS


def backends(count):
    return [f"10.0.{n >> 8}.{n & 255} . 80" for n in range(count)]


def span(slot):
    """The part of all draws, from 0 to 1, that lands on a slot."""
    if slot < shares.BY_FLOW:
        faces, face = divmod(slot, 100)
        return face / faces, (face + 1) / faces
    number = slot - (shares.BY_CLIENT if slot > shares.BY_CLIENT else shares.BY_FLOW)
    blocks = 1 << (number.bit_length() - 1)
    assert 2 <= blocks <= HASHES
    return (number - blocks) / blocks, (number - blocks + 1) / blocks


def portions(slots):
    result, reached = Counter(), 0
    for (start, end), backend in sorted((span(slot), backend) for slot, backend in slots.items()):
        assert start >= reached, "slots overlap"
        result[backend] += end - start
        reached = end
    return result


def random_weights(seed):
    rng = random.Random(seed)
    largest = rng.choice([1, 3, 100, 1_000_000])
    names = backends(rng.choice([1, 2, 3, 7, 40, 300]))
    weights = {name: rng.choice([0, 1, rng.randint(1, largest), largest]) for name in names}
    return weights | {names[0]: largest, shares.REFUSED: rng.choice([0, 0, largest])}


@pytest.mark.parametrize("seed", range(60))
def test_shares_follow_weights(seed):
    weights = random_weights(seed)
    slots = shares.slots(weights, affinity=False)
    got = portions(slots)
    assert got.keys() == {name for name, weight in weights.items() if weight and name != shares.REFUSED}
    assert len(slots) <= shares.HASH_BITS * len(got)
    got[shares.REFUSED] = 1 - sum(got.values())
    for name, weight in weights.items():
        assert got[name] == pytest.approx(weight / sum(weights.values()), rel=0.02, abs=2 / HASHES)


@pytest.mark.parametrize("seed", range(30))
def test_affinity_leaves_no_client_and_no_backend_out_in_any_order(seed):
    weights = random_weights(seed) | {shares.REFUSED: 0}
    slots = shares.slots(weights, affinity=True)
    assert portions(slots).keys() == {name for name, weight in weights.items() if weight}
    assert sum(portions(slots).values()) == pytest.approx(1)
    assert shares.slots(dict(reversed(weights.items())), affinity=True) == slots


@pytest.mark.parametrize("affinity", [False, True])
def test_the_smallest_weight_gets_something_beside_the_largest(affinity):
    names = backends(4096)
    assert set(shares.slots(dict.fromkeys(names, 1_000_000) | {names[7]: 1}, affinity=affinity).values()) == set(names)


@pytest.mark.parametrize("affinity", [False, True])
@pytest.mark.parametrize("weights", [{}, {"a": 0}, {shares.REFUSED: 5, "a": 0}])
def test_no_usable_backend_fills_no_slot(weights, affinity):
    assert shares.slots(weights, affinity=affinity) == {}


def test_a_thousand_equal_backends_get_nearly_equal_shares():
    got = portions(shares.slots(dict.fromkeys(backends(1000), 1), affinity=False))
    assert max(got.values()) / min(got.values()) < 1.02


def test_affinity_follows_weights_roughly():
    first, second = backends(2)
    got = portions(shares.slots({first: 60, second: 20, shares.REFUSED: 20}, affinity=True))
    assert (got[first], got[second]) == pytest.approx((0.6, 0.2), abs=0.08)


@pytest.mark.parametrize("count", [2, 3, 8, 17, 100, 1000])
def test_one_more_backend_moves_about_its_share_of_clients(count):
    def owners(names):
        owner = [""] * HASHES
        for slot, backend in shares.slots(dict.fromkeys(names, 1), affinity=True).items():
            start, end = (int(edge * HASHES) for edge in span(slot))
            owner[start:end] = [backend] * (end - start)
        return owner[::7]

    before, after = owners(backends(count)), owners(backends(count + 1))
    moved = sum(old != new for old, new in zip(before, after, strict=True)) / len(before)
    assert 0.4 < moved * (count + 1) < 2
