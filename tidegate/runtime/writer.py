"""Carries out a plan against the API server."""

import asyncio
from collections import OrderedDict
from collections.abc import Awaitable, Callable, Mapping
from dataclasses import dataclass, field
from itertools import groupby
from typing import Any

import msgspec

from tidegate.kube.client import APPLY_PATCH, JSON, MERGE_PATCH, ApiError, Kube, object_path, path
from tidegate.kube.objects import identity_of
from tidegate.runtime.confirmation import Confirmer
from tidegate.runtime.evaluation import Absences
from tidegate.runtime.steps import Step
from tidegate.schemas import names
from tidegate.schemas.decisions import WriteResult
from tidegate.schemas.kinds import Kind, object_key, split_key
from tidegate.schemas.kubernetes import Secret
from tidegate.schemas.wire import digest, encode

_AT_ONCE = 8
_REMEMBERED_APPLIES = 20_000


@dataclass(slots=True)
class Progress:
    """How far a plan has got. It outlives a timeout."""

    # The reconciled object's resourceVersions: as read, and after each write to it.
    versions: list[str]
    reply: bytes = b""
    results: list[tuple[Step, WriteResult]] = field(default_factory=list)
    # The resourceVersion that each step led to, by its `id`.
    led_to: dict[int, str] = field(default_factory=dict)
    conflict: str = ""
    failure: str = ""

    @property
    def wrote_status(self) -> bool:
        return any(step.verb == "status" and result == "written" for step, result in self.results)


class Writer:
    def __init__(self, kube: Kube) -> None:
        self._kube = kube
        self._confirmer = Confirmer(kube)
        # What an apply last led to. The API server may store something other than what was sent, and then the
        # comparison never matches; this is what keeps that from costing a request at every resync.
        self._applied: OrderedDict[tuple[str, str, str], tuple[str, str]] = OrderedDict()

    async def secret(self, namespace: str, name: str) -> dict[str, bytes] | None:
        found = await self._kube.get(Secret.KIND, object_key(namespace, name))
        return msgspec.json.decode(found, type=Secret).data if found else None

    def setting(self, name: str, current: str) -> str:
        return current

    async def version(self, kind: Kind, key: str) -> str:
        found = await self._kube.get(kind, key)
        return identity_of(found).resource_version if found else ""

    async def call(self, name: str, start: Callable[[], Awaitable[Any]]) -> Any:
        return await start()

    async def carry_out(
        self, worker: str, steps: list[Step], absences: Absences, kinds: Mapping[str, Kind], progress: Progress
    ) -> None:
        for _, group in groupby(steps, key=lambda step: step.phase):
            phase = list(group)
            if absences and phase[0].destructive and not (progress.conflict or progress.failure):
                await self._confirm(absences, kinds, progress)
                absences = {}
            # The next reconcile takes a status that was written for old news, and would not ask for its Event again.
            owed = phase[0].verb == "event" and progress.wrote_status
            if (progress.conflict or progress.failure) and not owed:
                progress.results += [(step, "skipped") for step in phase]
            elif phase[0].verb == "event" and all(result == "unchanged" for _, result in progress.results):
                progress.results += [(step, "unchanged") for step in phase]
            elif len(phase) == 1:
                progress.results.append((phase[0], await self.write(worker, phase[0], progress)))
            else:
                for start in range(0, len(phase), _AT_ONCE):
                    some = phase[start : start + _AT_ONCE]
                    results = await asyncio.gather(*(self.write(worker, step, progress) for step in some))
                    progress.results += zip(some, results, strict=True)

    async def _confirm(self, absences: Absences, kinds: Mapping[str, Kind], progress: Progress) -> None:
        try:
            if unseen := await self._confirmer.unseen(absences, kinds):
                progress.conflict = f"nothing is deleted until the view shows {unseen}"
        except ApiError as error:
            progress.failure = f"cannot confirm what is absent before deleting: {error}"

    async def write(self, worker: str, step: Step, progress: Progress) -> WriteResult:
        try:
            if step.author or step.verb == "apply":
                return await self._apply(worker, step, progress)
            if step.on_own_object:
                return await self._write_own(worker, step, progress)
            progress.led_to[id(step)] = identity_of(await self._send(worker, step, step.body)).resource_version
        except ApiError as error:
            if step.verb == "event":
                return "failed"
            if step.verb == "delete" and error.status == 404:
                return "unchanged"
            message = f"cannot {_DOING.get(step.verb, step.verb)} {step.kind.name} {step.key}: {error}"
            if error.status == 409 or (error.status == 404 and step.verb in ("patch", "status")):
                progress.conflict = progress.conflict or message
                return "conflict"
            progress.failure = progress.failure or message
            return "failed"
        return "written"

    async def _write_own(self, worker: str, step: Step, progress: Progress) -> WriteResult:
        metadata = step.body.get("metadata", {}) | {"resourceVersion": progress.versions[-1]}
        progress.reply = await self._send(worker, step, step.body | {"metadata": metadata})
        version = progress.led_to[id(step)] = identity_of(progress.reply).resource_version
        if version == progress.versions[-1]:
            return "unchanged"
        progress.versions.append(version)
        return "written"

    async def _apply(self, worker: str, step: Step, progress: Progress) -> WriteResult:
        target, metadata = (step.author, step.kind.id, step.key), dict(step.body["metadata"])
        before = metadata.pop("resourceVersion", None)
        metadata.pop("uid", None)
        content = digest(step.body | {"metadata": metadata})
        if self._applied.get(target) == (content, before):
            return "unchanged"
        after = progress.led_to[id(step)] = identity_of(await self._send(worker, step, step.body)).resource_version
        self._applied[target] = (content, after)
        self._applied.move_to_end(target)
        if len(self._applied) > _REMEMBERED_APPLIES:
            self._applied.popitem(last=False)
        return "unchanged" if after == before else "written"

    def _send(self, worker: str, step: Step, body: object) -> Awaitable[bytes]:
        method, suffix, content_type = _REQUESTS[step.verb]
        url = path(step.kind, split_key(step.key)[0]) if method == "POST" else object_path(step.kind, step.key)
        manager = "" if method == "DELETE" else f"fieldManager={names.field_manager(step.author or worker)}"
        return self._kube.request(method, f"{url}{suffix}{manager}", encode(body), content_type)


_DOING = {"status": "update the status of"}
_REQUESTS = {
    "create": ("POST", "?", JSON),
    "event": ("POST", "?", JSON),
    "apply": ("PATCH", "?force=true&", APPLY_PATCH),
    "patch": ("PATCH", "?", MERGE_PATCH),
    "status": ("PATCH", "/status?", MERGE_PATCH),
    "delete": ("DELETE", "", JSON),
}
