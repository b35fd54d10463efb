"""Traffic in the background."""

import threading
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

from tests.support.waiting import eventually

MOST_PROBES = 25_000
# Less than TCP's first retransmission timeout, so that one lost SYN counts as a failure.
TIMEOUT = 0.9


@contextmanager
def stream(host, vip, protocol="tcp", interval=0.005):
    """Probes port 80 from before the block until after it. Yields the count of each outcome."""
    outcomes, done = Counter(), threading.Event()

    def send():
        while outcomes.total() < MOST_PROBES and not done.wait(interval):
            outcomes[host.probe(vip, 80, protocol, timeout=TIMEOUT).outcome] += 1

    def wait_for_more():
        wanted = sum(list(outcomes.values())) + 10
        eventually(lambda: sum(list(outcomes.values())) >= wanted or sending.done())

    with ThreadPoolExecutor(1) as thread:
        sending = thread.submit(send)
        try:
            wait_for_more()
            yield outcomes
            wait_for_more()
        finally:
            done.set()
    sending.result()
    assert outcomes.total() < MOST_PROBES, "the stream ended before the block did"


@contextmanager
def uninterrupted(host, vip):
    """Fails unless one open connection, and every new one, is served throughout the block."""
    with host.flow(vip, 80) as kept:
        first = kept.ask()
        assert first, first
        with stream(host, vip) as outcomes:
            yield
        assert set(outcomes) == {first.outcome}, outcomes
        assert kept.ask() == first
