"""Keeps Secret values out of whatever is recorded or logged."""

import base64
import binascii
import json
from collections.abc import Mapping
from contextlib import suppress
from typing import Any
from urllib.parse import quote


class Redactor:
    def __init__(self) -> None:
        self._spellings: set[str] = set()

    def __bool__(self) -> bool:
        return bool(self._spellings)

    def add(self, value: bytes) -> None:
        """Remembers the forms in which a value usually ends up in a message."""
        self._spellings.add(base64.b64encode(value).decode())
        for form in (value, value.strip()):
            text = form.decode(errors="replace")
            self._spellings |= {text, repr(form)[2:-1], repr(text)[1:-1], json.dumps(text)[1:-1], quote(form, safe="")}
        self._spellings.discard("")

    def add_secret(self, body: Mapping[str, Any]) -> None:
        for text in body.get("stringData", {}).values():
            self.add(str(text).encode())
        for encoded in body.get("data", {}).values():
            self.add(str(encoded).encode())
            with suppress(binascii.Error, ValueError):
                self.add(base64.b64decode(str(encoded)))

    def __call__(self, text: str) -> str:
        for spelling in sorted(self._spellings, key=len, reverse=True):
            text = text.replace(spelling, "[secret]")
        return text
