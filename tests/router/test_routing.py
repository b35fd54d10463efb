from collections import Counter

import pytest
from msgspec.structs import replace

import tidegate
from tests.support.logbook import Logbook
from tidegate.router.backlog import Backlog, Lane
from tidegate.router.routing import Routing
from tidegate.runtime.reconciler import backoff
from tidegate.schemas.decisions import Decision, Read, Write
from tidegate.schemas.events import Epoch, Position
from tidegate.schemas.registry import Registration
from tidegate.view.view import View, needs_of, stamp

THING = tidegate.Kind("example.com/v1", "Thing", "things")
PART = tidegate.Kind("example.com/v1", "Part", "parts")
WORKER = Registration(name="w", version="1", release=1, kind=THING.id, kinds=(THING, PART), timeout=10)


class Rig:
    def __init__(self, keys, resync=0, slots=4, worker=WORKER):
        self.log = Logbook([THING, PART])
        for key in keys:
            self.log.put(THING, *key.split("/"), spec=1)
        self.router = Routing(self.log.load(View(needs_of([worker]))), "r", resync, gather_echoes=True)
        self.router.view.listeners.append(self.router.changed)
        self.router.register(worker)
        self.queue = self.router.queues["w"]
        self.queue.slots = slots
        self.router.activate([], 0)
        self.drain()

    def issue(self, now=0):
        self.log.advance(self.router.view)
        self.router.tick(now)
        return self.router.issue(now)

    def decide(self, item, now=0, **fields):
        view = self.router.view
        entry = view.entry(THING.id, f"{item.namespace}/{item.name}")
        scope = (PART.id, "namespace", item.namespace)
        copied = {name: getattr(item, name) for name in ("worker", "version", "namespace", "name", "cause", "attempt")}
        fields = {**copied, "outcome": "done" if entry else "gone", **fields}
        reads = (Read(*scope, False, *stamp(view.members(scope), False, None)),)
        seen = (entry.resource_version if entry else "", *fields.pop("wrote", ()))
        decision = Decision(item=item.id, position=view.position, time=now, seen=seen, reads=reads, **fields)
        self.router.decided(decision, now)

    def drain(self, now=0):
        done = []
        while items := self.issue(now):
            for item in items:
                self.decide(item, now)
            done += items
        return done


def keys(items):
    return [f"{item.namespace}/{item.name}" for item in items]


def test_an_event_wakes_only_the_readers_of_its_scope_and_names_itself_as_the_cause():
    rig = Rig(["a/x", "a/y", "b/x"])
    rig.log.put(PART, "a", "p", spec=1)
    woken = rig.drain()
    assert keys(woken) == ["a/x", "a/y"]
    assert {(item.cause.trigger, item.cause.kind, item.cause.key) for item in woken} == {("event", PART.id, "a/p")}


def test_a_change_in_status_alone_does_not_wake_a_reader_that_cannot_see_it():
    rig = Rig(["a/x"])
    rig.log.put(PART, "a", "p", spec=1)
    rig.drain()
    rig.log.put(PART, "a", "p", status=2)
    assert rig.drain() == []


def test_wake_ups_merge_while_a_key_waits():
    rig = Rig(["a/x"])
    for size in range(50):
        rig.log.put(PART, "a", "p", spec=size)
        rig.log.put(THING, "a", "x", spec=size)
    assert keys(rig.drain()) == ["a/x"]


def test_a_fresh_change_overtakes_a_bulk_fan_out_even_when_the_window_is_full():
    rig = Rig([f"a/x{number}" for number in range(100)] + ["b/x"])
    rig.log.put(PART, "a", "p", spec=1)
    assert len(rig.issue()) == 4
    rig.log.put(THING, "b", "x", spec=2)
    assert keys(rig.issue()) == ["b/x"]


def test_namespaces_take_turns_and_no_lane_starves():
    backlog = Backlog()
    for lane in Lane:
        for namespace in ("big", "small"):
            for number in range(1000 if namespace == "big" else 5):
                backlog.add((lane, namespace, number), namespace, lane)
    first = [backlog.pop() for _ in range(110)]
    assert Counter(lane for lane, _, _ in first) == {Lane.FRESH: 80, Lane.BULK: 20, Lane.BACKGROUND: 10}
    assert sum(namespace == "small" for _, namespace, _ in first) == 15


def test_a_failure_is_retried_after_its_delay_with_the_next_attempt():
    rig = Rig(["a/x"])
    rig.log.put(THING, "a", "x", spec=2)
    rig.decide(rig.issue()[0], outcome="failed", reason="Broken", due=5)
    assert rig.queue.status().failing_by_reason == {"Broken": 1}
    assert rig.issue(4.9) == []
    [retry] = rig.issue(5)
    assert (retry.cause.trigger, retry.attempt) == ("retry", 2)
    rig.decide(retry)
    assert rig.queue.status().failing == []


