"""How soon a VIP answers.

One flow sends a datagram every half millisecond, slowing to 1% of the time so far, so that the probing takes little
CPU from a slow contender.
"""

import select
import socket
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor

from bench.forwarders import PORT, Forwarder
from tidegate.sandbox.client import Client
from tidegate.sandbox.errors import WaitTimeout
from tidegate.sandbox.network.host import Host

TIMEOUT_SECONDS = 180


def time_new_rule(forwarder: Forwarder, api: Client, client: Host) -> float:
    """From just before its last object is created. The effects of any earlier one are over by then."""
    vip, (*earlier, last) = forwarder.new_rule()
    for obj in earlier:
        api.create(obj)
    forwarder.wait_until_quiet()
    seconds = _time_answer(client, vip, after=lambda: api.create(last))
    forwarder.wait_until_quiet()
    return seconds


def time_cold_start(forwarder: Forwarder, client: Host) -> float:
    """From starting the node's process on an empty kernel until the first and the last rule both answer."""
    forwarder.shut_down()
    seconds = _time_answer(client, forwarder.vips[0], after=forwarder.process.start)
    seconds += _time_answer(client, forwarder.vips[-1])
    forwarder.settle()
    return seconds


def wait_until_served(forwarder: Forwarder, client: Host) -> None:
    _time_answer(client, forwarder.vips[-1])
    forwarder.settle()


def _time_answer(client: Host, vip: str, after: Callable[[], object] = lambda: None) -> float:
    # The probing has the thread, so that `after` can use a connection that this one keeps open.
    with client.socket(kind=socket.SOCK_DGRAM) as flow, ThreadPoolExecutor(1) as thread:
        answered = thread.submit(_first_answer, flow, vip)
        started = time.perf_counter()
        try:
            after()
            return answered.result() - started
        finally:
            flow.close()  # ends the probing after an error or an interruption


def _first_answer(flow: socket.socket, vip: str) -> float:
    started = time.perf_counter()
    while (elapsed := time.perf_counter() - started) < TIMEOUT_SECONDS:
        flow.sendto(b"?", (vip, PORT))
        if select.select([flow], [], [], max(0.0005, elapsed / 100))[0]:
            return time.perf_counter()
    raise WaitTimeout(f"{vip} gave no answer in {TIMEOUT_SECONDS} s")
