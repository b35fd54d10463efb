"""Gateway API's CRDs for a sandbox: from a source that the user names, or else stand-ins."""

import json
from pathlib import Path

from tidegate.sandbox.client import Object
from tidegate.schemas.crds import stand_in
from tidegate.schemas.gateway_api import KINDS
from tidegate.workers.operator.source import read


def load(source: str | None) -> list[Object]:
    return read(source) if source else [stand_in(resource) for resource in KINDS]


def for_roles(source: str | None, directory: Path) -> str:
    """The same source for processes that run in `directory`. Stand-ins are written to a file there."""
    if source:
        return source if "://" in source else str(Path(source).expanduser().resolve())
    path = directory / "gateway-api-stand-ins.json"
    path.write_text(json.dumps({"apiVersion": "v1", "kind": "List", "items": load(None)}))
    return str(path)


def describe(source: str | None) -> str:
    if source:
        return f"Gateway API's CRDs are from {source}."
    return "Gateway API's CRDs are stand-ins that validate nothing; --gateway-api-crds installs the real ones."
