"""The faults. Each is a generator that does harm, yields for as long as that is to last, and undoes it."""

import random
import threading
import time
from collections import Counter, defaultdict
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from functools import partial
from itertools import chain

from tests.support.nats_cluster import NatsCluster

STREAMS = ("TIDEGATE_EVENTS", "TIDEGATE_DECISIONS", "TIDEGATE_WORK", "KV_TIDEGATE_LEASES")
# On both sides of the three seconds after which leases lapse and items move on.
DURATIONS = (0.1, 0.5, 1.5, 3.5, 5)
SECONDS_APART = 1.0
MOST_AT_ONCE = 4


def kill(process):
    process.kill()
    yield
    process.start()


def terminate(process):
    process.stop()
    yield
    process.start()


def freeze(process):
    process.freeze()
    yield
    process.thaw()


def partition(links, *, dropping):
    """What was held back arrives late, unless it is dropped."""
    for link in links:
        link.stall()
    yield
    for link in links:
        if dropping:
            link.disconnect()
        link.resume()


def cut_off(node):
    node.cut()
    yield
    node.relay()


def wipe(nats):
    nats.kill()
    yield
    nats.restart(empty_disk=True)


def strike_leader(fault, nats, stream):
    yield from fault(nats.leader(stream, timeout=120))


class Faults:
    """The seed decides their order. They overlap, except that those on one target take turns."""

    def __init__(self, stage, seed):
        self._random = random.Random(f"faults {seed}")
        self._turns = defaultdict(threading.Lock)
        self._kinds = _catalogue(stage)
        self._unused = self._random.sample(list(self._kinds), len(self._kinds))
        self.done = Counter()

    def inflict(self, count):
        """Returns once all of them have been undone."""
        room, futures = threading.Semaphore(MOST_AT_ONCE), []
        with ThreadPoolExecutor(MOST_AT_ONCE) as threads:
            for _ in range(count):
                room.acquire()
                kind = self._next_kind()
                target, fault = self._random.choice(self._kinds[kind][1])
                futures.append(threads.submit(self._run, kind, target, fault, self._random.choice(DURATIONS)))
                futures[-1].add_done_callback(lambda _: room.release())
                self.done[kind] += 1
                time.sleep(SECONDS_APART)
        for future in futures:
            future.result()

    def _next_kind(self):
        """Each kind comes once before any comes again, so that a short run has the rare ones too."""
        if self._unused:
            return self._unused.pop()
        return self._random.choices(list(self._kinds), [weight for weight, _ in self._kinds.values()])[0]

    def _run(self, kind, target, fault, seconds):
        with self._turns[target], contextmanager(fault)():
            print(time.strftime("%H:%M:%S", time.gmtime()), f"{kind}: {target}, for {seconds} s", flush=True)
            time.sleep(seconds)

    def __len__(self):
        return len(self._kinds)


def _catalogue(stage):
    """For each kind of fault: its weight, and the targets that it can strike."""
    nats = stage.nats

    def on_roles(fault):
        return [(process.name, partial(fault, process)) for process in stage.roles.processes]

    def on_links(*servers):
        return [
            (name, partial(partition, list(chain(*(links[server] for server in servers))), dropping=dropping))
            for name, links in stage.links.items()
            for dropping in (False, True)
            if "nats" in servers or not name.startswith("router")
        ]

    kinds = {
        "kill a role": (16, on_roles(kill)),
        "terminate a role": (6, on_roles(terminate)),
        "freeze a role": (24, on_roles(freeze)),
        "partition from NATS": (16, on_links("nats")),
        "partition from the API server": (12, on_links("api")),
        "partition from both": (6, on_links("nats", "api")),
        "restart the API server": (1.5, [("API server", partial(kill, stage.cluster.apiserver))]),
        "restart NATS": (1.5, [("NATS", partial(kill, nats))]),
        "wipe NATS": (2, [("NATS", partial(wipe, nats))]),
    }
    if isinstance(nats, NatsCluster):
        for verb, weight, fault in (("kill", 4, kill), ("freeze", 1, freeze)):
            targets = [("NATS", partial(strike_leader, fault, nats, stream)) for stream in STREAMS]
            kinds[f"{verb} a NATS leader"] = (weight, targets)
    if stage.lab:
        kinds["freeze an agent"] = (4, [(name, partial(freeze, agent)) for name, agent in stage.agents.items()])
        kinds["cut an agent off"] = (4, [(node.name, partial(cut_off, node)) for node in stage.lab.nodes])
        # Not node-1's, whose routes the witness insists on.
        kinds["kill an agent"] = (2, [("node-2", partial(kill, stage.agents["node-2"]))])
    return kinds
