"""Gathers an installation's state, and says what is wrong with it."""

from collections.abc import Awaitable, Iterator
from contextlib import suppress

import msgspec

from tidegate.broker.bucket import Bucket
from tidegate.broker.connection import NO_STREAM, Broker, Interrupted, Refused
from tidegate.broker.feed import decode_event, decode_state
from tidegate.broker.role import decode_member, decode_registration
from tidegate.schemas.events import KindState
from tidegate.schemas.registry import MEMBER_KEYS, Member, Registration
from tidegate.schemas.resources.installation import NAME, GatewayAPI, GatewayAPIStatus
from tidegate.schemas.status import Report, RouterStatus, WorkerStatus
from tidegate.schemas.wire import Decoder


async def _or_nothing(reading: Awaitable[list[bytes]]) -> list[bytes]:
    try:
        return await reading
    except Refused as error:
        if error.code != NO_STREAM:
            raise
        return []


async def gather(broker: Broker) -> Report:
    subjects = broker.subjects
    beats = await _or_nothing(Bucket(broker, subjects.leases_bucket).read_all(MEMBER_KEYS))
    roles = sorted(map(decode_member, beats), key=lambda member: (member.role, not member.active, member.instance))
    registered = map(decode_registration, await _or_nothing(Bucket(broker, subjects.registry_bucket).read_all()))
    registrations = sorted(registered, key=lambda registration: registration.name)

    states = await _or_nothing(broker.last_of_each(subjects.events_stream, f"{subjects.kind_states}>"))
    kinds = {state.kind: state for state in map(decode_state, states) if state.state != "unwatched"}
    for registration in registrations:
        for kind in registration.kinds:
            kinds.setdefault(kind.id, KindState(kind=kind.id, state="unwatched", message="not listed yet"))

    try:
        answer = await broker.answer(await broker.send(subjects.router_status, b""))
        workers = sorted(Decoder(RouterStatus)(answer).workers, key=lambda worker: worker.name)
    except Interrupted:
        workers = None
    listed = [state for _, state in sorted(kinds.items())]
    required = {kind.id for each in registrations for kind in each.kinds if kind.id not in each.optional}
    awaited = [state for state in listed if state.state == "missing" and state.kind not in required]
    problems = list(_problems(roles, [state for state in listed if state not in awaited], registrations, workers))
    waiting = []
    for state in awaited:
        names = ", ".join(each.name for each in registrations if state.kind in each.optional)
        waiting.append(f"waiting for the CRD of {state.kind}: {names}")
    return Report(
        healthy=not problems,
        problems=problems,
        waiting=waiting,
        roles=roles,
        kinds=listed,
        workers=workers or [],
        installation=await _installation(broker),
    )


async def _installation(broker: Broker) -> GatewayAPIStatus | None:
    subjects = broker.subjects
    for data in await _or_nothing(
        broker.last_of_each(subjects.events_stream, subjects.event(GatewayAPI.KIND.id, "", NAME))
    ):
        with suppress(msgspec.DecodeError):
            return msgspec.json.decode(decode_event(data).object, type=GatewayAPI).status
    return None


def _problems(
    roles: list[Member], kinds: list[KindState], registrations: list[Registration], workers: list[WorkerStatus] | None
) -> Iterator[str]:
    for member in roles:
        if member.problem and not member.active:
            yield f"{member.role} {member.instance}: {member.problem}"
        elif member.problem:
            yield f"{member.role} {member.instance} is recovering from: {member.problem}"
    if not any(member.role == "watcher" and member.active for member in roles):
        yield "no watcher is active; start `tidegate watcher`"
    if workers is None:
        yield "no router is active; start `tidegate router`"
    if not registrations:
        yield "no worker is registered; start `tidegate worker`"
    for state in kinds:
        if state.state != "synced":
            yield f"{state.kind} is {state.state}: {state.message}"
    pods = {worker.name: worker.pods for worker in workers or ()}
    for registration in registrations:
        if registration.kind and workers is not None and not pods.get(registration.name):
            yield f"worker {registration.name} has no live pod; start one, or run `tidegate retire {registration.name}`"
