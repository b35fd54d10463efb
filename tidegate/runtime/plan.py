"""Turns an intent into the writes that it calls for, in a safe order. What it compares counts as read."""

import time
from collections.abc import Iterator
from enum import IntEnum
from typing import Any, NamedTuple

import msgspec

from tidegate.errors import ConfigurationError, TidegateError
from tidegate.schemas import names
from tidegate.schemas.decisions import BY_INDEX, BY_OBJECT, Verb
from tidegate.schemas.kinds import Kind, Metadata, split_key
from tidegate.schemas.kubernetes import EVENT, Secret
from tidegate.schemas.wire import digest
from tidegate.sdk.context import Acting, Context
from tidegate.sdk.declaration import Plain
from tidegate.sdk.differences import exact_patch, is_subset, merge_patch, status_patch
from tidegate.sdk.intent import Intent, Notice, Wanted
from tidegate.view.store import Entry

_LONGEST_NOTICE = 1024


class Phase(IntEnum):
    """A phase runs only if all before it went through."""

    OWN_METADATA = 0
    EARLY_STATUS = 1
    CLAIMS = 2
    OBJECTS = 3
    REMOVALS = 4
    STATUS = 5
    RELEASE = 6
    NOTICES = 7


class Step(NamedTuple):
    phase: Phase
    verb: Verb
    kind: Kind
    key: str
    body: Plain
    # Whose fields these are, if not the worker's as a whole.
    author: str = ""

    @property
    def on_own_object(self) -> bool:
        return self.phase in (Phase.OWN_METADATA, Phase.EARLY_STATUS, Phase.STATUS, Phase.RELEASE)

    @property
    def destructive(self) -> bool:
        return self.phase in (Phase.REMOVALS, Phase.RELEASE)


class NameTaken(TidegateError):
    pass


class Head(msgspec.Struct, gc=False):
    """What the runtime needs of any object, even one that does not fit its worker's type."""

    metadata: Metadata
    status: Any = None


head_of = msgspec.json.Decoder(Head).decode


def plan(ctx: Context, own: Entry | None) -> list[Step]:
    """With no object, all that is left to do is to delete its children."""
    head = head_of(own.body) if own else None
    steps = [*plan_objects(ctx, ctx._worker.kind, head), *_prunings(ctx, head)]
    if head:
        own_steps = list(_own_steps(ctx, head))
        if own_steps and ctx._worker.read_only:
            raise ConfigurationError(f"worker {ctx._worker.name} changes its object; drop read_only=True")
        if not ctx._worker.read_only and any(_readopts(ctx, step, head) for step in steps):
            own_steps = _guarded(ctx, own_steps)
        steps += own_steps
        if steps:
            steps += [notice_step(ctx, head, notice) for notice in ctx._intent.notices]
    return sorted(steps, key=lambda step: step.phase)


def _readopts(ctx: Context, step: Step, owner: Head) -> bool:
    if step.verb != "apply" or "ownerReferences" not in step.body["metadata"]:
        return False
    entry = ctx._snapshot.entry(step.kind.id, step.key)
    return bool(entry and all(ref.uid != owner.metadata.uid for ref in head_of(entry.body).metadata.owner_references))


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
        "involvedObject": _reference(worker.kind, head) | {"namespace": head.metadata.namespace},
        "type": notice.type,
        "reason": notice.reason,
        "message": notice.message[:_LONGEST_NOTICE],
        "source": {"component": names.field_manager(worker.name)},
        "firstTimestamp": now,
        "lastTimestamp": now,
        "count": 1,
    }
    return Step(Phase.NOTICES, "event", EVENT, f"{namespace}/", body)


def _reference(kind: Kind, head: Head) -> Plain:
    return {"apiVersion": kind.api_version, "kind": kind.name, "name": head.metadata.name, "uid": head.metadata.uid}


def _entry(ctx: Acting, kind: Kind, key: str) -> Entry | None:
    return next(iter(ctx._read(kind, BY_OBJECT, key, True)), None)


def plan_objects(ctx: Acting, owner_kind: Kind | None, owner: Head | None) -> Iterator[Step]:
    """The steps for objects other than the reconciled one, apart from pruning."""
    for wanted in ctx._intent.wanted.values():
        if owner_kind and owner and wanted.how != "fields" and wanted.kind.id in ctx._declaration.owns:
            if owner.metadata.deletion_timestamp and _COLLECTING.intersection(owner.metadata.finalizers):
                continue
            yield from _ensure(ctx, _as_child(ctx, wanted, owner_kind, owner), owned=True)
        else:
            yield from _ensure(ctx, wanted, owned=False)

    for (kind, key), wishes in ctx._intent.finalizers.items():
        if entry := _entry(ctx, kind, key):
            metadata = head_of(entry.body).metadata
            kept = [name for name in metadata.finalizers if wishes.get(name, True)]
            added = [name for name, present in wishes.items() if present and name not in kept]
            desired = kept if metadata.deletion_timestamp else kept + added
            if desired != list(metadata.finalizers):
                phase = Phase.REMOVALS if len(kept) < len(metadata.finalizers) else Phase.OBJECTS
                patch = {"resourceVersion": entry.resource_version, "finalizers": desired}
                yield Step(phase, "patch", kind, key, {"metadata": patch})

    for kind, key in ctx._intent.deletions:
        if entry := _entry(ctx, kind, key):
            yield from _deletion(kind, entry, head_of(entry.body).metadata)


