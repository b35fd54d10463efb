"""Compares a decision with the router's view."""

from tidegate.router.keys import Key
from tidegate.schemas.decisions import BY_STATE, Decision
from tidegate.schemas.work import Cause
from tidegate.view.view import View, stamp


def superseded(view: View, key: Key, decision: Decision) -> tuple[str, ...]:
    """The versions of the key's object that the decision wrote over, if the view still shows one of them."""
    kind = key.queue.registration.kind
    own = (kind, key.name, "written")
    written = [write.version for write in decision.writes if (write.kind, write.key, write.result) == own]
    versions = (decision.seen[0], *written)[:-1] if written else decision.seen[:-1]
    entry = view.entry(kind, key.name)
    return versions if entry and entry.resource_version in versions else ()


def outdated(view: View, key: Key, decision: Decision) -> Cause | None:
    """Why the key must be reconciled again, if it must."""
    registration = key.queue.registration
    entry = view.entry(registration.kind, key.name)
    if (entry.resource_version if entry else "") not in decision.seen:
        return Cause("event", registration.kind, key.name, entry.sequence if entry else 0)
    if decision.version != registration.version:
        return Cause("upgrade")
    if not view.contains(decision.position):
        return Cause("lost-log")
    # Children last, since a change to anything else is more urgent.
    for read in (
        sorted(decision.reads, key=lambda read: read.kind in registration.owns) if key.idle_echoes else decision.reads
    ):
        if read.by == BY_STATE:
            if (since := view.state(read.kind).since) != read.newest:
                return Cause("event", read.kind, "", since)
            continue
        members = view.members(read.scope)
        own = key.name if read.kind == registration.kind else None
        if stamp(members, read.status, own) != (read.count, read.newest):
            newer = (entry for entry in members if entry.sequence > decision.position.sequence)
            if culprit := next(newer, None):
                return Cause("event", read.kind, culprit.key, culprit.sequence)
            return Cause("event", read.kind)
    return None
