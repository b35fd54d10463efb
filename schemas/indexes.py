"""Index expressions: they are data, so that the router can evaluate them without any worker's code.

An expression is one or more fields, separated by commas:

    spec.parentRefs[].name            each item of a list
    metadata.labels['example.com/a']  a key with dots
    spec.vipAddresses[]|ip            normalised, as an IP address or to `lower` case
    spec.protocol=tcp                 a default; `=@namespace` is the object's own namespace

An object has one value for each combination of its fields. Fields below the same `[]` come from the same item.
"""

import re
from collections.abc import Callable, Sequence
from functools import cache
from typing import Any, NamedTuple

from tidegate.schemas.addresses import canonical

_EACH = "[]"
_OWN_NAMESPACE = "@namespace"
_NORMALISERS: dict[str, Callable[[str], str]] = {"": str, "ip": canonical, "lower": str.lower}
_STEP = re.compile(r"\[\]|\['[^',]+'\]|[\w-]+")
_FIELD = re.compile(r"(?P<path>[\w-]+(?:\.[\w-]+|\[\]|\['[^',]+'\])*)(?:\|(?P<as>ip|lower))?(?:=(?P<default>.*))?")


class Field(NamedTuple):
    path: tuple[str, ...]
    normalise: Callable[[str], str]
    default: str | None


def _parse(text: str) -> Field:
    match = _FIELD.fullmatch(text.strip())
    if not match:
        raise ValueError(f"{text!r} is not an index field; write a path such as spec.parentRefs[].name")
    path = tuple(step[2:-2] if step.startswith("['") else step for step in _STEP.findall(match["path"]))
    return Field(path, _NORMALISERS[match["as"] or ""], match["default"])


class _Branch:
    """The fields' paths, merged where they start alike."""

    def __init__(self) -> None:
        self.ends: list[int] = []
        self.steps: dict[str, _Branch] = {}

    def rows(self, node: Any) -> list[dict[int, Any]]:
        rows = [dict.fromkeys(self.ends, node)]
        for step, branch in self.steps.items():
            if step == _EACH:
                found = [row for item in node for row in branch.rows(item)] if isinstance(node, list) else []
            else:
                found = branch.rows(node.get(step) if isinstance(node, dict) else None)
            rows = [row | more for row in rows for more in found]
        return rows


class Expression:
    def __init__(self, text: str) -> None:
        self.fields = [_parse(field) for field in text.split(",")]
        self.reads_status = any(field.path[0] == "status" for field in self.fields)
        self._root = _Branch()
        for number, field in enumerate(self.fields):
            branch = self._root
            for step in field.path:
                branch = branch.steps.setdefault(step, _Branch())
            branch.ends.append(number)

    def value(self, parts: Sequence[object]) -> str:
        """The index value for one choice of each field."""
        texts = [
            field.normalise(str(part).lower() if isinstance(part, bool) else str(part))
            for field, part in zip(self.fields, parts, strict=True)
        ]
        if len(texts) == 1:
            return texts[0]
        return "|".join([text.replace("%", "%25").replace("|", "%7C") for text in texts])

    @staticmethod
    def parts(value: str, count: int) -> list[str]:
        if count == 1:
            return [value]
        return [text.replace("%7C", "|").replace("%25", "%") for text in value.split("|")]

    def values(self, body: dict[str, Any]) -> set[str]:
        """Every value under which the object is found."""
        values = set()
        for row in self._root.rows(body):
            parts = []
            for number, field in enumerate(self.fields):
                part = row[number]
                if part is None:
                    part = body["metadata"].get("namespace", "") if field.default == _OWN_NAMESPACE else field.default
                if part is None or isinstance(part, dict | list):
                    break
                parts.append(part)
            else:
                values.add(self.value(parts))
        return values


@cache
def expression(text: str) -> Expression:
    return Expression(text)
