"""Removes all that NATS holds of a worker."""

from contextlib import suppress

from tidegate.broker.connection import Refused
from tidegate.broker.role import Session
from tidegate.errors import TidegateError


async def retire(session: Session, worker: str) -> None:
    broker, subjects = session.broker, session.broker.subjects
    registration = next((each for each in session.registrations() if each.name == worker), None)
    if registration is None:
        raise TidegateError(f"no worker named {worker} is registered")
    for member in session.members():
        if any(offer.worker == worker for offer in member.offers):
            raise TidegateError(f"worker {worker} still runs in {member.instance}; stop it first")
    await session.registry.delete(worker)
    # A follower has no queue and no decisions.
    if not registration.kind:
        return
    # The router may not have made its consumer yet.
    with suppress(Refused):
        await broker.api(f"CONSUMER.DELETE.{subjects.work_stream}.{worker}")
    for stream, prefix in ((subjects.work_stream, subjects.work), (subjects.decisions_stream, subjects.decisions)):
        await broker.api(f"STREAM.PURGE.{stream}", {"filter": f"{prefix}{worker}.>"})
