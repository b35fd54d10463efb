"""As much of an API server as the runtime's writes need. It validates and defaults nothing, and collects no garbage."""

import copy
from collections.abc import AsyncIterator, Callable, Iterable
from itertools import count
from typing import Any
from urllib.parse import parse_qs, unquote, urlsplit

import msgspec

from tidegate.kube.client import APPLY_PATCH, ApiError, Kube, Page
from tidegate.runtime.plan import timestamp
from tidegate.schemas.kinds import Kind, object_key
from tidegate.schemas.kubernetes import EVENT
from tidegate.schemas.wire import encode
from tidegate.sdk.declaration import Plain


def merged(target: Any, patch: Any) -> Any:
    if not isinstance(patch, dict):
        return copy.deepcopy(patch)
    result = dict(target) if isinstance(target, dict) else {}
    for key, value in patch.items():
        if value is None:
            result.pop(key, None)
        else:
            result[key] = merged(result.get(key), value)
    return result


def _dropped(before: Plain, after: Plain) -> Plain:
    """The patch that removes what a manager applied before and does not now."""
    patch: Plain = {}
    for key, value in before.items():
        if isinstance(value, dict):
            patch[key] = (
                _dropped(value, after.get(key, {})) if key in after or key in ("labels", "annotations") else None
            )
        elif key not in after:
            patch[key] = None
    return patch


class MemoryApi(Kube):
    def __init__(
        self, kinds: Iterable[Kind], clock: Callable[[], float], on_change: Callable[[Kind, str, Plain | None], None]
    ) -> None:
        super().__init__(None)
        self._kinds = {(kind.api_version, kind.plural): kind for kind in (*kinds, EVENT)}
        self._clock = clock
        self._on_change = on_change
        self._numbers = count(1)
        self._applied: dict[tuple[str, str], Plain] = {}
        self.objects: dict[tuple[str, str], Plain] = {}
        self.events: list[Plain] = []

    def store(self, kind: Kind, key: str, body: Plain) -> Plain:
        """Creates or replaces, keeping what the API server keeps."""
        old, metadata = self.objects.get((kind.id, key)), dict(body["metadata"])
        if old is None:
            fresh = {
                "uid": f"uid-{next(self._numbers)}",
                "creationTimestamp": timestamp(self._clock()),
                "generation": 1,
            }
            metadata = fresh | metadata
        else:
            kept = ("uid", "creationTimestamp", "generation", "resourceVersion", "deletionTimestamp")
            metadata |= {name: old["metadata"][name] for name in kept if name in old["metadata"]}
            if body | {"metadata": metadata} == old:
                return old
            if any(old.get(name) != body.get(name) for name in (old.keys() | body.keys()) - {"metadata", "status"}):
                metadata["generation"] += 1
        body = body | {"metadata": metadata | {"resourceVersion": str(next(self._numbers))}}
        if "deletionTimestamp" in metadata and not metadata.get("finalizers"):
            self.objects.pop((kind.id, key), None)
            self._on_change(kind, key, None)
        else:
            self.objects[kind.id, key] = body
            self._on_change(kind, key, body)
        return body

    def patch(self, kind: Kind, key: str, patch: Plain) -> Plain:
        return self.store(kind, key, merged(self.objects.get((kind.id, key)), patch))

    def delete(self, kind: Kind, key: str) -> Plain:
        return self.patch(kind, key, {"metadata": {"deletionTimestamp": timestamp(self._clock())}})

    async def request(
        self, method: str, url: str, body: bytes | None = None, content_type: str = "", accept: str = ""
    ) -> bytes:
        parts = urlsplit(url)
        kind, namespace, name = self._locate(parts.path)
        sent: Plain = msgspec.json.decode(body) if body else {}
        if kind == EVENT:
            self.events.append(sent)
            return encode(sent)
        key = object_key(namespace, name or sent["metadata"]["name"])
        stored = self.objects.get((kind.id, key))
        if stored is None and method != "POST" and content_type != APPLY_PATCH:
            raise ApiError(404, f"{kind.name} {key} was not found", about=key)
        expected = (sent.get("preconditions") or sent.get("metadata") or {}).pop("resourceVersion", None)
        if stored and (method == "POST" or expected not in (None, stored["metadata"]["resourceVersion"])):
            raise ApiError(409, f"{kind.name} {key} has been changed")
        if method in ("GET", "DELETE"):
            return encode(stored if method == "GET" else self.delete(kind, key))
        if content_type == APPLY_PATCH:
            author = (parse_qs(parts.query)["fieldManager"][0], parts.path)
            before, self._applied[author] = self._applied.get(author, {}), sent
            return encode(self.store(kind, key, merged(merged(stored, _dropped(before, sent) if stored else {}), sent)))
        return encode(self.patch(kind, key, sent))

    def _locate(self, path: str) -> tuple[Kind, str, str]:
        root, *steps = map(unquote, path.strip("/").split("/"))
        length = 1 if root == "api" else 2
        api_version, rest, namespace = "/".join(steps[:length]), steps[length:], ""
        if rest[0] == "namespaces" and len(rest) > 2 and (api_version, rest[2]) in self._kinds:
            namespace, rest = rest[1], rest[2:]
        return self._kinds[api_version, rest[0]], namespace, rest[1] if len(rest) > 1 else ""

    async def pages(self, kind: Kind, namespace: str = "", labels: str = "") -> AsyncIterator[Page]:
        found = [
            body
            for (name, _), body in self.objects.items()
            if name == kind.id and namespace in ("", body["metadata"].get("namespace"))
        ]
        yield msgspec.json.decode(encode({"metadata": {}, "items": found}), type=Page)
