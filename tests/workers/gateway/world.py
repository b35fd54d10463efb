"""The gateway workers on a log in memory, with nodes that program every rule at once."""

import asyncio
import json
from collections import Counter

from tests.support.logbook import Logbook
from tidegate.runtime.evaluation import begin, evaluate
from tidegate.runtime.registration import registration
from tidegate.sandbox import gateway_manifests as make
from tidegate.sandbox import manifests
from tidegate.schemas.kinds import object_key, split_key
from tidegate.view.snapshot import Snapshot
from tidegate.view.view import View, needs_of
from tidegate.workers.catalogue import BUILT_IN

WORKERS = BUILT_IN["gateway"]
KINDS = {kind.name: kind for worker in WORKERS for kind in worker.kinds.values()}
POOLS = "tidegate-gateway"


def merged(target, patch):
    if not isinstance(patch, dict):
        return patch
    target = target if isinstance(target, dict) else {}
    result = target | {key: merged(target.get(key), value) for key, value in patch.items()}
    return {key: value for key, value in result.items() if value is not None}


class DeclaredSettings:
    def setting(self, name, current):
        return current


class World:
    """It starts with the class `tidegate`, and a default pool that admits everyone. Nothing is ever defaulted."""

    def __init__(self):
        self.log = Logbook(KINDS.values())
        self.view = View(needs_of([registration(worker) for worker in WORKERS]))
        self.writes = Counter()
        self.unprogrammed_ports = set()
        # Long after every object arrived.
        self.now = 1e6
        self._keys = {}
        self.put(make.gateway_class("tidegate"))
        self.pool("default", "192.0.2.0/28", "2001:db8::/64")

    def pool(self, name, *addresses, namespace=POOLS, **spec):
        self.put(manifests.address_pool(name, namespace, *addresses, **{"allowedNamespaces": {"from": "All"}} | spec))

    def put(self, *objects):
        """Creates or replaces each. One that is created later is younger."""
        for found in json.loads(json.dumps(objects)):
            kind, metadata = KINDS[found.pop("kind")], found.pop("metadata")
            namespace, name = metadata.get("namespace", ""), metadata["name"]
            old = self.get(kind.name, name, namespace) or {"metadata": {"generation": 0}}
            metadata.pop("uid", None)
            metadata["generation"] = max(1, old["metadata"]["generation"] + (old.get("spec") != found.get("spec")))
            self.log.put(kind, namespace, name, f"{len(self.log.records):09}", metadata, **found)
            self._keys[kind.id, object_key(namespace, name)] = None

    def patch(self, kind, name, namespace, changes):
        found = merged(self.get(kind, name, namespace), changes)
        self.put(found)

    def delete(self, kind, name, namespace=""):
        self.log.delete(KINDS[kind], namespace, name)

    def get(self, kind, name, namespace=""):
        return self.log.objects.get((KINDS[kind].id, namespace, name))

    def list(self, kind):
        return [body for key, body in sorted(self.log.objects.items()) if key[0] == KINDS[kind].id]

    def settle(self, without=()):
        """Reconciles every key that there has ever been until nothing is written."""
        return asyncio.run(self._settle([worker for worker in WORKERS if worker.name not in without]))

    async def _settle(self, workers):
        for _ in range(20):
            before = len(self.log.records)
            for worker in workers:
                for key in [key for kind, key in self._keys if kind == worker.kind.id]:
                    snapshot = Snapshot(self.log.advance(self.view))
                    result = await evaluate(begin(worker, snapshot, key, self.now, DeclaredSettings()))
                    assert result.outcome != "failed", result.trace or result.message
                    for step in result.steps:
                        self._write(step)
            self._program_rules()
            if len(self.log.records) == before:
                return self
        raise AssertionError("the workers never settle")

    def _write(self, step):
        namespace, name = split_key(step.key)
        self.writes[step.verb, step.kind.name] += 1
        if step.verb == "delete":
            self.delete(step.kind.name, name, namespace)
        elif step.verb in ("create", "apply"):
            self.put(step.body)
        else:
            self.patch(step.kind.name, name, namespace, step.body)

    def _program_rules(self):
        for rule in self.list("NetworkRule"):
            if rule["spec"]["port"] in self.unprogrammed_ports:
                continue
            metadata = rule["metadata"]
            programmed = {"type": "Programmed", "status": "True", "observedGeneration": metadata["generation"]}
            if rule.get("status") != (status := {"conditions": [programmed]}):
                self.log.put(KINDS["NetworkRule"], metadata["namespace"], metadata["name"], status=status)
