"""Which slots of the backend map a service's targets fill. A packet whose slot is empty is refused.

A slot is a number that the ruleset draws for a new connection, in one of three ways that share no numbers:

- a die with as many faces as the weights add up to, which is exact;
- the first bits of a hash of the flow, where the die would be too large;
- the first bits of a hash of the client's address, for session affinity.

A slot of n bits covers 2**-n of all hashes, so a large weight takes short slots, not many.
"""

import hashlib
import math
import struct
from bisect import bisect_left
from collections.abc import Iterator, Mapping

LARGEST_DIE = 16
HASH_BITS = 20
BY_FLOW = 10_000_000
BY_CLIENT = 20_000_000
POINTS_PER_BACKEND = 64
REFUSED = ""

_FEWEST_UNITS = 64
_MOST_POINTS = 16_384


def first_face(faces: int) -> int:
    return faces * 100


def first_prefix(space: int, bits: int) -> int:
    return space + (1 << bits)


def slots(weights: Mapping[str, int], *, affinity: bool) -> dict[int, str]:
    """Slot -> backend. The weight of REFUSED is left empty. The order of `weights` does not matter."""
    divisor = math.gcd(*weights.values())
    reduced = {backend: weight // divisor for backend, weight in sorted(weights.items()) if weight}
    if affinity and len(reduced) > 1:
        filled = _by_client(reduced)
    elif sum(reduced.values()) <= LARGEST_DIE:
        filled = _by_die(reduced)
    else:
        filled = _by_flow(reduced)
    return {slot: backend for slot, backend in filled if backend != REFUSED}


def _by_die(weights: dict[str, int]) -> Iterator[tuple[int, str]]:
    faces = [backend for backend, weight in weights.items() for _ in range(weight)]
    return enumerate(faces, first_face(len(faces)))


def _by_flow(weights: dict[str, int]) -> Iterator[tuple[int, str]]:
    bits = min(HASH_BITS, (_FEWEST_UNITS * sum(weights.values()) // min(weights.values())).bit_length())
    units = _apportion(weights, 1 << bits)
    position = 0
    # Largest blocks first, so that each starts at a multiple of its size.
    for size in reversed(range(bits)):
        for backend, count in units.items():
            if count >> size & 1:
                yield first_prefix(BY_FLOW, bits - size) + (position >> size), backend
                position += 1 << size


def _apportion(weights: dict[str, int], units: int) -> dict[str, int]:
    """Whole shares that add up to `units`, none of them zero."""
    shares = {}
    remaining = sum(weights.values())
    for backend in sorted(weights, key=weights.__getitem__):
        shares[backend] = max(1, (units * weights[backend] + remaining // 2) // remaining)
        units -= shares[backend]
        remaining -= weights[backend]
    return shares


def _by_client(weights: dict[str, int]) -> Iterator[tuple[int, str]]:
    """Each backend scatters points over the hashes, and a client goes to the point that shares most leading bits.

    A backend's points depend on its own address, so they stay where they are when others come and go.
    """
    budget = min(POINTS_PER_BACKEND * len(weights), _MOST_POINTS)
    total = sum(weights.values())
    owners: dict[int, str] = {}
    for backend, weight in weights.items():
        count = max(1, round(budget * weight / total))
        for (word,) in struct.iter_unpack(">I", hashlib.shake_128(backend.encode()).digest(4 * count)):
            point = word >> (32 - HASH_BITS)
            while point in owners:
                point = (point + 1) % (1 << HASH_BITS)
            owners[point] = backend
    points = sorted(owners)
    yield from _nearest(points, [owners[point] for point in points])


def _nearest(points: list[int], owners: list[str]) -> Iterator[tuple[int, str]]:
    blocks = [(0, 0, 0, len(points))]
    while blocks:
        bits, prefix, start, end = blocks.pop()
        if len(set(owners[start:end])) == 1:
            yield first_prefix(BY_CLIENT, bits) + prefix, owners[start]
            continue
        below = HASH_BITS - bits - 1
        middle = bisect_left(points, (2 * prefix + 1) << below, start, end)
        # An empty half goes whole to the point next to it.
        blocks.append((bits + 1, 2 * prefix, start, max(middle, start + 1)))
        blocks.append((bits + 1, 2 * prefix + 1, min(middle, end - 1), end))
