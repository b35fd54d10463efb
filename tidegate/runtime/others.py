"""Plans the writes to objects other than the reconciled one: children, claims, fields and deletions."""

from collections.abc import Iterator

import msgspec

from tidegate.errors import TidegateError
from tidegate.runtime.steps import Head, Phase, Step, head_of, reference
from tidegate.schemas import names
from tidegate.schemas.decisions import BY_INDEX, BY_OBJECT
from tidegate.schemas.kinds import Kind, Metadata, split_key
from tidegate.schemas.kubernetes import Secret
from tidegate.schemas.wire import digest
from tidegate.sdk.context import Acting, Context
from tidegate.sdk.declaration import Plain
from tidegate.sdk.differences import exact_patch, is_subset
from tidegate.sdk.intent import Wanted
from tidegate.view.store import Entry


class NameTaken(TidegateError):
    pass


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
        metadata["ownerReferences"] = [reference(owner_kind, owner)]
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


def prunings(ctx: Context, owner: Head | None) -> Iterator[Step]:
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


def readopts(ctx: Context, step: Step, owner: Head) -> bool:
    if step.verb != "apply" or "ownerReferences" not in step.body["metadata"]:
        return False
    entry = ctx._snapshot.entry(step.kind.id, step.key)
    return bool(entry and all(ref.uid != owner.metadata.uid for ref in head_of(entry.body).metadata.owner_references))
