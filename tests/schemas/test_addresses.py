import ipaddress
import random

from tidegate.schemas.addresses import AddressSet, defect


def test_defects_agree_with_the_standard_library():
    rng = random.Random(1)
    for _ in range(3000):
        size = rng.choice([4, 16])
        start = rng.choice([b"\x7f", b"\xa9\xfe", b"\xfe", b"\xff", b"\xe0", b"\xef", b"\xf0", b""])
        address = ipaddress.ip_address(start + rng.randbytes(size - len(start)))
        assert bool(defect(str(address))) == (address.is_loopback or address.is_link_local or address.is_multicast)
    assert [defect(text) for text in ("0.0.0.0", "::", "::1")] == ["unspecified", "unspecified", "loopback"]


def test_overlapping_blocks_count_each_address_once():
    pool = AddressSet(
        ["10.0.0.5/30", "10.0.0.6 - 10.0.0.9", "10.0.0.20", "2001:DB8::/64", "10.0.0.9-10.0.0.1", "10.0.0.1-::2"]
    )
    assert [pool.nth(4, offset) for offset in range(pool.size(4))] == [
        f"10.0.0.{last}" for last in (4, 5, 6, 7, 8, 9, 20)
    ]
    assert pool.size(6) == 2**64 and pool.nth(6, 2**64 - 1) == "2001:db8::ffff:ffff:ffff:ffff"
    assert "10.0.0.9" in pool and "10.0.0.10" not in pool and "::a00:5" not in pool
    assert pool.invalid == ["10.0.0.9-10.0.0.1", "10.0.0.1-::2"]
