"""Decides when every object of a kind has reached a state, at a small constant cost for each change."""

import time
from collections.abc import Callable

from tidegate.sandbox.client import Client, Object
from tidegate.sandbox.errors import WaitTimeout


class Observer:
    """Lists when created, so create it before starting the clock. With no namespace, it observes them all."""

    def __init__(
        self, api: Client, namespace: str | None, holds: Callable[[Object], bool], kind: str = "NetworkRule"
    ) -> None:
        self._api = api
        self._holds = holds
        # By name where that is unique, so that a caller can add to `pending` what it is about to create.
        self._identity = "name" if namespace else "uid"
        self._path = api.path(kind, None, namespace)
        self._list()

    def wait(self, check: Callable[[], None], timeout: float = 600) -> None:
        """`check` is called every few seconds, to give up early by raising."""
        deadline = time.monotonic() + timeout
        while self.pending:
            check()
            if time.monotonic() > deadline:
                raise WaitTimeout(f"{len(self.pending)} objects are still pending after {timeout:g} s")
            self._watch()

    def _list(self) -> None:
        listing = self._api.request("GET", self._path)
        self._version = listing["metadata"]["resourceVersion"]
        self.pending = {rule["metadata"][self._identity] for rule in listing["items"] if not self._holds(rule)}

    def _watch(self) -> None:
        path = f"{self._path}?watch=true&resourceVersion={self._version}&timeoutSeconds=10"
        with self._api.open_stream(path, timeout=60) as events:
            for event in events:
                rule = event["object"]
                if event["type"] == "ERROR":  # it fell behind what the API server remembers
                    self._list()
                    return
                self._version = rule["metadata"]["resourceVersion"]
                if self._holds(rule):
                    self.pending.discard(rule["metadata"][self._identity])
                else:
                    self.pending.add(rule["metadata"][self._identity])
                if not self.pending:
                    return
