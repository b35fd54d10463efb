"""The real router, views and reconciler under a seeded scheduler that delays, duplicates, freezes and crashes.

No resync, retry or requeue ever fires, so each wake-up must come from what was read.
"""

import asyncio
import json
import random
from urllib.parse import urlsplit

import pytest

import tidegate
from tests.support.logbook import Logbook
from tidegate.kube.client import ApiError
from tidegate.router.routing import Routing
from tidegate.runtime.reconciler import Reconciler
from tidegate.runtime.registration import registration
from tidegate.runtime.writer import Writer
from tidegate.view.view import View, needs_of

NAMESPACES, NAMES, COLOURS = ("a", "b"), ("p", "q", "r"), ("red", "blue")


class Spec(tidegate.Model, frozen=True):
    colour: str
    size: int
    mode: str = ""


class Part(tidegate.Resource, frozen=True):
    KIND = tidegate.Kind("example.com/v1", "Part", "parts")
    spec: Spec


class ThingStatus(tidegate.Model, frozen=True):
    found: str = ""


class Thing(tidegate.Resource, frozen=True):
    KIND = tidegate.Kind("example.com/v1", "Thing", "things")
    spec: Spec
    status: ThingStatus = ThingStatus()


PARTS, THINGS = tidegate.Index(Part, "spec.colour"), tidegate.Index(Thing, "spec.colour")
MODES = ("object", "namespace", "kind", "index", "oldest", "status", "peers")


def look(thing, ctx):
    match thing.spec.mode:
        case "object":
            found = [ctx.get(Part, thing.name, thing.namespace)]
        case "namespace":
            found = ctx.list(Part, thing.namespace)
        case "kind":
            found = ctx.list(Part)
        case "index":
            found = ctx.lookup(PARTS, thing.spec.colour)
        case "oldest":
            found = [ctx.oldest(THINGS, thing.spec.colour)]
        case "peers":
            found = ctx.lookup(THINGS, thing.spec.colour)
        case "status":
            return str([part.get("status") for part in ctx.list(Part.KIND, thing.namespace)])
    return str([(each.key, each.spec.size) for each in found if each])


def expected(objects, namespace, name):
    """The same answer, from the cluster itself, with none of the code under test."""
    spec = objects[Thing.KIND.id, namespace, name]["spec"]
    kind = Thing.KIND.id if spec["mode"] in ("oldest", "peers") else Part.KIND.id
    found = [(key, body) for key, body in sorted(objects.items()) if key[0] == kind]
    if spec["mode"] in ("object", "namespace", "status"):
        found = [(key, body) for key, body in found if key[1] == namespace]
    if spec["mode"] == "object":
        found = [(key, body) for key, body in found if key[2] == name]
    if spec["mode"] in ("index", "oldest", "peers"):
        found = [(key, body) for key, body in found if body["spec"]["colour"] == spec["colour"]]
    if spec["mode"] == "oldest":
        found = sorted(found, key=lambda pair: pair[1]["metadata"]["creationTimestamp"])[:1]
    if spec["mode"] == "status":
        return str([body.get("status") for _, body in found])
    return str([(f"{key[1]}/{key[2]}", body["spec"]["size"]) for key, body in found])


class Unpaced:
    async def turn(self):
        pass

    async def after_writes(self):
        pass

    def ran(self):
        pass


