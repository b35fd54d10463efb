"""Runs a follower. It lives apart from the NATS connection, so it goes on working while that is down."""

import asyncio
import time
import traceback
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager
from functools import partial
from typing import Any

from tidegate.broker.feed import Feed
from tidegate.errors import ConfigurationError, RequestError, TidegateError
from tidegate.kube.client import ApiError
from tidegate.logs import log
from tidegate.runtime.evaluation import absences
from tidegate.runtime.others import plan_objects
from tidegate.runtime.reconciler import backoff
from tidegate.runtime.steps import Phase, Step
from tidegate.runtime.writer import Progress, Writer
from tidegate.schemas.kinds import split_key
from tidegate.sdk.context import Acting
from tidegate.sdk.declaration import Declaration, Object, T
from tidegate.sdk.derived import Derived
from tidegate.sdk.follower import Change, Follower
from tidegate.sdk.intent import manifest
from tidegate.sdk.reading import NotSynced, Reading
from tidegate.sdk.secrets import Redactor
from tidegate.tasks import nap
from tidegate.view import view as views
from tidegate.view.snapshot import Snapshot
from tidegate.view.store import Entry
from tidegate.view.view import View

# A follower that falls further behind than this gets the differences instead of each change.
_LONGEST_QUEUE = 50_000
_STEADY_SECONDS = 60


class FollowerRun:
    """One run of a follower's function, and the `Following` that it is given."""

    def __init__(self, follower: Follower, feed: Feed[View], writer: Writer, offline: Callable[[], str]) -> None:
        self._follower = follower
        self._feed = feed
        self._writer = writer
        self._offline = offline
        self.alarm = asyncio.Event()
        self.redact = Redactor()
        self._derived: list[Derived[Any]] = []
        self._told: dict[tuple[str, str], Entry] = {}
        self._queue: list[views.Change] = []
        self._listening: View | None = None
        self._timer: asyncio.TimerHandle | None = None
        self._is_due = False

    @property
    def unsynced(self) -> str:
        reading = self.view()
        try:
            for kind in self._follower.kinds.values():
                reading._usable(kind)
        except NotSynced as error:
            return self._offline() or str(error)
        return self._offline()

    async def wait(self, timeout: float | None = None) -> None:
        await nap(self.alarm, timeout)

    def view(self) -> Reading:
        return Reading(self._follower, Snapshot(self._feed.log))

    def derive(self, source: Any, function: Callable[[Any, Reading], T], namespace: str = "") -> Derived[T]:
        derived = Derived(self._follower, lambda: self._feed.log, source, function, namespace)
        self._derived.append(derived)
        return derived

    async def changes(self) -> list[Change]:
        while True:
            if not self.unsynced and ((changes := self._take_changes()) or self._is_due):
                self._is_due = False
                return changes
            await self.wait()

    def _take_changes(self) -> list[Change]:
        view, kinds = self._feed.log, self._follower.kinds
        if view is self._listening:
            updates = [((change.kind, change.key), change.new) for change in self._queue]
        else:
            self._stop_listening()
            self._listening = view
            view.listeners.append(self._enqueue)
            current = {(kind, entry.key): entry for kind in kinds for entry in view.stores[kind].entries.values()}
            updates = [(target, None) for target in self._told if target not in current]
            updates += sorted(current.items(), key=lambda pair: pair[1].sequence)
        self._queue, changes = [], []
        for target, new in updates:
            old = self._told.pop(target, None)
            if new:
                self._told[target] = new
            if (old and old.resource_version) != (new and new.resource_version):
                changes.append(Change(kinds[target[0]], target[1], old, new))
        return changes

    def _enqueue(self, change: views.Change) -> None:
        if change.key and change.kind in self._follower.kinds:
            self._queue.append(change)
            if len(self._queue) > _LONGEST_QUEUE:
                self._stop_listening()

    def _stop_listening(self) -> None:
        if self._listening:
            self._listening.listeners = [other for other in self._listening.listeners if other != self._enqueue]
        self._listening, self._queue = None, []

    @asynccontextmanager
    async def acting(self) -> AsyncIterator[Acting]:
        while self.unsynced:
            await asyncio.sleep(0.05)
        follower, snapshot, progress = self._follower, Snapshot(self._feed.log), Progress([])
        ctx = Acting(follower, snapshot, time.time(), self._writer, ("", ""))
        ctx._redact = self.redact
        with snapshot.held():
            yield ctx
            grounds = list(ctx._reads)
            steps = sorted(plan_objects(ctx, None, None), key=lambda step: step.phase)
            destructive = any(step.destructive for step in steps)
            if destructive and ctx._unreadable:
                raise RequestError(f"nothing is deleted while {ctx._unreadable}")
            absent = absences(ctx, grounds) if destructive else {}
        await self._writer.carry_out(follower.name, steps, absent, follower.kinds, progress)
        if progress.failure:
            raise RequestError(progress.failure)
        if ctx._intent.requeue is not None:
            self._requeue(ctx._intent.requeue)

    def _requeue(self, seconds: float) -> None:
        """One timer, the earliest, or a loop that asks in every round would gain a timer with each change."""
        loop = asyncio.get_running_loop()
        if self._timer and self._timer.when() <= loop.time() + seconds:
            return
        if self._timer:
            self._timer.cancel()
        # With no delay, uvloop returns a handle that has no `when`.
        self._timer = loop.call_later(max(seconds, 0.001), self._come_due)

    def _come_due(self) -> None:
        self._timer, self._is_due = None, True
        self.alarm.set()

    async def publish(self, desired: Object) -> None:
        follower = self._follower
        publishable = Declaration(follower.name, follower.module, reads=follower.publishes.values())
        kind, key = Reading(publishable, Snapshot(self._feed.log))._locate(desired)
        if kind.id not in follower.publishes:
            raise follower.missing("publishes", kind.id)
        progress = Progress([])
        await self._writer.write(
            follower.name, Step(Phase.OBJECTS, "apply", kind, key, manifest(desired, kind, split_key(key)[0])), progress
        )
        if progress.failure or progress.conflict:
            raise RequestError(progress.failure or progress.conflict)

    async def secret(self, name: str, namespace: str) -> dict[str, bytes] | None:
        if not self._follower.secrets:
            raise ConfigurationError(f"follower {self._follower.name} reads Secret values; declare secrets=True")
        try:
            values = await self._writer.secret(namespace, name)
        except ApiError as error:
            raise RequestError(str(error), transient=error.transient) from None
        for value in (values or {}).values():
            self.redact.add(value)
        return values

    def close(self) -> None:
        self._stop_listening()
        for derived in self._derived:
            derived.close()


