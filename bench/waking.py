"""Wakes and parks rules by adding and removing their gateways."""

import time
from collections.abc import Sequence

from bench.observer import Observer
from bench.population import NODE, is_served
from bench.usage import wait_until_quiet
from tidegate.sandbox import manifests
from tidegate.sandbox.client import Client
from tidegate.sandbox.process import Process


class Switch:
    """Each step ends once `processes`, which do the reconciling, are quiet again."""

    def __init__(self, api: Client, namespaces: Sequence[str], processes: Sequence[Process]) -> None:
        self._api, self._namespaces, self._processes = api, namespaces, processes
        self._scope = namespaces[0] if len(namespaces) == 1 else None
        self.woken = False

    def wait_until_parked(self) -> None:
        Observer(self._api, self._scope, manifests.is_parked).wait(self._check)
        wait_until_quiet(self._processes)

    def wake(self) -> tuple[float, float]:
        """When the first gateway was about to be created, and when the last rule was seen accepted."""
        observer = Observer(self._api, self._scope, is_served)
        started = time.perf_counter()
        for namespace in self._namespaces:
            self._api.create(manifests.network_gateway(NODE, namespace))
        observer.wait(self._check)
        ended, self.woken = time.perf_counter(), True
        wait_until_quiet(self._processes)
        return started, ended

    def park(self) -> None:
        self.woken = False
        for namespace in self._namespaces:
            self._api.delete("NetworkGateway", NODE, namespace)
        self.wait_until_parked()

    def _check(self) -> None:
        for process in self._processes:
            process.check()