class Simulation:
    def __init__(self, seed):
        self.random = random.Random(seed)
        self.log = Logbook([Thing.KIND, Part.KIND])
        self.gates = []

        def at_once(thing, ctx):
            ctx.status(found=look(thing, ctx))

        async def slowly(thing, ctx):
            first = look(thing, ctx)
            await self.pause()
            assert look(thing, ctx) == first
            ctx.status(found=first)

        worker = tidegate.worker(Thing, name="w", indexes=[PARTS, THINGS])(slowly if seed % 3 == 0 else at_once)
        self.registration = registration(worker)
        self.needs = needs_of([self.registration])
        self.reconciler = Reconciler(worker, self.registration.version, Writer(self), Unpaced(), lambda: 0)
        self.views = [View(self.needs) for _ in range(2)]
        self.decisions, self.work, self.running = [], {}, {}
        # For each key, the item that has been issued, and neither decided nor given up.
        self.outstanding = {}
        self.routers = 0
        self.restart_router()

    async def pause(self):
        self.gates.append(asyncio.get_running_loop().create_future())
        await self.gates[-1]

    async def request(self, method, url, body, content_type):
        await self.pause()
        *_, namespace, _, name, _ = urlsplit(url).path.split("/")
        patch, stored = json.loads(body), self.log.objects.get((Thing.KIND.id, namespace, name))
        if not stored or stored["metadata"]["resourceVersion"] != patch["metadata"]["resourceVersion"]:
            raise ApiError(409, "conflict")
        reply = self.log.put(Thing.KIND, namespace, name, status=patch["status"])
        await self.pause()
        return json.dumps(reply).encode()

    def edit(self):
        pick = self.random.choice
        kind, namespace, name = pick([Thing.KIND, Part.KIND]), pick(NAMESPACES), pick(NAMES)
        if self.random.random() < 0.25:
            self.log.delete(kind, namespace, name)
        elif kind == Part.KIND and (kind.id, namespace, name) in self.log.objects and self.random.random() < 0.3:
            self.log.put(kind, namespace, name, status=self.random.randrange(9))
        else:
            spec = {"colour": pick(COLOURS), "size": self.random.randrange(99), "mode": pick(MODES)}
            self.log.put(kind, namespace, name, created=str(self.random.randrange(3)), spec=spec)

    def restart_router(self):
        self.routers += 1
        self.router = Routing(self.log.load(View(self.needs, keep_bodies=False)), f"r{self.routers}", resync=0)
        self.router.register(self.registration)
        self.router.queues["w"].slots = 3
        self.router.view.listeners.append(self.router.changed)
        for decision in {(each.namespace, each.name): each for each in self.decisions}.values():
            self.router.decided(decision, 0)
        self.heard = len(self.decisions)
        self.router.activate(self.work.values(), 0)

    def router_reads_an_event(self):
        self.log.advance(self.router.view, self.router.view.sequence + 1)

    def router_reads_a_decision(self):
        if self.heard < len(self.decisions):
            decision = self.decisions[self.heard]
            self.heard += 1
            self.log.advance(self.router.view, decision.position.sequence)
            self.router.decided(decision, 0)

    def router_issues(self):
        for item in self.router.issue(0):
            assert (item.namespace, item.name) not in self.outstanding, "a key was handed out twice"
            self.outstanding[item.namespace, item.name] = item.id
            self.work[item.id] = item

    def router_gives_up(self):
        if keys := sorted(self.router.queues["w"].outstanding, key=lambda key: key.name):
            key = self.random.choice(keys)
            self.forget(key.item)
            self.router.give_up(key)

    def forget(self, item):
        self.outstanding = {key: other for key, other in self.outstanding.items() if other != item}

    def pod_reads_an_event(self):
        view = self.random.choice(self.views)
        self.log.advance(view, view.sequence + 1)

    def pod_takes_an_item(self, again=False):
        taken = set(self.running.values())
        if items := [item for item in self.work.values() if again or item.id not in taken]:
            item = self.random.choice(items)
            self.running[asyncio.ensure_future(self.handle(item, self.random.choice(self.views)))] = item.id

    def an_item_is_redelivered(self):
        self.pod_takes_an_item(again=True)

    async def handle(self, item, view):
        try:
            decision = await self.reconciler.decide(item, self.log.advance(view, item.position.sequence))
            assert decision.outcome != "failed", decision.message
            await self.pause()
            self.decisions.append(decision)
            self.forget(item.id)
            self.work.pop(item.id, None)
        finally:
            del self.running[asyncio.current_task()]

    def pod_goes_on(self):
        self.gates = [gate for gate in self.gates if not gate.done()]
        if self.gates:
            self.gates.pop(self.random.randrange(len(self.gates))).set_result(None)

    def pod_dies(self):
        if self.running:
            self.random.choice(list(self.running)).cancel()

    async def run(self, frozen_pods):
        steady = [self.router_reads_an_event, self.router_reads_a_decision, self.router_issues, self.pod_takes_an_item]
        steady += [self.pod_reads_an_event, self.pod_goes_on, self.pod_goes_on, self.pod_goes_on]
        faults = [self.restart_router, self.pod_dies, self.an_item_is_redelivered]
        if frozen_pods:
            faults = [self.router_gives_up, self.pod_dies, self.an_item_is_redelivered]
        for _ in range(12):
            for _ in range(60):
                await self.step(self.random.choice(steady * 4 + [self.edit] * 4 + faults))
            for _ in range(20_000):
                if self.settled():
                    break
                await self.step(self.random.choice(steady))
            assert self.settled()
            for (kind, namespace, name), body in self.log.objects.items():
                if kind == Thing.KIND.id:
                    assert body["status"]["found"] == expected(self.log.objects, namespace, name), (namespace, name)
            living = {f"{key[1]}/{key[2]}" for key in self.log.objects if key[0] == Thing.KIND.id}
            assert set(self.router.queues["w"].keys) == living

    async def step(self, action):
        tasks = list(self.running)
        action()
        await asyncio.sleep(0)
        for task in tasks:
            if task.done() and not task.cancelled():
                task.result()

    def settled(self):
        queue = self.router.queues["w"]
        caught_up = self.router.view.sequence == len(self.log.records) and self.heard == len(self.decisions)
        return caught_up and not (self.work or self.running or queue.backlog or queue.outstanding)


@pytest.mark.parametrize("frozen_pods", [False, True], ids=["router crashes", "pods outlive their deadline"])
def test_no_wake_up_is_missed_and_no_key_is_handed_out_twice(frozen_pods):
    for seed in range(30):
        try:
            asyncio.run(Simulation(seed).run(frozen_pods))
        except AssertionError as error:
            raise AssertionError(f"seed {seed}") from error