class FollowerHost:
    """Keeps one follower running."""

    def __init__(self, follower: Follower, feed: Feed[View], writer: Writer, offline: Callable[[], str]) -> None:
        self._follower = follower
        self._new_run = partial(FollowerRun, follower, feed, writer, offline)
        self._run = self._new_run()
        self._problem = ""
        self._started = 0.0

    @property
    def problem(self) -> str:
        return self._problem if time.monotonic() - self._started < _STEADY_SECONDS else ""

    def wake(self) -> None:
        self._run.alarm.set()

    async def run(self) -> None:
        name, failures = self._follower.name, 0
        while True:
            self._started = time.monotonic()
            try:
                await self._follower.follow(self._run)
                cause, trace = "it returned", ""
            except (Exception, NotSynced, SystemExit) as error:
                plain = isinstance(error, TidegateError | NotSynced)
                cause = self._run.redact(str(error) if plain else repr(error))
                trace = "" if plain else self._run.redact("".join(traceback.format_exception(error)))
            finally:
                self._run.close()
            failures = failures + 1 if time.monotonic() - self._started < _STEADY_SECONDS else 1
            self._problem, self._started = f"follower {name} stopped: {cause}", time.monotonic()
            log.warning("a follower stopped; starting it again", follower=name, cause=cause, exception=trace)
            await asyncio.sleep(backoff(failures))
            self._run = self._new_run()
