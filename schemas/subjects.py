"""Every NATS subject and stream name."""

import re
from urllib.parse import unquote

from tidegate.schemas.wire import digest

PREFIX_PATTERN = re.compile(r"[a-z][a-z0-9-]{0,31}")

# NATS closes a connection whose control line passes 4 kB, and RBAC names have no length limit.
_LONGEST_TOKEN = 1024
_PLAIN = re.compile(r"[A-Za-z0-9-]+")
_ESCAPED = re.compile(r"[^A-Za-z0-9.-]")


def token(text: str) -> str:
    """Makes any text one subject token: a dot or nothing becomes `_`, and other signs are percent-encoded."""
    if _PLAIN.fullmatch(text):
        escaped = text
    elif text == ".":
        escaped = "%2E"
    else:
        escaped = _ESCAPED.sub(lambda sign: "".join(f"%{byte:02X}" for byte in sign[0].encode()), text)
        escaped = escaped.replace(".", "_") or "_"
    return escaped if len(escaped) <= _LONGEST_TOKEN else f"{escaped[: _LONGEST_TOKEN - 17]}~{digest(text)}"


def untoken(escaped: str) -> str:
    """Undoes `token`, except for one so long that it was shortened; a message's body always has the full name."""
    return "" if escaped == "_" else unquote(escaped.replace("_", "."))


def kind_tokens(kind: str) -> str:
    name, _, group = kind.partition(".")
    return f"{token(group)}.{token(name)}"


class Subjects:
    """The names of one installation."""

    def __init__(self, prefix: str) -> None:
        self.prefix = prefix
        stream = prefix.upper()
        self.events_stream = f"{stream}_EVENTS"
        self.work_stream = f"{stream}_WORK"
        self.decisions_stream = f"{stream}_DECISIONS"
        self.leases_bucket = f"{stream}_LEASES"
        self.registry_bucket = f"{stream}_REGISTRY"

        self.events = f"{prefix}.event."
        self.work = f"{prefix}.work."
        self.decisions = f"{prefix}.decision."

        # The log's own records share the stream of events, so that they are ordered with them and lost with them.
        self.log = f"{prefix}.log."
        self.epoch = f"{self.log}epoch"
        self.horizon = f"{self.log}horizon"
        self.part = f"{self.log}part"
        self.kind_states = f"{self.log}kind."

        # Outside every stream.
        self.unchanged = f"{prefix}.unchanged."
        self.router_control = f"{prefix}.router.control"
        self.router_status = f"{prefix}.router.status"

    def kind_events(self, kind: str) -> str:
        return f"{self.events}{kind_tokens(kind)}."

    def event(self, kind: str, namespace: str, name: str) -> str:
        return f"{self.kind_events(kind)}{token(namespace)}.{token(name)}"

    def kind_state(self, kind: str) -> str:
        return f"{self.kind_states}{kind_tokens(kind)}"

    def item(self, worker: str, namespace: str, name: str) -> str:
        return f"{self.work}{worker}.{token(namespace)}.{token(name)}"

    def decision(self, worker: str, namespace: str, name: str) -> str:
        return f"{self.decisions}{worker}.{token(namespace)}.{token(name)}"
