"""A small synchronous Kubernetes client for plain dicts. It shares no code with the roles, so it can judge them."""

import builtins
import math
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any
from urllib.parse import quote, urlencode

from tidegate.sandbox.connection import ApiError, Connection
from tidegate.sandbox.errors import WaitTimeout

Object = dict[str, Any]


def condition(obj: Object | None, type: str) -> Object:
    """The object's condition of that type; empty if there is no such condition, or no object."""
    conditions = (obj or {}).get("status", {}).get("conditions") or ()
    return next((each for each in conditions if each["type"] == type), {})


class Client(Connection):
    """A `kind` is a name such as `NetworkRule`, or with its API version, `events.k8s.io/v1/Event`."""

    def __init__(self, host: str, port: int, certificate: Path, token: str) -> None:
        super().__init__(host, port, certificate, token)
        self._locations: dict[str, tuple[str, str]] = {}

    def create(self, obj: Object) -> Object:
        created: Object = self.request("POST", self.path(_kind_of(obj), None, obj["metadata"].get("namespace")), obj)
        return created

    def apply(self, obj: Object, *, manager: str = "sandbox", subresource: str | None = None) -> Object:
        """Server-side apply, taking over any field that another manager holds."""
        path = self.path(_kind_of(obj), obj["metadata"]["name"], obj["metadata"].get("namespace"), subresource)
        query = urlencode({"fieldManager": manager, "force": "true"})
        applied: Object = self.request("PATCH", f"{path}?{query}", obj, "application/apply-patch+yaml")
        return applied

    def get(self, kind: str, name: str, namespace: str | None = None) -> Object:
        found: Object = self.request("GET", self.path(kind, name, namespace))
        return found

    def find(self, kind: str, name: str, namespace: str | None = None) -> Object | None:
        """Like `get`, but None for an absent object."""
        try:
            return self.get(kind, name, namespace)
        except ApiError as error:
            if error.status != 404:
                raise
            return None

    def list(self, kind: str, namespace: str | None = None, *, labels: str = "") -> builtins.list[Object]:
        path = f"{self.path(kind, None, namespace)}?{urlencode({'labelSelector': labels})}"
        return builtins.list(self.request("GET", path)["items"])

    def patch(
        self, kind: str, name: str, namespace: str | None, changes: Object, *, subresource: str | None = None
    ) -> Object:
        """A JSON merge patch."""
        path = self.path(kind, name, namespace, subresource)
        patched: Object = self.request("PATCH", path, changes, "application/merge-patch+json")
        return patched

    def delete(self, kind: str, name: str, namespace: str | None = None) -> None:
        self.request("DELETE", self.path(kind, name, namespace))

    def delete_all(self, kind: str, namespace: str | None = None) -> None:
        self.request("DELETE", self.path(kind, None, namespace))

    def service_account_token(self, name: str, namespace: str) -> str:
        """A new token, good for an hour or until the account is deleted."""
        path = self.path("ServiceAccount", name, namespace, "token")
        return str(self.request("POST", path, {"spec": {"expirationSeconds": 3600}})["status"]["token"])

    def install_crds(self, crds: Iterable[Object]) -> None:
        """Apply CRDs, and wait until they are established and their objects can be listed."""
        for crd in [self.apply(crd) for crd in crds]:
            self.wait_for(
                "CustomResourceDefinition",
                crd["metadata"]["name"],
                None,
                lambda current: condition(current, "Established").get("status") == "True",
            )
            spec = crd["spec"]
            version = next(version["name"] for version in spec["versions"] if version["served"])
            api_version = f"{spec['group']}/{version}"
            self._remember(api_version, spec["names"]["kind"], spec["names"]["plural"])
            self.wait_for_all(f"{api_version}/{spec['names']['kind']}", None, lambda objects: True)

    def wait_for(
        self, kind: str, name: str, namespace: str | None, holds: Callable[[Object], object], timeout: float = 60
    ) -> Object:
        """Return the object the moment that it exists and `holds` is true of it."""
        found = self.wait_for_all(kind, namespace, lambda objects: objects and holds(objects[0]), timeout, name=name)
        return found[0]

    def wait_until_gone(self, kind: str, name: str, namespace: str | None = None, timeout: float = 60) -> None:
        self.wait_for_all(kind, namespace, lambda objects: not objects, timeout, name=name)

    def wait_for_all(
        self,
        kind: str,
        namespace: str | None,
        holds: Callable[[builtins.list[Object]], object],
        timeout: float = 60,
        *,
        name: str | None = None,
    ) -> builtins.list[Object]:
        """Return a kind's objects the moment that `holds` is true of the list. Outlasts a restart of the server."""
        deadline = time.monotonic() + timeout
        objects: builtins.list[Object] = []
        trouble = ""
        while time.monotonic() < deadline:
            try:
                for objects in self._follow(kind, namespace, name, deadline):
                    trouble = ""
                    if holds(objects):
                        return objects
            except (OSError, ApiError) as error:
                trouble = f" ({error})"
                time.sleep(0.05)
        seen = {obj["metadata"]["name"]: obj.get("status") for obj in objects[:3]}
        subject = f"{kind} {name}" if name else f"{kind} objects"
        raise WaitTimeout(f"waited {timeout:g} s for {subject}{trouble}; last saw {len(objects)}, with status {seen}")

    def time_until(
        self,
        kind: str,
        name: str,
        namespace: str | None,
        holds: Callable[[Object], object],
        *,
        after: Callable[[], object],
        timeout: int = 60,
    ) -> tuple[Object, float]:
        """The object once a change makes `holds` true of it, and the seconds since `after` was called.

        The watch is open before the clock starts, so none of the time is this client's own set-up.
        """
        path, query = self.path(kind, None, namespace), _selecting(name)
        version = self.request("GET", f"{path}?{urlencode(query)}")["metadata"]["resourceVersion"]
        query |= {"watch": "true", "resourceVersion": version, "timeoutSeconds": str(timeout)}
        with self.open_stream(f"{path}?{urlencode(query)}", timeout + 5) as events:
            started = time.perf_counter()
            after()
            for event in events:
                if event["type"] in ("ADDED", "MODIFIED") and holds(event["object"]):
                    return event["object"], time.perf_counter() - started
        status = (self.find(kind, name, namespace) or {}).get("status")
        raise WaitTimeout(f"waited {timeout} s for {kind} {name}; its status is {status}")

    def path(
        self, kind: str, name: str | None = None, namespace: str | None = None, subresource: str | None = None
    ) -> str:
        if kind not in self._locations:
            self._discover(kind)
        root, plural = self._locations[kind]
        parts = ["namespaces" if namespace else None, namespace, plural, name, subresource]
        return "/".join([root, *(quote(part, safe="") for part in parts if part)])

    def _follow(
        self, kind: str, namespace: str | None, name: str | None, deadline: float
    ) -> Iterator[builtins.list[Object]]:
        """The current objects, and again after each change, until the watch ends."""
        path = self.path(kind, None, namespace)
        query = _selecting(name) if name else {}
        listing = self.request("GET", f"{path}?{urlencode(query)}")
        objects = {obj["metadata"]["uid"]: obj for obj in listing["items"]}
        yield builtins.list(objects.values())
        seconds = max(1, math.ceil(deadline - time.monotonic()))
        query |= {"watch": "true", "resourceVersion": listing["metadata"]["resourceVersion"]}
        with self.open_stream(f"{path}?{urlencode(query)}&timeoutSeconds={seconds}", seconds + 5) as events:
            for event in events:
                if event["type"] == "ERROR":
                    raise ConnectionError(event["object"].get("message"))
                uid = event["object"]["metadata"]["uid"]
                if event["type"] == "DELETED":
                    objects.pop(uid, None)
                else:
                    objects[uid] = event["object"]
                yield builtins.list(objects.values())

    def _discover(self, kind: str) -> None:
        groups = self.request("GET", "/apis")["groups"]
        for api_version in ["v1", *(version["groupVersion"] for group in groups for version in group["versions"])]:
            with suppress(ApiError):  # one group being down must not hide the others
                for resource in self.request("GET", _root(api_version))["resources"]:
                    if "/" not in resource["name"]:
                        self._remember(api_version, resource["kind"], resource["name"])
        if kind not in self._locations:
            raise ApiError(404, f"discover {kind}", b"the API server serves no such kind")

    def _remember(self, api_version: str, kind: str, plural: str) -> None:
        location = self._locations[f"{api_version}/{kind}"] = (_root(api_version), plural)
        self._locations.setdefault(kind, location)


def _selecting(name: str) -> dict[str, str]:
    escaped = name.replace("\\", "\\\\").replace(",", "\\,").replace("=", "\\=")
    return {"fieldSelector": f"metadata.name={escaped}"}


def _root(api_version: str) -> str:
    return f"/apis/{api_version}" if "/" in api_version else f"/api/{api_version}"


def _kind_of(obj: Object) -> str:
    return f"{obj['apiVersion']}/{obj['kind']}"
