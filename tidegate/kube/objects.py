"""Turns an object from the API server into the form that the log holds, without decoding its bulk."""

from typing import NamedTuple

import msgspec

from tidegate.schemas.kinds import Kind
from tidegate.schemas.kubernetes import Secret
from tidegate.schemas.wire import encode

# Annotations in which tools keep a copy of a Secret's values.
_SECRET_COPIES = (
    "kubectl.kubernetes.io/last-applied-configuration",
    "kapp.k14s.io/original",
    "objectset.rio.cattle.io/applied",
    "banzaicloud.com/last-applied",
    "openshift.io/token-secret.value",
)

_fields = msgspec.json.Decoder(dict[str, msgspec.Raw]).decode


class Identity(msgspec.Struct, rename="camel", gc=False):
    name: str = ""
    namespace: str = ""
    uid: str = ""
    resource_version: str = ""
    creation_timestamp: str | None = None


class _Identified(msgspec.Struct, gc=False):
    metadata: Identity


_identity = msgspec.json.Decoder(Identity).decode
_identified = msgspec.json.Decoder(_Identified).decode


def identity_of(raw: bytes) -> Identity:
    return _identified(raw).metadata


class Cleaned(NamedTuple):
    identity: Identity
    body: bytes
    # Hashes of the three aspects of the object. They are valid in this process alone.
    spec: int
    metadata: int
    status: int


def clean(kind: Kind | None, raw: bytes | msgspec.Raw) -> Cleaned:
    """Drops `managedFields` and Secret values. With no kind, the object has been cleaned before."""
    fields = _fields(raw)
    identity = _identity(fields["metadata"])
    metadata = _fields(fields.pop("metadata"))
    metadata.pop("managedFields", None)
    # The items of a list of a built-in kind lack these two.
    header: dict[str, object] = {"apiVersion": fields.pop("apiVersion", ""), "kind": fields.pop("kind", "")}
    if kind:
        header = {"apiVersion": kind.api_version, "kind": kind.name}
        if kind.id == Secret.KIND.id:
            _blank_secret(fields, metadata)
    body = encode(header | {"metadata": metadata} | fields) if kind else b""
    metadata.pop("resourceVersion", None)
    status = bytes(fields.pop("status", b""))
    return Cleaned(identity, body, hash(encode(fields)), hash(encode(metadata)), hash(status))


def _blank_secret(fields: dict[str, msgspec.Raw], metadata: dict[str, msgspec.Raw]) -> None:
    if "data" in fields:
        fields["data"] = msgspec.Raw(encode(dict.fromkeys(_fields(fields["data"]), "")))
    if "annotations" in metadata:
        kept = {key: value for key, value in _fields(metadata["annotations"]).items() if key not in _SECRET_COPIES}
        metadata["annotations"] = msgspec.Raw(encode(kept))
