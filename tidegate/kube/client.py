"""Requests, paged lists and watches, on kubernetes-asyncio's connections but with none of its models."""

import asyncio
import time
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from functools import cache
from typing import Any
from urllib.parse import quote, urlencode

import aiohttp
import msgspec
import tenacity
from prometheus_client import Counter
from yarl import URL

from tidegate import metrics
from tidegate.errors import ConfigurationError, TidegateError
from tidegate.kube import credentials
from tidegate.kube.library import RESTClientObject
from tidegate.schemas.kinds import Kind, split_key

JSON = "application/json"
MERGE_PATCH = "application/merge-patch+json"
APPLY_PATCH = "application/apply-patch+yaml"

UNREACHABLE = 0

_PAGE = 500
_REQUEST_TIMEOUT = aiohttp.ClientTimeout(total=35, sock_connect=5)
_NO_TIMEOUT = aiohttp.ClientTimeout(sock_connect=5)
_CREDENTIALS_MAX_AGE = 300
_CREDENTIALS_MIN_AGE = 1
# How long after the server should have ended a watch we give up on it.
_WATCH_SLACK = 3
_NETWORK_ERRORS = (aiohttp.ClientError, OSError)


class ApiError(TidegateError):
    def __init__(self, status: int, message: str, retry_after: float = 0, about: str = "") -> None:
        super().__init__(message)
        self.status = status
        self.retry_after = retry_after
        # The object that it names. A 404 that names none means that the kind is not served at that path.
        self.about = about

    @property
    def transient(self) -> bool:
        return self.status in (UNREACHABLE, 401, 429, 502, 503, 504)

    @classmethod
    def from_body(cls, status: int, body: bytes, retry_after: str = "") -> "ApiError":
        try:
            answer = msgspec.json.decode(body, type=_Status)
        except msgspec.DecodeError:
            answer = _Status(body[:200].decode(errors="replace").strip())
        wait = float(retry_after) if retry_after.isdigit() else 0
        return cls(status, f"{answer.message} (HTTP {status})", wait, answer.details.name)


class _Details(msgspec.Struct, frozen=True):
    name: str = ""


class _Status(msgspec.Struct):
    message: str
    details: _Details = _Details()


class _ListMetadata(msgspec.Struct):
    resource_version: str = msgspec.field(name="resourceVersion", default="")
    more: str = msgspec.field(name="continue", default="")


class Page(msgspec.Struct):
    metadata: _ListMetadata
    items: list[msgspec.Raw] | None = None


def path(kind: Kind, namespace: str = "", name: str = "") -> str:
    steps = ["/apis" if kind.group else "/api", kind.api_version]
    if namespace and kind.namespaced:
        steps += ["namespaces", quote(namespace, safe="")]
    steps.append(kind.plural)
    if name:
        steps.append(quote(name, safe=""))
    return "/".join(steps)


def object_path(kind: Kind, key: str) -> str:
    return path(kind, *split_key(key))


@cache
def _count(status: int) -> Counter:
    return metrics.API_REQUESTS.labels(status)


def _pause(state: tenacity.RetryCallState) -> float:
    error = state.outcome.exception() if state.outcome else None
    asked = error.retry_after if isinstance(error, ApiError) else 0
    return max(min(asked, 5), tenacity.wait_random_exponential(0.05, 1)(state))


