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
from operator import itemgetter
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


# The values of some fields, one row for each combination that is found below a node of an object.
_Rows = list[tuple[str, ...]]
_Reader = Callable[[Any, str], _Rows]


def _text(field: Field, part: object, escaped: bool) -> str:
    text = field.normalise(
        part if isinstance(part, str) else str(part).lower() if isinstance(part, bool) else str(part)
    )
    return text.replace("%", "%25").replace("|", "%7C") if escaped and ("%" in text or "|" in text) else text


def _compile(fields: list[tuple[int, Field]], order: list[int], escaped: bool) -> _Reader:
    """A reader for these fields, whose paths start at the same node. Notes the order of its columns in `order`."""
    leaves: list[Field] = []
    lists: dict[tuple[str, ...], list[tuple[int, Field]]] = {}
    for number, field in fields:
        if _EACH in field.path:
            at = field.path.index(_EACH)
            lists.setdefault(field.path[:at], []).append((number, field._replace(path=field.path[at + 1 :])))
        else:
            leaves.append(field)
            order.append(number)
    branches = [(path, _compile(below, order, escaped)) for path, below in lists.items()]

    def read(node: Any, namespace: str) -> _Rows:
        row = []
        for field in leaves:
            part = node
            for step in field.path:
                part = part.get(step) if type(part) is dict else None
            if part is None:
                part = namespace if field.default == _OWN_NAMESPACE else field.default
            if part is None or type(part) in (dict, list):
                return []
            row.append(_text(field, part, escaped))
        rows = [tuple(row)]
        for path, branch in branches:
            items = node
            for step in path:
                items = items.get(step) if type(items) is dict else None
            if type(items) is not list:
                return []
            rows = [start + rest for item in items for rest in branch(item, namespace) for start in rows]
        return rows

    return read


class Expression:
    def __init__(self, text: str) -> None:
        self.fields = [_parse(field) for field in text.split(",")]
        self.reads_status = any(field.path[0] == "status" for field in self.fields)
        self._escaped = len(self.fields) > 1
        order: list[int] = []
        self._read = _compile(list(enumerate(self.fields)), order, self._escaped)
        self._reorder: Callable[[tuple[str, ...]], tuple[str, ...]] = (
            tuple if order == sorted(order) else itemgetter(*map(order.index, range(len(order))))
        )

    def value(self, parts: Sequence[object]) -> str:
        """The index value for one choice of each field."""
        return "|".join([_text(field, part, self._escaped) for field, part in zip(self.fields, parts, strict=True)])

    @staticmethod
    def parts(value: str, count: int) -> list[str]:
        if count == 1:
            return [value]
        return [text.replace("%7C", "|").replace("%25", "%") for text in value.split("|")]

    def values(self, body: dict[str, Any]) -> set[str]:
        """Every value under which the object is found."""
        return {"|".join(self._reorder(row)) for row in self._read(body, body["metadata"].get("namespace", ""))}


@cache
def expression(text: str) -> Expression:
    return Expression(text)
