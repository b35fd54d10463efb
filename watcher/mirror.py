"""Keeps one kind in the log equal to the cluster: list, watch, and list again whenever in doubt."""

import asyncio
import random
import time

import msgspec

from tidegate.kube.client import ApiError, Kube
from tidegate.kube.objects import clean
from tidegate.logs import log
from tidegate.schemas.events import SyncState
from tidegate.schemas.kinds import Kind, object_key
from tidegate.schemas.names import GROUP
from tidegate.settings import Settings
from tidegate.watcher.appender import Appender

RETRY_SECONDS = 1.0
_CHECKPOINT_SECONDS = 60
# A new watcher resumes from the checkpoint, so that fresh changes flow at once, and lists a moment later: only a
# list shows readers that this log has not lost its tail.
_FIRST_LIST_SECONDS = 2
_EXPIRED = 410


class _Notice(msgspec.Struct, gc=False):
    type: str
    object: msgspec.Raw


class _Failure(msgspec.Struct):
    code: int = 500


_decode_notice = msgspec.json.Decoder(_Notice).decode


class Mirror:
    def __init__(self, kind: Kind, kube: Kube, appender: Appender, settings: Settings) -> None:
        self._kind = kind
        self._kube = kube
        self._appender = appender
        self._settings = settings
        self._cursor = ""
        self._checkpointed = 0.0

    async def run(self) -> None:
        ledger, kind = self._appender.ledger, self._kind
        if ledger.state(kind.id).api_version == kind.api_version:
            self._cursor = ledger.checkpoint(kind.id)
        while True:
            started = time.monotonic()
            try:
                if self._cursor:
                    await self._watch_for(_FIRST_LIST_SECONDS, listed=False)
                await self._list()
                await self._watch_for(self._settings.relist * random.uniform(0.9, 1.1), listed=True)
            except ApiError as error:
                if error.status != _EXPIRED:
                    await self._failed(error)
                await asyncio.sleep(started + (0.1 if error.status == _EXPIRED else RETRY_SECONDS) - time.monotonic())
            except (msgspec.DecodeError, KeyError, RecursionError) as error:
                await self._report("unavailable", f"the API server's answer cannot be read: {error}")
                await asyncio.sleep(RETRY_SECONDS)
            self._cursor = ""

    async def _list(self) -> None:
        kind, appender = self._kind, self._appender
        state = appender.ledger.state(kind.id)
        # The same resourceVersion has a different body at another version.
        converted = state.api_version not in ("", kind.api_version)
        if converted:
            await appender.set_state(kind.id, "unavailable", f"changing to {kind.api_version}", state.api_version)
        unlisted = set(appender.ledger.objects.get(kind.id, ()))
        async for page in self._kube.pages(kind):
            for raw in page.items or ():
                version = clean(kind, raw)
                unlisted.discard(object_key(version.identity.namespace, version.identity.name))
                await appender.put(kind.id, version, watched=False, again=converted)
            self._cursor = page.metadata.resource_version
        for key in unlisted:
            await appender.remove(kind.id, key)

    async def _watch_for(self, seconds: float, listed: bool) -> None:
        end = time.monotonic() + seconds
        announce = listed
        while (left := end - time.monotonic()) > 0.5:
            opened = time.monotonic()
            async with self._kube.watch(self._kind, self._cursor, min(left, self._settings.watch_timeout)) as batches:
                # Only now, or a kind that may be listed but not watched would flap.
                if announce:
                    await self._checkpoint()
                    announce = False
                async for lines in batches:
                    for line in filter(None, lines):
                        await self._take(_decode_notice(line))
            if listed and time.monotonic() - self._checkpointed > _CHECKPOINT_SECONDS:
                await self._checkpoint()
            # A server that ends each watch at once must not be hammered.
            await asyncio.sleep(opened + 0.2 - time.monotonic())

    async def _take(self, notice: _Notice) -> None:
        if notice.type == "ERROR":
            raise ApiError.from_body(msgspec.json.decode(notice.object, type=_Failure).code, bytes(notice.object))
        version = clean(self._kind, notice.object)
        identity = version.identity
        if notice.type == "DELETED":
            key = object_key(identity.namespace, identity.name)
            await self._appender.remove(self._kind.id, key, identity.resource_version)
        elif notice.type != "BOOKMARK":
            await self._appender.put(self._kind.id, version, watched=True)
        self._cursor = identity.resource_version

    async def _checkpoint(self) -> None:
        self._checkpointed = time.monotonic()
        kind = self._kind
        if await self._appender.set_state(kind.id, "synced", "", kind.api_version, self._cursor):
            log.info("synced", kind=kind.id)

    async def _failed(self, error: ApiError) -> None:
        kind = self._kind
        if error.status == 404:
            await self._report(
                "missing", f"the cluster does not serve {kind.plural} at {kind.api_version}; {_remedy(kind)}"
            )
            for key in list(self._appender.ledger.objects.get(kind.id, ())):
                await self._appender.remove(kind.id, key)
        elif error.status == 403:
            await self._report("forbidden", f"{error}; apply the output of `tidegate rbac`")
        else:
            await self._report("unavailable", str(error))

    async def _report(self, state: SyncState, message: str) -> None:
        kind = self._kind.id
        held_version = self._appender.ledger.state(kind).api_version
        if await self._appender.set_state(kind, state, message, held_version):
            log.warning("not synced; retrying", kind=kind, state=state, cause=message)


def _remedy(kind: Kind) -> str:
    return "apply the output of `tidegate crds`" if kind.group == GROUP else "install its CRD"