def test_backoff_doubles_up_to_a_minute_with_jitter():
    assert backoff(1) <= 0.25 < backoff(2) <= 0.5 < backoff(3)
    longest = {backoff(10_000) for _ in range(20)}
    assert len(longest) > 1 and all(42 <= delay <= 60 for delay in longest)


def test_a_deleted_key_loses_its_timer_and_its_scopes():
    rig = Rig(["a/x"])
    rig.log.put(THING, "a", "x", spec=2)
    rig.decide(rig.issue()[0], due=5)
    rig.log.delete(THING, "a", "x")
    assert keys(rig.drain()) == ["a/x"]
    rig.log.put(PART, "a", "p", spec=1)
    assert rig.drain(100) == [] and rig.queue.keys == {}


def test_the_resync_is_spread_over_its_period():
    rig = Rig([f"a/x{number}" for number in range(100)], resync=100)
    each_second = [len(rig.drain(second)) for second in range(1, 101)]
    assert sum(each_second) == 100 and max(each_second) <= 2


def test_an_overdue_item_is_issued_again_and_its_late_decision_wakes_the_key_once_more():
    rig = Rig(["a/x"])
    rig.log.put(THING, "a", "x", spec=2)
    [first] = rig.issue()
    assert rig.issue(29) == []
    [second] = rig.issue(30)
    rig.decide(second, 30)
    rig.decide(first, 31)
    assert [item.cause.trigger for item in rig.drain(31)] == ["overlap"]


def test_items_do_not_pile_up_while_no_pod_is_alive():
    rig = Rig(["a/x"])
    rig.log.put(THING, "a", "x", spec=2)
    rig.issue()
    rig.queue.slots = 0
    assert rig.issue(1000) == [] and len(rig.queue.outstanding) == 1


@pytest.mark.parametrize(("lost", "woken"), [(0, []), (1, ["lost-log"])])
def test_a_new_epoch_wakes_keys_that_were_decided_on_a_lost_tail(lost, woken):
    rig = Rig(["a/x"])
    rig.log.records.append(Epoch(id="second", ancestors=(Position("first", len(rig.log.records) - lost),)))
    assert [item.cause.trigger for item in rig.drain()] == woken


def test_replaced_timers_do_not_pile_up():
    rig = Rig(["a/x"])
    for size in range(3000):
        rig.log.put(THING, "a", "x", spec=size)
        rig.decide(rig.issue()[0], due=1000 + size)
    assert len(rig.router.timers._heap) < 1100
    assert [item.cause.trigger for item in rig.issue(4000)] == ["requeue"]


def test_bulk_work_does_not_run_ahead_of_the_events_of_its_own_writes():
    rig = Rig([f"a/x{number}" for number in range(100)])
    rig.log.put(PART, "a", "p", spec=1)
    for item in rig.issue():
        rig.decide(item, wrote=[rig.log.put(THING, "a", item.name, status=1)["metadata"]["resourceVersion"]])
    assert rig.router.issue(0) == []
    assert len(rig.issue()) == 4


def test_a_run_of_childrens_events_is_gathered_but_never_dropped_and_delays_nothing_else():
    rig = Rig(["a/x"], worker=replace(WORKER, owns=(PART.id,)))
    woken = []
    for size in range(50):
        rig.log.put(PART, "a", "p", spec=size)
        woken += rig.drain()
    assert len(woken) == 3
    assert keys(rig.drain(0.2)) == ["a/x"]

    rig.log.put(PART, "a", "p", spec=50)
    assert rig.drain(0.2) == []
    rig.log.put(THING, "a", "x", spec=2)
    assert keys(rig.drain(0.2)) == ["a/x"]


@pytest.mark.parametrize("settled", [True, False])
@pytest.mark.parametrize("echoed", [True, False])
def test_a_key_that_wrote_to_its_object_is_not_run_on_the_version_before_that(echoed, settled):
    rig = Rig(["a/x"])
    rig.log.put(THING, "a", "x", spec=2)
    [item] = rig.issue()
    version = rig.log.put(THING, "a", "x", status=1)["metadata"]["resourceVersion"]
    write = Write("status", THING.id, "a/x", "written", version=version)
    rig.decide(item, writes=(write,), wrote=[version] * settled)
    rig.router.wake_by_hand("w", "a/x")
    assert rig.queue.status().backlog == 1
    assert rig.router.issue(0) == []
    if echoed:
        assert keys(rig.issue()) == ["a/x"]
    else:
        rig.router.tick(2)
        assert keys(rig.router.issue(2)) == ["a/x"]
