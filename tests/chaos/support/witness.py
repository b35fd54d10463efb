"""Watches for what must never happen, even for a moment, and that the final state would not show."""

import threading
import time
from collections import defaultdict
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from functools import partial

from tests.chaos.support.expectation import owning_gateway
from tests.chaos.support.world import STATIC_VIP, STEADY_VIPS
from tidegate.sandbox import manifests
from tidegate.sandbox.errors import WaitTimeout
from tidegate.sandbox.gateway_manifests import addresses


class Witness:
    """Whatever is withdrawn and put back has a new UID, so a break in a watch does not hide it."""

    def __init__(self, api, lab):
        self._api = api
        self._lab = lab
        self._over = threading.Event()
        self._constants = defaultdict(dict)
        self._accepted = set()
        self._violations = {}
        self.probes = 0

    @contextmanager
    def watching(self):
        judges = {"BGPAdvertisement": self._advertisements, "NetworkRule": self._rules, "Gateway": self._gateways}
        duties = [partial(self._follow, *pair) for pair in judges.items()] + ([self._probe] if self._lab else [])
        with ThreadPoolExecutor(len(duties)) as threads:
            futures = [threads.submit(self._repeat, duty) for duty in duties]
            try:
                yield self
            finally:
                self._over.set()
        for future in futures:
            future.result()

    def assert_nothing_was_lost(self):
        assert self._constants
        assert not self._violations, "\n".join(f"{when} {what}" for what, when in self._violations.items())

    def _repeat(self, duty):
        while not self._over.is_set():
            duty()

    def _violation(self, what):
        self._violations.setdefault(what, time.strftime("%H:%M:%S", time.gmtime()))

    def _constant(self, what, owner, value):
        if (first := self._constants[what].setdefault(owner, value)) != value:
            self._violation(f"{what} changed from {first} to {value}")

    def _follow(self, kind, judge):
        with suppress(WaitTimeout):
            self._api.wait_for_all(kind, None, judge, timeout=2)

    def _advertisements(self, advertisements):
        for each in advertisements:
            metadata = each["metadata"]
            if not metadata["name"].startswith("rival-"):
                rule = metadata["labels"]["owner.tidegate.dev/rules"]
                value = (metadata["uid"], each["spec"]["prefixes"])
                self._constant(f"the advertisement of {metadata['name']}", rule, value)

    def _rules(self, rules):
        for rule in rules:
            metadata = rule["metadata"]
            if "deletionTimestamp" in metadata or metadata["name"].startswith("rival-"):
                continue
            if manifests.is_accepted(rule):
                self._accepted.add(metadata["uid"])
            elif (verdict := manifests.acceptance(rule)) and metadata["uid"] in self._accepted:
                self._violation(f"{metadata['name']} was accepted, and then refused with {verdict}")
            # Every Gateway always has this listener.
            if owning_gateway(rule) and rule["spec"]["port"] == 80:
                self._constant(f"the rule {metadata['name']}", owning_gateway(rule), metadata["uid"])

    def _gateways(self, gateways):
        holders = {}
        for gateway in gateways:
            name = gateway["metadata"]["name"]
            for address in addresses(gateway):
                self._constant(f"the address of {name}", gateway["metadata"]["uid"], address)
                if holders.setdefault(address, name) != name:
                    self._violation(f"{address} was given to both {holders[address]} and {name}")

    def _probe(self):
        if not (answer := self._lab.client.probe(STATIC_VIP, 80, timeout=10)):
            self._violation(f"a connection through node-1 was {answer.outcome}")
        announced = {route.prefix for route in self._lab.router.routes() if route.node == "node-1"}
        for vip in STEADY_VIPS:
            if f"{vip}/32" not in announced:
                self._violation(f"node-1 withdrew {vip}")
        self.probes += 1
        self._over.wait(0.25)
