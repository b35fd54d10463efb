"""One item in, one decision out."""

import asyncio
import random
import sys
import time
from collections.abc import Callable

import msgspec

from tidegate.kube.objects import clean
from tidegate.logs import log
from tidegate.runtime.evaluation import Evaluation, begin, evaluate, recorded
from tidegate.runtime.pacing import Pacer
from tidegate.runtime.writer import Progress, Writer
from tidegate.schemas import names
from tidegate.schemas.decisions import Call, Decision
from tidegate.schemas.kinds import object_key
from tidegate.schemas.wire import digest
from tidegate.schemas.work import Item
from tidegate.sdk.worker import Worker
from tidegate.view.snapshot import Snapshot
from tidegate.view.view import View

_FIRST_BACKOFF = 0.25
_LONGEST_BACKOFF = 60.0
_BLOCKING_SECONDS = 1.0


def backoff(attempt: int) -> float:
    """Doubles with each failure. The jitter keeps keys that failed together from retrying together."""
    return round(min(_FIRST_BACKOFF * 2.0 ** min(attempt - 1, 32), _LONGEST_BACKOFF) * random.uniform(0.7, 1), 3)


class Reconciler:
    def __init__(self, worker: Worker, version: str, writer: Writer, pacer: Pacer, clock: Callable[[], float]) -> None:
        self._worker = worker
        self._version = version
        self._writer = writer
        self._pacer = pacer
        self._clock = clock

    async def decide(self, item: Item, view: View, abandoned: int = 0) -> Decision:
        """With `abandoned`, the number of pods that died holding this item, it fails without being run again."""
        worker, key = self._worker, object_key(item.namespace, item.name)
        await self._pacer.turn()
        result = begin(worker, Snapshot(view), key, round(self._clock(), 3), self._writer)
        progress = Progress([result.own.resource_version if result.own else ""])
        if abandoned:
            result.fail(names.WORKER_DIED, f"{abandoned} pods died or froze while they held this key")
        else:
            try:
                async with asyncio.timeout(worker.timeout):
                    await self._run(result, progress)
            except TimeoutError:
                result.fail(names.TIMED_OUT, f"the reconcile took longer than its timeout of {worker.timeout:g} s")

        if progress.results:
            await self._pacer.after_writes()
        last, planned = result, len(progress.results)
        if result.outcome == "failed":
            await self._show_failure(result, progress, item)
        elif len(progress.versions) > 1:
            last = await self._settled(result, progress, view) or result
            if last is result:
                del progress.versions[1:]

        ctx, failing = result.ctx, result.outcome in ("failed", "conflict")
        return Decision(
            item=item.id,
            worker=worker.name,
            version=self._version,
            namespace=item.namespace,
            name=item.name,
            cause=item.cause,
            attempt=item.attempt,
            position=ctx._snapshot.position,
            time=ctx._time,
            seen=tuple(progress.versions),
            outcome=result.outcome,
            reason=result.reason,
            message=result.message,
            reads=result.reads,
            writes=tuple(
                recorded(step, outcome, bool(ctx._redact), progress.led_to.get(id(step), ""), number >= planned)
                for number, (step, outcome) in enumerate(progress.results)
            ),
            calls=tuple(Call(call.name) for call in ctx._calls) if ctx._redact else tuple(ctx._calls),
            settings=ctx._settings,
            due=backoff(item.attempt) if failing else ctx._intent.requeue,
            digest=digest(self._version, progress.versions[-1], last.reads, result.outcome, result.reason),
        )

    async def _run(self, result: Evaluation, progress: Progress) -> None:
        worker, started = self._worker, time.monotonic()
        await evaluate(result)
        if not worker.is_async:
            self._pacer.ran()
        if not worker.is_async and time.monotonic() - started > _BLOCKING_SECONDS:
            log.warning("a reconciler blocked its pod; make it `async def`", worker=worker.name, key=result.ctx._own[1])
        await self._writer.carry_out(worker.name, result.steps, result.absences, worker.kinds, progress)
        if progress.failure:
            result.fail(names.WRITE_FAILED, progress.failure)
        elif progress.conflict and result.outcome != "failed":
            result.fail(names.WRITE_CONFLICT, progress.conflict, "conflict")

    async def _show_failure(self, result: Evaluation, progress: Progress, item: Item) -> None:
        """Our own writes are left in `seen`: the retry comes after its backoff, not at once because of them."""
        worker = self._worker
        attempt, is_new = item.attempt, item.failure != result.reason
        details = {"exception": result.trace} if result.trace and is_new else {}
        log.warning(
            "reconcile failed",
            worker=worker.name,
            key=result.ctx._own[1],
            attempt=attempt,
            cause=result.message,
            **details,
        )
        if result.own and result.ctx._snapshot.state(worker.kind.id).state == "synced":
            for step in result.failure_steps(progress.reply or result.own.body, is_new):
                progress.results.append((step, await self._writer.write(worker.name, step, progress)))

    async def _settled(self, first: Evaluation, progress: Progress, view: View) -> Evaluation | None:
        """Runs the reconciler on the API server's reply. If that changes nothing, our own write need not wake us."""
        worker = self._worker
        only_own = all(step.on_own_object or step.verb == "event" for step in first.steps)
        if worker.is_async or first.own is None or first.outcome == "conflict" or not only_own:
            return None
        await self._pacer.turn()
        reply = clean(worker.kind, progress.reply)
        status_only = all(step.verb != "patch" for step in first.steps)
        entry = msgspec.structs.replace(
            first.own,
            body=reply.body,
            resource_version=reply.identity.resource_version,
            shaped=first.own.shaped if status_only else 0,
            # It is not in the log yet, so no reader has seen it.
            sequence=sys.maxsize,
            decoded=None,
        )
        snapshot = Snapshot(view)
        snapshot.substitute(worker.kind.id, entry, first.own)
        again = await evaluate(begin(worker, snapshot, entry.key, first.ctx._time, self._writer))
        self._pacer.ran()
        same = (again.outcome, again.reason, again.ctx._intent.requeue) == (
            first.outcome,
            first.reason,
            first.ctx._intent.requeue,
        )
        return again if same and not again.steps and again.ctx._reads.items() <= first.ctx._reads.items() else None