# With either of these on an owner, Kubernetes is orphaning or deleting its children, and we must not fight it.
_COLLECTING = frozenset({"orphan", "foregroundDeletion"})


def _may_refer(owner_key: str, child_key: str) -> bool:
    """An ownerReference cannot cross namespaces."""
    return split_key(owner_key)[0] in ("", split_key(child_key)[0])


def _as_child(ctx: Acting, wanted: Wanted, owner_kind: Kind, owner: Head) -> Wanted:
    mark, metadata = names.owner_key(ctx._declaration.name), dict(wanted.body["metadata"])
    metadata["labels"] = metadata.get("labels", {}) | {mark: owner.metadata.uid}
    metadata["annotations"] = metadata.get("annotations", {}) | {mark: ctx._own[1]}
    if _may_refer(ctx._own[1], wanted.key):
        metadata["ownerReferences"] = [_reference(owner_kind, owner)]
    return wanted._replace(body=wanted.body | {"metadata": metadata})


def _ensure(ctx: Acting, wanted: Wanted, owned: bool) -> Iterator[Step]:
    how, kind, key, body, exact = wanted
    entry, worker = _entry(ctx, kind, key), ctx._declaration.name
    if how == "claim":
        if entry is None:
            yield Step(Phase.CLAIMS, "create", kind, key, body)
        return

    # Several keys may each keep fields of their own on one object.
    author = worker if owned else f"{worker}.{digest(ctx._own[1])[:8]}"
    # Even a digest of a Secret's values would let them be guessed.
    is_secret = kind.id == Secret.KIND.id
    applied = digest(body["metadata"] if is_secret else body)
    metadata = dict(body["metadata"])
    metadata["annotations"] = metadata.get("annotations", {}) | {names.applied_key(author): applied}
    body = body | {"metadata": metadata}
    if entry is None:
        # No stored object has this version, so a child is created but never taken over from someone unseen.
        if owned:
            metadata["resourceVersion"] = "1"
        yield Step(Phase.OBJECTS, "apply", kind, key, body, author)
        return

    actual = msgspec.json.decode(entry.body)
    if owned and not _belongs(actual["metadata"], metadata, names.owner_key(worker)):
        raise NameTaken(f"{kind.name} {key} exists and is not this object's child; delete it or use another name")
    if actual["metadata"].get("deletionTimestamp"):
        return
    if patch := exact_patch(exact, body, actual):
        patch.setdefault("metadata", {})["resourceVersion"] = entry.resource_version
        yield Step(Phase.OBJECTS, "patch", kind, key, patch, author)
    elif is_secret or not is_subset(body, actual):
        metadata |= {"resourceVersion": entry.resource_version, "uid": actual["metadata"]["uid"]}
        yield Step(Phase.OBJECTS, "apply", kind, key, body, author)


def _belongs(actual: Plain, desired: Plain, mark: str) -> bool:
    """One mark is enough, so that a child from which the other was removed is repaired."""
    return any(actual.get(field, {}).get(mark) == desired[field][mark] for field in ("labels", "annotations"))


def _prunings(ctx: Context, owner: Head | None) -> Iterator[Step]:
    worker, owner_key = ctx._worker, ctx._own[1]
    mark, by_owner = names.owner_key(worker.name), BY_INDEX + names.owner_index(worker.name)
    for kind in worker.owns.values():
        # A kind with no CRD has no objects to prune.
        if ctx._snapshot.state(kind.id).state == "missing":
            ctx.state(kind)
            continue
        for entry in sorted(ctx._read(kind, by_owner, owner_key, True), key=lambda entry: entry.key):
            if (kind.id, entry.key) in ctx._intent.wanted:
                continue
            metadata = head_of(entry.body).metadata
            # Controllers copy annotations to objects of their own; those lack the label.
            uid = metadata.labels.get(mark)
            released = _may_refer(owner_key, entry.key) and all(ref.uid != uid for ref in metadata.owner_references)
            orphaning = owner is not None and "orphan" in owner.metadata.finalizers
            # What `kubectl delete --cascade=orphan` let go stays.
            is_orphan = orphaning or (released and (owner is None or owner.metadata.uid != uid))
            if uid and not is_orphan:
                yield from _deletion(kind, entry, metadata)


def _deletion(kind: Kind, entry: Entry, metadata: Metadata) -> Iterator[Step]:
    if not metadata.deletion_timestamp:
        preconditions = {"uid": metadata.uid, "resourceVersion": entry.resource_version}
        body = {"preconditions": preconditions, "propagationPolicy": "Background"}
        yield Step(Phase.REMOVALS, "delete", kind, entry.key, body)
