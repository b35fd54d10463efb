"""Turns an intent into the writes that it calls for, in a safe order. What it compares counts as read."""

import time
from collections.abc import Iterator

from tidegate.errors import ConfigurationError
from tidegate.runtime.others import plan_objects, prunings, readopts
from tidegate.runtime.steps import Head, Phase, Step, head_of, reference
from tidegate.schemas import names
from tidegate.schemas.kubernetes import EVENT
from tidegate.sdk.context import Context
from tidegate.sdk.declaration import Plain
from tidegate.sdk.differences import merge_patch, status_patch
from tidegate.sdk.intent import Intent, Notice
from tidegate.view.store import Entry

_LONGEST_NOTICE = 1024


def plan(ctx: Context, own: Entry | None) -> list[Step]:
    """With no object, all that is left to do is to delete its children."""
    head = head_of(own.body) if own else None
    steps = [*plan_objects(ctx, ctx._worker.kind, head), *prunings(ctx, head)]
    if head:
        own_steps = list(_own_steps(ctx, head))
        if own_steps and ctx._worker.read_only:
            raise ConfigurationError(f"worker {ctx._worker.name} changes its object; drop read_only=True")
        if not ctx._worker.read_only and any(readopts(ctx, step, head) for step in steps):
            own_steps = _guarded(ctx, own_steps)
        steps += own_steps
        if steps:
            steps += [notice_step(ctx, head, notice) for notice in ctx._intent.notices]
    return sorted(steps, key=lambda step: step.phase)


def _guarded(ctx: Context, own_steps: list[Step]) -> list[Step]:
    """A child may be seen orphaned before its owner is seen deleted. An empty patch fails if the owner has changed."""
    if any(step.phase == Phase.OWN_METADATA for step in own_steps):
        return own_steps
    return [Step(Phase.OWN_METADATA, "patch", ctx._worker.kind, ctx._own[1], {"metadata": {}}), *own_steps]


def timestamp(seconds: float) -> str:
    return time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime(seconds))


def _own_steps(ctx: Context, head: Head) -> Iterator[Step]:
    worker, intent, metadata, key = ctx._worker, ctx._intent, head.metadata, ctx._own[1]
    patch: Plain = {}
    for field, desired in intent.metadata.items():
        if changes := merge_patch(desired, getattr(metadata, field)):
            patch[field] = changes
    held = worker.finalizer in metadata.finalizers
    if intent.hold and not held and not metadata.deletion_timestamp:
        patch["finalizers"] = [*metadata.finalizers, worker.finalizer]
    if patch:
        yield Step(Phase.OWN_METADATA, "patch", worker.kind, key, {"metadata": patch})

    if worker.has_observed_generation and (intent.conditions or intent.status or intent.entries):
        intent.status.setdefault("observedGeneration", metadata.generation)
    if worker.has_conditions and not worker.read_only:
        intent.conditions.setdefault(names.failure_condition(worker.name), None)
    yield from status_step(ctx, head, intent)

    if held and not intent.hold:
        others = [name for name in metadata.finalizers if name != worker.finalizer]
        yield Step(Phase.RELEASE, "patch", worker.kind, key, {"metadata": {"finalizers": others}})


def status_step(ctx: Context, head: Head, intent: Intent) -> Iterator[Step]:
    current = head.status if isinstance(head.status, dict) else {}
    if patch := status_patch(intent, current, head.metadata.generation, timestamp(ctx._time)):
        phase = Phase.EARLY_STATUS if intent.status_first else Phase.STATUS
        yield Step(phase, "status", ctx._worker.kind, ctx._own[1], {"status": patch})


def notice_step(ctx: Context, head: Head, notice: Notice) -> Step:
    worker, now = ctx._worker, timestamp(ctx._time)
    namespace = head.metadata.namespace or "default"
    body = {
        "metadata": {"generateName": f"{names.field_manager(worker.name)}-", "namespace": namespace},
        "involvedObject": reference(worker.kind, head) | {"namespace": head.metadata.namespace},
        "type": notice.type,
        "reason": notice.reason,
        "message": notice.message[:_LONGEST_NOTICE],
        "source": {"component": names.field_manager(worker.name)},
        "firstTimestamp": now,
        "lastTimestamp": now,
        "count": 1,
    }
    return Step(Phase.NOTICES, "event", EVENT, f"{namespace}/", body)
