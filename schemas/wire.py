"""The versioned JSON that every message and stored record is written in."""

import hashlib
from contextlib import suppress
from typing import Any, Generic, TypeVar

import msgspec

FORMAT = 1

encode = msgspec.json.Encoder().encode


class Part(msgspec.Struct, frozen=True, rename="camel", omit_defaults=True, gc=False):
    """Base of what a record is made of."""


class Record(msgspec.Struct, frozen=True, kw_only=True, rename="camel", gc=False):
    """Base of a message. Readers ignore fields that they do not know, so adding one keeps the format."""

    format: int = FORMAT


class FormatError(ValueError):
    """A record that this version of Tidegate cannot read."""


class Garbled(FormatError):
    """Not a record of any version."""


class _Any(msgspec.Struct):
    format: int = 0


R = TypeVar("R", bound=Record)


class Decoder(Generic[R]):
    def __init__(self, record: type[R]) -> None:
        self._decode = msgspec.json.Decoder(record).decode

    def __call__(self, data: bytes) -> R:
        try:
            record = self._decode(data)
        except msgspec.DecodeError as error:
            with suppress(msgspec.DecodeError):
                _check(msgspec.json.decode(data, type=_Any).format)
            raise Garbled(f"not a format {FORMAT} record: {error}") from None
        if record.format > FORMAT:
            _check(record.format)
        return record


def _check(format: int) -> None:
    if format > FORMAT:
        raise FormatError(f"a record has format {format}, but this Tidegate reads {FORMAT}: upgrade it")


def digest(*values: object) -> str:
    """A short fingerprint that is the same in every process."""
    return hashlib.blake2b(msgspec.json.encode(values, order="deterministic"), digest_size=8).hexdigest()


def without_nulls(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: without_nulls(item) for key, item in value.items() if item is not None}
    if isinstance(value, list | tuple):
        return [without_nulls(item) for item in value]
    return value
