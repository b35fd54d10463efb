"""Turns a resource type into its CustomResourceDefinition, so that whatever is admitted also decodes.

Kubernetes wants a *structural* schema: no references, and one type at every node. `msgspec.json.schema` gives neither,
so this walks msgspec's type information instead.
"""

import inspect
from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import Any

import msgspec
from msgspec import inspect as types

from tidegate.schemas.kinds import Column, Condition, Resource
from tidegate.schemas.wire import without_nulls

Schema = dict[str, Any]

_AGE = Column("Age", ".metadata.creationTimestamp", "date")
_ENVELOPE = ("apiVersion", "kind", "metadata")
_KEEP_UNKNOWN = "x-kubernetes-preserve-unknown-fields"


class InexpressibleType(TypeError):
    """A field has a type that no CRD can describe."""


def validation(rule: str, message: str) -> msgspec.Meta:
    """A CEL rule for `Annotated`, which the API server checks on every write."""
    return msgspec.Meta(extra_json_schema={"x-kubernetes-validations": [{"rule": rule, "message": message}]})


def crd(resource: type[Resource]) -> dict[str, Any]:
    """The CustomResourceDefinition of a resource type."""
    kind = resource.KIND
    if "." not in kind.group:
        raise InexpressibleType(
            f"{resource.__name__}: a custom resource needs an API group with a dot, "
            f"such as example.com/v1, not {kind.api_version!r}"
        )
    schema = _schema(types.type_info(resource), _Place(resource.__name__))
    if name := resource.ONLY_NAME:
        message = f"there is one {kind.name}, and it must be named {name}"
        schema["x-kubernetes-validations"] = [{"rule": f"self.metadata.name == '{name}'", "message": message}]
    version: dict[str, Any] = {
        "name": kind.version,
        "served": True,
        "storage": True,
        "schema": {"openAPIV3Schema": schema},
        "additionalPrinterColumns": [_column(column) for column in (*resource.COLUMNS, _AGE)],
    }
    if "status" in schema["properties"]:
        version["subresources"] = {"status": {}}
    names: dict[str, Any] = {"kind": kind.name, "plural": kind.plural, "singular": kind.name.lower()}
    if resource.SHORT_NAMES:
        names["shortNames"] = list(resource.SHORT_NAMES)
    return {
        "apiVersion": "apiextensions.k8s.io/v1",
        "kind": "CustomResourceDefinition",
        "metadata": {"name": f"{kind.plural}.{kind.group}"},
        "spec": {
            "group": kind.group,
            "names": names,
            "scope": "Namespaced" if kind.namespaced else "Cluster",
            "versions": [version],
        },
    }


@dataclass(frozen=True)
class _Place:
    """Where the walk is in a resource."""

    path: str
    enclosing: tuple[type, ...] = ()
    in_status: bool = False

    def refuse(self, why: str) -> InexpressibleType:
        return InexpressibleType(f"{self.path} cannot be part of a CRD: {why}")


def _column(column: Column) -> Schema:
    return _present(name=column.name, jsonPath=column.json_path, type=column.type, priority=1 if column.wide else None)


def _schema(info: types.Type, place: _Place) -> Schema:
    match info:
        case types.Metadata():
            return _schema(info.type, place) | (info.extra_json_schema or {})
        case types.AnyType() | types.RawType():
            return {_KEEP_UNKNOWN: True}
        case types.BoolType():
            return {"type": "boolean"}
        case types.IntType():
            return {"type": "integer", "format": "int64"} | _bounds(info)
        case types.FloatType():
            return {"type": "number"} | _bounds(info)
        case types.StrType():
            return _present(type="string", minLength=info.min_length, maxLength=info.max_length, pattern=info.pattern)
        case types.DateTimeType():
            return {"type": "string", "format": "date-time"}
        case types.LiteralType():
            return _choice(info.values, place)
        case types.EnumType():
            return _choice((member.value for member in info.cls), place)
        case types.UnionType():
            return _union(info, place)
        case types.VarTupleType() | types.ListType() | types.SetType() | types.FrozenSetType():
            return _array(info, place)
        case types.DictType():
            return _map(info, place)
        case types.StructType():
            return _object(info, place)
    name = info.cls.__name__ if isinstance(info, types.CustomType) else type(info).__name__.removesuffix("Type")
    raise place.refuse(f"{name} is not supported; use str, int, float, bool, Literal, tuple[X, ...], dict or a Model")


def _bounds(info: types.IntType | types.FloatType) -> Schema:
    bounds = _present(minimum=info.ge, maximum=info.le, multipleOf=info.multiple_of)
    if info.gt is not None:
        bounds |= {"minimum": info.gt, "exclusiveMinimum": True}
    if info.lt is not None:
        bounds |= {"maximum": info.lt, "exclusiveMaximum": True}
    return bounds


