"""Runs a reconciler with no way out: recorded answers, virtual time, and no sockets, threads or processes."""

import asyncio
from collections import deque
from collections.abc import Awaitable, Callable, Iterable, Mapping
from contextlib import closing, suppress
from typing import Any, NoReturn

from tidegate.runtime.evaluation import Evaluation, evaluate
from tidegate.schemas.decisions import Call
from tidegate.schemas.kinds import Kind


class Escape(Exception):
    """The reconciler needs something that was not recorded."""


class Recording:
    """The `Outside` of a replay."""

    def __init__(self, calls: Iterable[Call] = (), settings: Mapping[str, str] | None = None) -> None:
        self._calls = deque(calls)
        self._settings = settings or {}
        # Noted as well as raised, since the reconciler may catch it.
        self.escape = ""

    def refuse(self, why: str) -> NoReturn:
        self.escape = self.escape or why
        raise Escape(why)

    def setting(self, name: str, current: str) -> str:
        return self._settings.get(name, current)

    async def secret(self, namespace: str, name: str) -> dict[str, bytes] | None:
        self.refuse("it reads Secret values, which are never recorded")

    async def version(self, kind: Kind, key: str) -> str:
        self.refuse("it asks the API server something that was not recorded")

    async def call(self, name: str, start: Callable[[], Awaitable[Any]]) -> Any:
        call = self._calls.popleft() if self._calls else None
        if call is None or call.name != name or not call.recorded:
            self.refuse(f"the result of its call to {name} was not recorded")
        return call.result


class _SealedLoop(asyncio.BaseEventLoop):
    def __init__(self, recording: Recording) -> None:
        super().__init__()
        self._recording = recording
        self._now = 0.0
        self._selector = self

    def time(self) -> float:
        return self._now

    def select(self, timeout: float | None) -> list[Any]:
        if timeout is None or self._now > 86400:
            self._leave()
        self._now += timeout
        return []

    def _process_events(self, events: object) -> None:
        pass

    def _write_to_self(self) -> None:
        pass

    def _leave(self, *args: Any, **kwargs: Any) -> NoReturn:
        self._recording.refuse("it reaches outside without ctx.call")

    run_in_executor = create_connection = create_datagram_endpoint = getaddrinfo = _leave  # type: ignore[assignment]
    create_unix_connection = sock_connect = subprocess_exec = subprocess_shell = _leave


def run_sealed(evaluation: Evaluation, recording: Recording) -> Evaluation:
    running = evaluate(evaluation)
    if not evaluation.ctx._worker.is_async:
        with suppress(StopIteration):
            running.send(None)
        return evaluation
    with closing(_SealedLoop(recording)) as loop, suppress(Escape):
        loop.run_until_complete(running)
    return evaluation
