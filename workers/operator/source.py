"""Reads Gateway API's CRDs from a file, a directory or a URL."""

import hashlib
import json
from http.client import HTTPException
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit
from urllib.request import urlopen

import yaml

from tidegate.errors import TidegateError
from tidegate.schemas.gateway_api import GROUP, VERSION

RELEASE = f"https://github.com/kubernetes-sigs/gateway-api/releases/download/{VERSION}/standard-install.yaml"
RELEASE_DIGEST = "a56805f9f39aca57a6ce85186c4869d7c2973d4cc44ec06fa9c969c96f90cdf7"

_LARGEST = 16 << 20
_SUFFIXES = (".yaml", ".yml", ".json")
_TIMEOUT_SECONDS = 20


class SourceError(TidegateError):
    pass


class _Loader(getattr(yaml, "CSafeLoader", yaml.SafeLoader)):  # type: ignore[misc]
    """Leaves dates and `=` as text, as Kubernetes does."""


for _tag in ("timestamp", "value"):
    _Loader.add_constructor(f"tag:yaml.org,2002:{_tag}", yaml.SafeLoader.construct_yaml_str)


def content_digest(crds: list[dict[str, Any]]) -> str:
    """Of what the CRDs say, not of how they are written."""
    return hashlib.sha256(json.dumps(crds, sort_keys=True, separators=(",", ":")).encode()).hexdigest()


def read(source: str) -> list[dict[str, Any]]:
    """The CRDs of Gateway API's group, sorted by name. Anything else in the source is ignored."""
    crds: dict[str, dict[str, Any]] = {}
    where = source
    try:
        for where, content in _contents(source):  # noqa: B007 (the error names it)
            if len(content) > _LARGEST:
                raise ValueError(f"it is larger than {_LARGEST >> 20} MiB")
            for document in yaml.load_all(content, _Loader):
                for found in filter(_is_ours, _items(document)):
                    if crds.setdefault(found["metadata"]["name"], found) != found:
                        raise ValueError(f"{found['metadata']['name']} is defined twice, differently")
    except (OSError, HTTPException, ValueError, yaml.YAMLError) as error:
        raise SourceError(f"cannot read Gateway API CRDs from {where}: {' '.join(str(error).split())}") from None
    if not crds:
        raise SourceError(f"{source} has no CustomResourceDefinition of {GROUP}; correct --gateway-api-crds")
    ordered = [crd for _, crd in sorted(crds.items())]
    if source == RELEASE and content_digest(ordered) != RELEASE_DIGEST:
        raise SourceError(f"the CRDs at {source} are not those of Gateway API {VERSION}; their digest differs")
    return ordered


def _contents(source: str) -> list[tuple[str, bytes]]:
    if urlsplit(source).scheme in ("http", "https"):
        with urlopen(source, timeout=_TIMEOUT_SECONDS) as response:
            return [(source, response.read(_LARGEST + 1))]
    path = Path(source.removeprefix("file://")).expanduser()
    files = [path]
    if path.is_dir():
        files = sorted(file for file in path.iterdir() if file.suffix.lower() in _SUFFIXES and file.name[0] != ".")
    contents = []
    for file in files:
        with file.open("rb") as stream:
            contents.append((str(file), stream.read(_LARGEST + 1)))
    return contents


def _items(document: Any) -> list[Any]:
    """`kubectl get -o yaml` writes a list."""
    items = document.get("items") if isinstance(document, dict) else None
    return items if isinstance(items, list) else [document]


def _is_ours(found: Any) -> bool:
    match found:
        case {"kind": "CustomResourceDefinition", "metadata": {"name": str()}, "spec": {"group": group}}:
            return bool(group == GROUP)
    return False
