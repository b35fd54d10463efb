"""Runs a reconciler with no way out: recorded answers, virtual time, and no sockets, threads or processes."""

import asyncio
import sys
from collections import deque
from collections.abc import Awaitable, Callable, Iterable, Mapping
from contextlib import closing, suppress
from contextvars import ContextVar
from functools import cache
from typing import Any, NoReturn

from tidegate.errors import TidegateError
from tidegate.runtime.evaluation import Evaluation, evaluate
from tidegate.schemas.decisions import Call
from tidegate.schemas.kinds import Kind

_UNRECORDED = "it reaches outside without ctx.call"
# Python's audit events for the blocking ways out. The loop below refuses the others.
_WAYS_OUT = frozenset(
    {"socket.connect", "socket.getaddrinfo", "socket.sendto", "socket.sendmsg", "subprocess.Popen", "os.system"}
)
_sealed_by: ContextVar["Recording | None"] = ContextVar("sealed_by", default=None)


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
        self._recording.refuse(_UNRECORDED)

    run_in_executor = create_connection = create_datagram_endpoint = getaddrinfo = _leave  # type: ignore[assignment]
    create_unix_connection = sock_connect = subprocess_exec = subprocess_shell = _leave


@cache
def _guard_ways_out() -> None:
    """An audit hook cannot be removed, so there is one, which acts only inside a sealed reconcile."""

    def on_event(name: str, arguments: tuple[Any, ...]) -> None:
        if name in _WAYS_OUT and (recording := _sealed_by.get()):
            recording.refuse(_UNRECORDED)

    sys.addaudithook(on_event)


def _run_async(evaluation: Evaluation, recording: Recording) -> None:
    with closing(_SealedLoop(recording)) as loop:
        with suppress(Escape):
            loop.run_until_complete(evaluate(evaluation))
        left = asyncio.all_tasks(loop)
        for task in left:
            task.cancel()
        if left:
            with suppress(Escape):
                loop.run_until_complete(asyncio.wait(left))


def run_sealed(evaluation: Evaluation, recording: Recording) -> Evaluation:
    _guard_ways_out()
    token = _sealed_by.set(recording)
    try:
        if evaluation.ctx._worker.is_async:
            _run_async(evaluation, recording)
        else:
            with suppress(StopIteration):
                evaluate(evaluation).send(None)
    finally:
        _sealed_by.reset(token)
    # To the runtime, quitting pdb looks like a reconciler that failed.
    if evaluation.message.startswith("BdbQuit"):
        raise TidegateError("the replay was ended in the debugger")
    return evaluation