def _choice(values: Iterable[object], place: _Place) -> Schema:
    choices = list(values)
    for python_type, name in ((str, "string"), (int, "integer")):
        if all(type(choice) is python_type for choice in choices):
            return {"type": name, "enum": choices}
    raise place.refuse("its choices must be all strings or all integers")


def _union(info: types.UnionType, place: _Place) -> Schema:
    # None means absent: the API server drops a null from a field that is not marked nullable.
    members = [_schema(member, place) for member in info.types if not isinstance(member, types.NoneType)]
    if len(members) == 1:
        return members[0]
    if sorted(member.get("type", "") for member in members) == ["integer", "string"]:
        if any("enum" in member for member in members):
            raise place.refuse("a union of int and str cannot limit its choices")
        limits = {key: value for member in members for key, value in member.items() if key not in ("type", "format")}
        return limits | {"x-kubernetes-int-or-string": True}
    raise place.refuse("the only unions are X | None and int | str; use a Model with optional fields")


def _array(info: types.CollectionType, place: _Place) -> Schema:
    items = _schema(info.item_type, replace(place, path=f"{place.path}[]"))
    schema = _present(type="array", items=items, minItems=info.min_length, maxItems=info.max_length)
    item = _bare(info.item_type)
    if isinstance(item, types.StructType) and issubclass(item.cls, Condition):
        # Keyed by type, so that each controller owns its own conditions.
        schema |= {"x-kubernetes-list-type": "map", "x-kubernetes-list-map-keys": ["type"]}
    elif isinstance(info, types.SetType | types.FrozenSetType):
        if items.get("type") in ("object", "array", None):
            raise place.refuse("a set holds only strings, numbers or booleans; use a tuple")
        schema["x-kubernetes-list-type"] = "set"
    return schema


def _map(info: types.DictType, place: _Place) -> Schema:
    if _bare(info.key_type) not in (types.StrType(), types.AnyType()):
        raise place.refuse("the keys of a map must be plain strings")
    schema = _present(type="object", minProperties=info.min_length, maxProperties=info.max_length)
    values = _schema(info.value_type, replace(place, path=f"{place.path}[*]"))
    return schema | (values if values == {_KEEP_UNKNOWN: True} else {"additionalProperties": values})


def _object(info: types.StructType, place: _Place) -> Schema:
    if info.cls in place.enclosing:
        raise place.refuse(f"{info.cls.__name__} contains itself")
    if info.array_like or info.tag is not None:
        raise place.refuse(f"{info.cls.__name__} is tagged or array-like")
    is_root = not place.enclosing
    properties: Schema = {}
    required: list[str] = []
    if is_root:
        properties = {"apiVersion": {"type": "string"}, "kind": {"type": "string"}, "metadata": {"type": "object"}}
    for field in info.fields:
        name = field.encode_name
        if is_root and name in _ENVELOPE:
            continue
        is_status = is_root and name == "status"
        inside = _Place(f"{place.path}.{name}", (*place.enclosing, info.cls), place.in_status or is_status)
        properties[name] = _schema(field.type, inside)
        if field.required and is_status:
            raise inside.refuse("a new object has no status, so the field needs a default")
        if field.required:
            required.append(name)
        # A defaulted status would claim things that no controller has decided.
        elif not inside.in_status and (default := _default(field)) is not None:
            properties[name]["default"] = default
    description = inspect.cleandoc(info.cls.__doc__).split("\n\n")[0] if info.cls.__doc__ else None
    return _present(type="object", description=description, properties=properties, required=required or None)


def _default(field: types.Field) -> object:
    """The field's default as JSON, or None where storing it would only be noise: an empty string, list or map."""
    value = field.default if field.default_factory is msgspec.NODEFAULT else field.default_factory()
    if value is msgspec.NODEFAULT or value is msgspec.UNSET:
        return None
    # In full, because the API server checks a default against CEL rules without defaulting the fields inside it.
    default = without_nulls(msgspec.to_builtins(value, order="deterministic"))
    return None if default in ("", [], {}) and not isinstance(value, msgspec.Struct) else default


def _bare(info: types.Type) -> types.Type:
    return info.type if isinstance(info, types.Metadata) else info


def _present(**keywords: object) -> Schema:
    return {keyword: value for keyword, value in keywords.items() if value is not None}


def stand_in(resource: type[Resource]) -> dict[str, Any]:
    """A CRD for someone else's kind that admits any object, and neither validates nor defaults it."""
    definition = crd(resource)
    definition["metadata"]["annotations"] = {"api-approved.kubernetes.io": "unapproved, a stand-in made by Tidegate"}
    definition["spec"]["versions"][0]["schema"] = {"openAPIV3Schema": {"type": "object", _KEEP_UNKNOWN: True}}
    return definition