class Kube:
    def __init__(self, kubeconfig: str | None) -> None:
        self._kubeconfig = kubeconfig
        self._pools: list[RESTClientObject] = []
        self._identity: tuple[object, ...] = ()
        self._host = ""
        self._headers: dict[str, str] = {}
        self._loaded = 0.0
        self._suspect = False
        # Why the credentials could not be read again, which is the real cause of a 401.
        self._stale = ""
        self._loading = asyncio.Lock()

    @classmethod
    @asynccontextmanager
    async def open(cls, kubeconfig: str | None) -> AsyncIterator["Kube"]:
        """Fails only on bad configuration. The API server need not be up."""
        kube = cls(kubeconfig)
        await kube._load()
        try:
            yield kube
        finally:
            for pool in kube._pools:
                await pool.close()

    async def _load(self) -> None:
        configuration = await credentials.load(self._kubeconfig)
        try:
            identity = credentials.transport_identity(configuration)
            if identity != self._identity:
                self._pools.append(RESTClientObject(configuration))
        except OSError as error:
            raise ConfigurationError(f"cannot use the kubeconfig's certificates ({error}); correct them") from None
        self._identity, self._host = identity, str(configuration.host).rstrip("/")
        self._headers = {"User-Agent": "tidegate"}
        if token := configuration.api_key.get("BearerToken"):
            self._headers["Authorization"] = token.strip()
        self._loaded, self._suspect, self._stale = time.monotonic(), False, ""
        # The last pool but one may still carry watches.
        while len(self._pools) > 2:
            await self._pools.pop(0).close()

    def _due(self) -> bool:
        return time.monotonic() - self._loaded > (_CREDENTIALS_MIN_AGE if self._suspect else _CREDENTIALS_MAX_AGE)

    async def _refresh(self) -> None:
        async with self._loading:
            if self._due():
                try:
                    await self._load()
                except ConfigurationError as error:
                    # A file may be half replaced. Until it is mended, the old credentials get their chance.
                    self._loaded, self._stale = time.monotonic(), str(error)
                    if self._suspect:
                        raise ApiError(401, str(error)) from None

    async def _send(
        self, method: str, url: str, body: bytes | None, headers: dict[str, str], timeout: aiohttp.ClientTimeout
    ) -> aiohttp.ClientResponse:
        if self._due():
            await self._refresh()
        pool = self._pools[-1]
        try:
            response: aiohttp.ClientResponse = await pool.pool_manager.request(
                method,
                URL(self._host + url, encoded=True),
                data=body,
                headers=self._headers | headers,
                timeout=timeout,
                proxy=pool.proxy,
                server_hostname=pool.server_hostname,
                allow_redirects=False,
            )
            _count(response.status).inc()
            if response.status >= 300:
                self._suspect |= response.status == 401
                if response.status == 401 and self._stale:
                    response.release()
                    raise ApiError(401, self._stale)
                raise ApiError.from_body(
                    response.status, await response.read(), response.headers.get("Retry-After", "")
                )
        except _NETWORK_ERRORS as error:
            raise self._unreachable(error) from None
        return response

    def _unreachable(self, error: Exception) -> ApiError:
        self._suspect = True
        _count(UNREACHABLE).inc()
        return ApiError(UNREACHABLE, f"cannot reach the API server at {self._host}: {str(error) or 'timed out'}")

    async def _once(self, method: str, url: str, body: bytes | None, headers: dict[str, str]) -> bytes:
        response = await self._send(method, url, body, headers, _REQUEST_TIMEOUT)
        try:
            return await response.read()
        except _NETWORK_ERRORS as error:
            raise self._unreachable(error) from None

    async def request(
        self, method: str, url: str, body: bytes | None = None, content_type: str = JSON, accept: str = JSON
    ) -> bytes:
        """Retries transient failures briefly. Longer backoff is the router's, so that it survives this pod."""
        headers = {"Content-Type": content_type, "Accept": accept}
        try:
            return await self._once(method, url, body, headers)
        except ApiError as error:
            if not error.transient:
                raise
            await asyncio.sleep(min(error.retry_after, 5))
        # Set up only now, because it costs a third as much as a request.
        retrying = tenacity.AsyncRetrying(
            retry=tenacity.retry_if_exception(lambda error: isinstance(error, ApiError) and error.transient),
            wait=_pause,
            stop=tenacity.stop_after_attempt(3) | tenacity.stop_after_delay(10),
            reraise=True,
        )
        return await retrying(self._once, method, url, body, headers)

    async def get(self, kind: Kind, key: str) -> bytes | None:
        try:
            return await self.request("GET", object_path(kind, key))
        except ApiError as error:
            if error.status == 404 and error.about:
                return None
            raise

    async def pages(self, kind: Kind, namespace: str = "", labels: str = "") -> AsyncIterator[Page]:
        """One consistent, current list."""
        query: dict[str, Any] = {"limit": _PAGE, "labelSelector": ",".join(filter(None, (kind.labels, labels)))}
        while True:
            data = await self.request("GET", f"{path(kind, namespace)}?{urlencode(query)}")
            page = msgspec.json.decode(data, type=Page)
            yield page
            if not page.metadata.more:
                return
            query["continue"] = page.metadata.more

    @asynccontextmanager
    async def watch(self, kind: Kind, since: str, seconds: float) -> AsyncIterator[AsyncIterator[list[bytes]]]:
        """Batches of whole lines, until the server ends the watch or it has been silent for longer than it may last."""
        lifetime = max(round(seconds), 1)
        query = {"watch": 1, "resourceVersion": since, "allowWatchBookmarks": "true", "timeoutSeconds": lifetime}
        patience, pool = lifetime + _WATCH_SLACK, self._pools[-1]
        url = f"{path(kind)}?{urlencode(query | {'labelSelector': kind.labels})}"
        try:
            async with asyncio.timeout(patience):
                response = await self._send("GET", url, None, {"Accept": JSON}, _NO_TIMEOUT)
            try:
                yield _lines(response, patience)
            finally:
                response.release()
        except _NETWORK_ERRORS as error:
            # Whatever swallowed this connection has probably swallowed the idle ones of its pool too.
            if isinstance(error, TimeoutError) and pool is self._pools[-1]:
                self._identity = ()
            raise self._unreachable(error) from None


async def _lines(response: aiohttp.ClientResponse, patience: float) -> AsyncIterator[list[bytes]]:
    unfinished: list[bytes] = []
    while True:
        # Our own deadline: aiohttp drops its read timer when the pool is closed, and the read then never ends.
        async with asyncio.timeout(patience):
            chunk = await response.content.readany()
        if not chunk:
            return
        unfinished.append(chunk)
        if b"\n" in chunk:
            *lines, rest = b"".join(unfinished).split(b"\n")
            unfinished = [rest]
            yield lines
