"""Tidegate's write requests, exactly, from the API server's audit log.

A request is logged before it is served, so one whose effect has been seen is always counted. So are refused requests
and those that changed nothing. Tidegate is every user but the admin and Kubernetes' own components.

    writes.reset()
    ...
    assert writes.since_reset(resource="networkrules", namespace=namespace) == []
"""

import json
from dataclasses import dataclass

from tidegate.sandbox.apiserver import ADMIN, CONTROLLER_MANAGER

POLICY = {
    "apiVersion": "audit.k8s.io/v1",
    "kind": "Policy",
    "rules": [
        {"level": "None", "users": [ADMIN, CONTROLLER_MANAGER, "system:apiserver"]},
        {"level": "Metadata", "verbs": ["create", "update", "patch", "delete", "deletecollection"]},
    ],
}


def audit_flags(directory):
    policy = directory / "audit-policy.json"
    policy.write_text(json.dumps(POLICY))
    return [
        f"--audit-policy-file={policy}",
        f"--audit-log-path={directory / 'audit.log'}",
        "--audit-log-mode=blocking",
        "--audit-log-maxsize=10000",  # megabytes; a rotation would lose the reader's place
    ]


@dataclass(frozen=True)
class Write:
    user: str
    verb: str
    resource: str | None
    subresource: str | None
    namespace: str | None
    name: str | None
    code: int | None  # None until the request has been answered


class WriteLog:
    def __init__(self, directory):
        self._path = directory / "audit.log"
        self.reset()

    def reset(self):
        self._offset = self._path.stat().st_size

    def since_reset(self, **wanted):
        """The writes, oldest first, whose fields have the `wanted` values."""
        with self._path.open("rb") as log:
            log.seek(self._offset)
            entries = [json.loads(line) for line in log if line.startswith(b'{"kind"') and line.endswith(b"\n")]
        received = {entry["auditID"] for entry in entries if entry["stage"] == "RequestReceived"}
        latest = {entry["auditID"]: entry for entry in entries if entry["auditID"] in received}
        writes = map(_write, latest.values())
        return [write for write in writes if all(getattr(write, field) == value for field, value in wanted.items())]


def _write(entry):
    target = entry.get("objectRef", {})
    return Write(
        user=entry["user"].get("username", ""),
        verb=entry["verb"],
        resource=target.get("resource"),
        subresource=target.get("subresource"),
        namespace=target.get("namespace"),
        name=target.get("name"),
        code=entry.get("responseStatus", {}).get("code"),
    )
