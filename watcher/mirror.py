"""Keeps one kind in the log equal to the cluster: list, watch, and list again whenever in doubt."""

import asyncio
import random
import time
from contextlib import suppress

import msgspec

from tidegate.broker.batching import Batcher
from tidegate.kube.client import ApiError, Kube
from tidegate.kube.discovery import Discoverer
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
_DISCOVERY_SECONDS = 30
_EXPIRED = 410


class _Notice(msgspec.Struct, gc=False):
    type: str
    object: msgspec.Raw


class _Failure(msgspec.Struct):
    code: int = 500


_decode_notice = msgspec.json.Decoder(_Notice).decode


class Mirror:
    def __init__(self, kind: Kind, kube: Kube, discoverer: Discoverer, appender: Appender, settings: Settings) -> None:
        self._kind = kind
        self._kube = kube
        self._discoverer = discoverer
        self._short_names: tuple[str, ...] = ()
        self._appender = appender
        self._settings = settings
        self._batcher = Batcher()
        self._cursor = ""
        self._checkpointed = 0.0
        self._discovered = 0.0
        self.not_found = False

    async def run(self) -> None:
        ledger, kind = self._appender.ledger, self._kind
        state = ledger.state(kind.id)
        if (state.api_version, state.labels) == (kind.api_version, kind.labels):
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
            await appender.set_state(kind.id, "unavailable", f"changing to {kind.api_version}")
        unlisted = set(appender.ledger.objects.get(kind.id, ()))
        async for page in self._kube.pages(kind):
            for raw in page.items or ():
                version = clean(kind, raw)
                unlisted.discard(object_key(version.identity.namespace, version.identity.name))
                await appender.put(kind.id, version, watched=False, again=converted)
            self._cursor = page.metadata.resource_version
        for key in unlisted:
            await appender.remove(kind.id, key)
        # They only serve the command line, so the kind can sync without them.
        with suppress(ApiError, msgspec.DecodeError):
            known = (await self._discoverer.discover(_DISCOVERY_SECONDS)).short_names
            self._short_names = (known if kind.id in known else (await self._discoverer.discover()).short_names).get(
                kind.id, ()
            )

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
                    await self._batcher.gather(len(lines))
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
        self._checkpointed, self.not_found = time.monotonic(), False
        kind = self._kind
        if await self._appender.set_state(kind.id, "synced", "", kind, self._cursor, self._short_names):
            log.info("synced", kind=kind.id)

    async def _failed(self, error: ApiError) -> None:
        if error.status == 404:
            self.not_found = True
            await self._absent()
        elif error.status == 403:
            await self._report("forbidden", f"{error}; apply the output of `tidegate rbac`")
        else:
            await self._report("unavailable", str(error))

    async def _absent(self) -> None:
        """A 404 means that there are no such objects only if the kind is not served in some other way."""
        kind, ledger = self._kind, self._appender.ledger
        was_missing = ledger.state(kind.id).state == "missing"
        if was_missing and time.monotonic() - self._discovered < _DISCOVERY_SECONDS:
            return
        try:
            found = await self._discoverer.discover()
        except ApiError as error:
            await self._report("unavailable", str(error))
            return
        self._discovered, served = time.monotonic(), found.kinds.get(kind.id)
        problem = f"the cluster does not serve {kind.plural} at {kind.api_version}"
        if served and (served.api_version, served.plural) != (kind.api_version, kind.plural):
            await self._report("unavailable", f"{problem}; declare {served.plural} at {served.api_version}")
        elif (served or kind.group in found.silent_groups) and not was_missing:
            await self._report("unavailable", f"{problem} just now")
        else:
            remedy = "apply the output of `tidegate crds`" if kind.group == GROUP else "install its CRD"
            await self._report("missing", f"{problem}; {remedy}")
            for key in list(ledger.objects.get(kind.id, ())):
                await self._appender.remove(kind.id, key)

    async def _report(self, state: SyncState, message: str) -> None:
        if await self._appender.set_state(self._kind.id, state, message):
            log.warning("not synced; retrying", kind=self._kind.id, state=state, cause=message)
