"""Traffic by rule, as Prometheus metrics. The kernel's counters are read only when they are scraped."""

from collections.abc import Iterator
from contextlib import contextmanager

import structlog
from prometheus_client import REGISTRY
from prometheus_client.core import CounterMetricFamily
from prometheus_client.registry import Collector

from tidegate.schemas.kinds import split_key
from tidegate.workers.node.kernel.forwarder import Forwarder
from tidegate.workers.node.roster import is_leaving

log = structlog.get_logger()


def families() -> list[CounterMetricFamily]:
    by_vip = ["rule", "vip"]
    directed = [*by_vip, "direction"]
    return [
        CounterMetricFamily("tidegate_rule_connections", "New flows, refused ones included.", labels=by_vip),
        CounterMetricFamily("tidegate_rule_packets", "Packets forwarded: in from clients, or out.", labels=directed),
        CounterMetricFamily("tidegate_rule_bytes", "Their size, with IP headers.", labels=directed),
    ]


class _Traffic(Collector):
    def __init__(self, forwarder: Forwarder) -> None:
        self._forwarder = forwarder

    def describe(self) -> list[CounterMetricFamily]:
        return families()

    def collect(self) -> list[CounterMetricFamily]:
        connections, packets, size = result = families()
        try:
            counted = self._forwarder.traffic()
        except OSError as error:
            log.warning("cannot read the traffic counters", cause=str(error))
            return result
        for (key, vip), traffic in counted.items():
            if not is_leaving(key):
                labels = [split_key(key)[1], vip]
                connections.add_metric(labels, traffic.connections)
                for direction, count in (("in", traffic.inbound), ("out", traffic.outbound)):
                    packets.add_metric([*labels, direction], count.packets)
                    size.add_metric([*labels, direction], count.bytes)
        return result


@contextmanager
def reported(forwarder: Forwarder) -> Iterator[None]:
    collector = _Traffic(forwarder)
    REGISTRY.register(collector)
    try:
        yield
    finally:
        REGISTRY.unregister(collector)
