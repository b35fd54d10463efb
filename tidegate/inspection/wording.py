"""Causes, reads and writes in plain words."""

import re

from tidegate.inspection.fields import changes, telling
from tidegate.schemas import names
from tidegate.schemas.decisions import BY_KIND, BY_NAMESPACE, BY_OBJECT, BY_OLDEST, BY_STATE, Decision, Read, Write
from tidegate.schemas.indexes import Expression
from tidegate.schemas.kinds import object_key
from tidegate.schemas.work import Cause

_TRIGGERS = {
    "start": "the worker's start",
    "upgrade": "a new version of the worker",
    "retry": "the end of its backoff",
    "requeue": "its own request to be run again",
    "resync": "the periodic resync",
    "overdue": "an earlier item that was never decided",
    "overlap": "two pods having had it at once",
    "lost-log": "NATS having lost events",
    "manual": "`tidegate reconcile`",
}
_INDEX_SYNTAX = re.compile(r"^(spec|status|metadata)\.|\[\]|[|=].*")


def short(kind: str) -> str:
    return kind.partition(".")[0]


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def describe_outcome(outcome: str, reason: str, message: str) -> str:
    head = "settled" if outcome == "done" else outcome
    return head + (f" ({reason})" if reason else "") + (f": {message}" if message else "")


def describe_cause(cause: Cause) -> str:
    if cause.trigger != "event":
        return _TRIGGERS[cause.trigger]
    if cause.key:
        return f"a change to {short(cause.kind)} {cause.key}"
    if cause.sequence:
        return f"a change in whether {short(cause.kind)} is synced"
    return f"a change to some {short(cause.kind)} that it had read"


def describe_read(read: Read, decision: Decision, own_kind: str) -> str:
    kind = short(read.kind)
    if read.by == BY_STATE:
        return f"whether {kind} is synced"
    if read.by == BY_OBJECT:
        is_itself = (read.kind, read.value) == (own_kind, object_key(decision.namespace, decision.name))
        return f"{kind} {read.value}{' (itself)' if is_itself else '' if read.count else ' (absent)'}"
    # A count leaves out the reconciled object.
    if read.kind == own_kind:
        found = counted(read.count, "other") if read.count else "no other"
    else:
        found = str(read.count or "none")
    if read.by in (BY_KIND, BY_NAMESPACE):
        return f"{kind} in {read.value} ({found})" if read.value else f"every {kind} ({found})"
    index = read.by.partition(":")[2]
    if index == names.owner_index(decision.worker):
        return f"its {kind} children ({found})"
    return f"{'oldest ' if read.by.startswith(BY_OLDEST) else ''}{kind} {_selector(index, read.value)} ({found})"


def _selector(index: str, value: str) -> str:
    """Such as `in a with conditions.type=Ready status=True`."""
    fields = index.split(",")
    place, terms, last_parent = [], [], ""
    for field, part in zip(fields, Expression.parts(value, len(fields)), strict=False):
        if field == "metadata.namespace":
            place = [f"in {part}"]
            continue
        path = _INDEX_SYNTAX.sub("", field)
        parent, _, name = path.rpartition(".")
        terms.append(f"{name if parent == last_parent else path}={part}")
        last_parent = parent
    return " ".join([*place, "with", *terms] if terms else place)


def describe_write(write: Write) -> tuple[str, list[str]]:
    """What was written, and its fields."""
    result = "" if write.result == "written" else f" ({write.result})"
    if write.verb == "event":
        return f"Event {write.body['reason'] if write.body else 'on it'}{result}", []
    title = f"{'status of' if write.verb == 'status' else write.verb} {short(write.kind)} {write.key}{result}"
    if write.verb == "delete":
        return title, []
    if write.body is None:
        return title, ["(too large to record)" if write.digest else "(not recorded: it may hold Secret values)"]
    return title, [str(change) for change in telling(changes(None, write.body))]
