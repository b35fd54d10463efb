"""Runs a reconciler on one snapshot and plans its writes. It writes nothing, so a replay runs the very same code."""

import traceback
from contextlib import nullcontext
from dataclasses import dataclass, field

from tidegate.errors import TidegateError
from tidegate.runtime.plan import notice_step, plan, status_step
from tidegate.runtime.steps import Phase, Step, head_of
from tidegate.schemas import names
from tidegate.schemas.decisions import BY_KIND, BY_OBJECT, BY_OLDEST, BY_STATE, Outcome, Read, Scope, Write, WriteResult
from tidegate.schemas.registry import WorkerState
from tidegate.schemas.wire import digest, encode
from tidegate.sdk.context import Acting, Context, Outside
from tidegate.sdk.intent import Intent, Notice
from tidegate.sdk.reading import NotSynced, Unreadable, decode
from tidegate.sdk.worker import Worker
from tidegate.view.snapshot import Snapshot
from tidegate.view.store import Entry, index_of

# Past this many reads, each kind counts as read whole, so that the decision stays one message.
_MOST_READS = 1000
_LONGEST_MESSAGE = 2048
_LARGEST_RECORDED_BODY = 8192

# For each scope that a deletion rests on, the keys that the view had in it.
Absences = dict[Scope, frozenset[str]]


@dataclass(slots=True)
class Evaluation:
    ctx: Context
    own: Entry | None
    outcome: Outcome = "done"
    reason: str = ""
    message: str = ""
    trace: str = ""
    steps: list[Step] = field(default_factory=list)
    absences: Absences = field(default_factory=dict)

    @property
    def reads(self) -> tuple[Read, ...]:
        return tuple(self.ctx._reads.values())

    def fail(self, reason: str, message: str, outcome: Outcome = "failed") -> None:
        self.outcome, self.reason, self.message = outcome, reason, self.ctx._redact(message)[:_LONGEST_MESSAGE]
        self.message = self.message.encode(errors="replace").decode()

    def failure_steps(self, own: bytes, is_new: bool) -> list[Step]:
        """Shows a failure on the object: in a condition where its status has room for one, and as an Event."""
        worker, head = self.ctx._worker, head_of(own)
        steps: list[Step] = []
        if worker.has_conditions and not worker.read_only:
            type = names.failure_condition(worker.name)
            condition = {"type": type, "status": "False", "reason": self.reason, "message": self.message}
            steps += status_step(self.ctx, head, Intent(conditions={type: condition}))
        if is_new:
            steps.append(notice_step(self.ctx, head, Notice("Warning", self.reason, self.message)))
        return steps


def begin(worker: Worker, snapshot: Snapshot, key: str, time: float, outside: Outside) -> Evaluation:
    return Evaluation(Context(worker, snapshot, key, time, outside), snapshot.entry(worker.kind.id, key))


async def evaluate(result: Evaluation) -> Evaluation:
    """It suspends only if the reconciler does."""
    ctx, worker = result.ctx, result.ctx._worker
    with ctx._snapshot.held() if worker.is_async else nullcontext():
        try:
            await _reconcile(result)
        except NotSynced:
            pass
        except (Exception, SystemExit) as error:
            result.fail(names.UNREADABLE if isinstance(error, Unreadable) else names.RECONCILE_ERROR, _describe(error))
            if not isinstance(error, TidegateError):
                result.trace = ctx._redact("".join(traceback.format_exception(error)))
        if ctx._parked:
            result.fail(names.KIND_NOT_SYNCED, ctx._parked, "parked")
            result.steps = []
        if len(ctx._reads) > _MOST_READS:
            _widen(ctx)
    return result


def recorded(step: Step, result: WriteResult, secret: bool, version: str = "", shows_failure: bool = False) -> Write:
    """A reconcile that has handled Secret values may have put them in any write, so none of its bodies is kept."""
    body, fingerprint = None if secret else step.body, ""
    if body and len(encode(body)) > _LARGEST_RECORDED_BODY:
        body, fingerprint = None, digest(body)
    return Write(step.verb, step.kind.id, step.key, result, body, fingerprint, version, shows_failure)


def _describe(error: BaseException) -> str:
    return str(error) if isinstance(error, TidegateError) else f"{type(error).__name__}: {error}"


async def _reconcile(result: Evaluation) -> None:
    ctx, worker, own = result.ctx, result.ctx._worker, result.own
    if own is not None or ctx._snapshot.state(worker.kind.id).state != "missing":
        ctx._usable(worker.kind)
    if own is not None and (pending := worker.reconcile(decode(worker.source, own), ctx)) is not None:
        if not worker.is_async:
            raise TypeError("a reconciler returns nothing, and one that awaits must be declared `async def`")
        await pending
    grounds = list(ctx._reads) if own else [(worker.kind.id, BY_OBJECT, ctx._own[1])]
    steps = plan(ctx, own)
    # What cannot be written or recorded must fail here, where it fails this key alone.
    encode([[step.body for step in steps], ctx._calls])
    if own is None:
        result.outcome = "gone"
        # An owner whose kind is not served may still be stored.
        if steps and not ctx._usable(worker.kind):
            ctx._park(f"{worker.kind.id} is missing, so its children are kept")
    for condition in ctx._intent.all_conditions():
        if condition["status"] != "True" and condition["type"] in names.PARKING_CONDITIONS:
            result.fail(condition.get("reason", ""), condition.get("message", ""), "parked")
            break
    if any(step.destructive for step in steps):
        if ctx._unreadable:
            steps = [step for step in steps if step.phase <= Phase.OBJECTS]
            result.fail(names.UNREADABLE, f"nothing is deleted while {ctx._unreadable}")
        else:
            result.absences = absences(ctx, grounds)
    result.steps = steps


def absences(ctx: Acting, grounds: list[Scope]) -> Absences:
    found = {}
    for kind, by, value in grounds:
        if by == BY_STATE or kind == WorkerState.KIND.id:
            continue
        keys = frozenset(entry.key for entry in ctx._snapshot.members((kind, by, value)))
        if keys and (by == BY_OBJECT or by.startswith(BY_OLDEST)):
            continue
        found[kind, index_of(by) if by.startswith(BY_OLDEST) else by, value] = keys
    return found


def _widen(ctx: Context) -> None:
    narrow = [read for read in ctx._reads.values() if read.by != BY_STATE]
    for read in narrow:
        del ctx._reads[read.scope]
    for kind, status in sorted({(read.kind, read.status) for read in narrow}):
        ctx._read(ctx._worker.kinds[kind], BY_KIND, "", status)
