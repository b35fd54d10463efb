"""The rules' reconciler on kopf, as fast as kopf allows. `kopf_peer CONCURRENCY`.

It uses raw event handlers, so kopf stores no progress, diff base or finalizer on a rule. Peering, Events and logging
are off, and the loop is uvloop. kopf cannot wake one object from another's handler short of writing to it, so the
gateway's handler reconciles the namespace's rules itself, from memory, and writes through the bare client.
"""

import asyncio
import sys
from collections import defaultdict
from collections.abc import Iterator
from typing import Any

import aiohttp
import kopf
import uvloop

from bench import bare
from bench.bare import Object
from tidegate.schemas import names
from tidegate.schemas.addresses import canonical, defect
from tidegate.workers.rules.primary import rendezvous


class Controller:
    def __init__(self, session: aiohttp.ClientSession, concurrency: int) -> None:
        self._session, self._concurrency = session, concurrency
        self._nodes: dict[str, set[str]] = defaultdict(set)
        self._rules: dict[str, dict[str, Object]] = defaultdict(dict)
        self._claimants: dict[str, dict[str, Object]] = defaultdict(dict)

    async def on_gateway(self, event: Any, **_: Any) -> None:
        gateway = event["object"]
        namespace, node = gateway["metadata"]["namespace"], gateway["spec"]["targetRef"]["name"]
        if event["type"] == "DELETED":
            self._nodes[namespace].discard(node)
        else:
            self._nodes[namespace].add(node)
        await bare.for_each(list(self._rules[namespace].values()), self._reconcile, self._concurrency)

    async def on_rule(self, event: Any, **_: Any) -> None:
        rule = event["object"]
        uid, rules = rule["metadata"]["uid"], self._rules[rule["metadata"]["namespace"]]
        if known := rules.pop(uid, None):
            for endpoint in bare.endpoints(known):
                del self._claimants[endpoint][uid]
        if event["type"] != "DELETED":
            rules[uid] = rule
            for endpoint in bare.endpoints(rule):
                self._claimants[endpoint][uid] = rule
            await self._reconcile(rule)

    async def _reconcile(self, rule: Object) -> None:
        status = self._decide(rule)
        if _essence(status) != _essence(rule.get("status", {})):
            try:
                await bare.write_status(self._session, rule, status)
            except aiohttp.ClientResponseError as error:
                if error.status not in (404, 409):  # either means that another event is on its way
                    raise

    def _decide(self, rule: Object) -> Object:
        spec, nodes = rule["spec"], self._nodes[rule["metadata"]["namespace"]]
        if not nodes:
            return bare.parked(rule)
        for address in (*spec["vipAddresses"], *(backend["address"] for backend in spec["backends"])):
            if problem := defect(address):
                return bare.refused(rule, names.INVALID_ADDRESS, f"{address} is {problem}")
        for endpoint in bare.endpoints(rule):
            if any(_seniority(rival) < _seniority(rule) for rival in self._rivals(endpoint)):
                return bare.refused(rule, names.CONFLICT, f"{endpoint} is held by an older rule")
        return bare.accepted(rule, rendezvous(spec.get("vpcRef") or canonical(spec["vipAddresses"][0]), nodes))

    def _rivals(self, endpoint: str) -> Iterator[Object]:
        return (rule for rule in self._claimants[endpoint].values() if self._nodes[rule["metadata"]["namespace"]])


def _seniority(rule: Object) -> tuple[str, str]:
    return rule["metadata"]["creationTimestamp"], rule["metadata"]["uid"]


def _essence(status: Object) -> object:
    reasons = [condition["reason"] for condition in status.get("conditions", ())]
    return reasons, status.get("observedGeneration"), status.get("primaryNode"), status.get("holds")


async def _log_in(**_: Any) -> kopf.ConnectionInfo:
    server, certificate, token = bare.credentials()
    return kopf.ConnectionInfo(server=server, ca_path=certificate, token=token)


async def serve(concurrency: int) -> None:
    settings = kopf.OperatorSettings()
    settings.posting.enabled = False
    settings.scanning.disabled = True
    # Otherwise each rule's task ends after a few idle seconds, and its next event pays for a new one.
    settings.queueing.idle_timeout = 3600
    async with await bare.connect_as_peer(concurrency) as session:
        controller, ready = Controller(session, concurrency), asyncio.Event()
        kopf.on.login()(_log_in)
        kopf.on.event("tidegate.dev", "v1alpha1", "networkgateways")(controller.on_gateway)
        kopf.on.event("tidegate.dev", "v1alpha1", "networkrules")(controller.on_rule)
        operator = asyncio.create_task(
            kopf.operator(standalone=True, clusterwide=True, settings=settings, ready_flag=ready)
        )
        await ready.wait()
        print("ready", flush=True)
        await operator


if __name__ == "__main__":
    uvloop.run(serve(int(sys.argv[1])))
