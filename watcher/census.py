"""Publishes each worker's state to the log, as if it were a kind of object, so that reconcilers can read it."""

import asyncio

from tidegate.broker.role import Session
from tidegate.kube.objects import clean
from tidegate.schemas.registry import Registration, WorkerHealth, WorkerState
from tidegate.schemas.wire import digest, encode
from tidegate.view.log import Log
from tidegate.watcher.appender import Appender

_SURVEY_SECONDS = 0.25


def health(registration: Registration, alive: bool, log: Log) -> WorkerHealth:
    if not alive:
        return WorkerHealth("Stopped", "it has no live pod")
    states = [log.state(kind.id) for kind in registration.kinds if kind != WorkerState.KIND]
    published = (log.states.get(state.kind) for state in states)
    if broken := [state for state in published if state and state.state in ("forbidden", "unavailable")]:
        return WorkerHealth("Error", "; ".join(f"{state.kind} is {state.state}" for state in broken))
    if awaited := [state.kind for state in states if state.state != "synced"]:
        return WorkerHealth("Waiting", f"waiting for {', '.join(awaited)}")
    return WorkerHealth("Running")


class Census:
    not_found = False

    def __init__(self, session: Session, appender: Appender) -> None:
        self._session = session
        self._appender = appender

    async def run(self) -> None:
        kind, ledger, session = WorkerState.KIND, self._appender.ledger, self._session
        surveyed = None
        while True:
            await asyncio.sleep(_SURVEY_SECONDS if surveyed else 0)
            live = {offer.worker for member in session.members() for offer in member.offers}
            facts = (live, session.registrations(), dict(ledger.states), session.knows_everyone)
            if facts == surveyed:
                continue
            surveyed = facts
            current = {
                each.name: health(each, each.name in live, ledger) for each in session.registrations() if each.kind
            }
            for name, spec in current.items():
                if spec.state != "Stopped" or session.knows_everyone:
                    body = encode({"metadata": {"name": name, "resourceVersion": digest(spec)}, "spec": spec})
                    await self._appender.put(kind.id, clean(kind, body), watched=False)
            for name in set(ledger.objects.get(kind.id, ())) - set(current):
                await self._appender.remove(kind.id, name)
            await self._appender.set_state(kind.id, "synced", held=kind)
