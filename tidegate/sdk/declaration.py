"""What a worker says about the kinds that it uses."""

import inspect
import re
from collections.abc import Callable, Iterable, Mapping
from functools import cache
from typing import Any, Generic, TypeVar, overload

from tidegate.errors import ConfigurationError
from tidegate.schemas.decisions import BY_INDEX, BY_OLDEST
from tidegate.schemas.indexes import expression
from tidegate.schemas.kinds import Kind, Resource
from tidegate.schemas.rbac import Permission

R = TypeVar("R", bound=Resource)
T = TypeVar("T")

# A Resource class reads objects as that class; a bare Kind reads them as plain dicts.
Source = type[Resource] | Kind
Plain = dict[str, Any]
Object = Resource | Mapping[str, Any]

_NAME = re.compile(r"[a-z]([a-z0-9-]{0,46}[a-z0-9])?")


def kind_of(source: Source) -> Kind:
    kind = source if isinstance(source, Kind) else getattr(source, "KIND", None)
    if isinstance(kind, Kind) and (kind is source or hasattr(source, "__struct_fields__")):
        return kind
    name = getattr(source, "__name__", repr(source))
    if isinstance(source, type) and issubclass(source, Resource):
        raise ConfigurationError(f'{name} needs KIND = tidegate.Kind("group/version", "{name}"), with no annotation')
    raise ConfigurationError(f"{name} is not a kind; pass a subclass of tidegate.Resource, or a tidegate.Kind")


def listed(sources: Iterable[Source] | Source) -> list[Source]:
    if isinstance(sources, type | Kind):
        raise ConfigurationError(f"kinds are declared in lists; write [{kind_of(sources).name}]")
    return list(sources)


def _definable(source: Source) -> type[Resource]:
    kind = kind_of(source)
    if isinstance(source, Kind):
        raise ConfigurationError(f"defines= takes subclasses of tidegate.Resource; the CRD of {kind.name} needs fields")
    return source


def check_parameters(function: Callable[..., Any], *parameters: str) -> None:
    try:
        inspect.signature(function).bind(*parameters)
    except TypeError:
        raise ConfigurationError(f"{function.__name__} must take ({', '.join(parameters)})") from None


def default_name(function: Callable[..., Any]) -> str:
    return function.__name__.strip("_").replace("_", "-").lower()


@cache
def sees_status(source: Source) -> bool:
    return isinstance(source, Kind) or "status" in source.__struct_fields__


class Index(Generic[T]):
    """Finds objects by the values of some fields; see `tidegate.schemas.indexes` for their syntax."""

    @overload
    def __init__(self: "Index[R]", source: type[R], *fields: str) -> None: ...
    @overload
    def __init__(self: "Index[Plain]", source: Kind, *fields: str) -> None: ...
    def __init__(self, source: Source, *fields: str) -> None:
        self.source = source
        self.kind = kind_of(source)
        self.text = ",".join(fields)
        try:
            self.expression = expression(self.text)
        except ValueError as error:
            raise ConfigurationError(str(error)) from None
        self.by = BY_INDEX + self.text
        self.by_oldest = BY_OLDEST + self.text
        self.status = sees_status(source) or self.expression.reads_status


class Declaration:
    """Its kinds decide what the watcher watches, what the view holds, and what RBAC grants."""

    def __init__(
        self,
        name: str,
        module: str,
        *,
        reads: Iterable[Source] = (),
        optional: Iterable[Source] = (),
        indexes: Iterable[Index[Any]] = (),
        owns: Iterable[Source] = (),
        writes: Iterable[Source] = (),
        defines: Iterable[type[Resource]] = (),
        deletes: bool = True,
        permissions: Iterable[Permission] = (),
        secrets: bool = False,
        settings: Mapping[str, str] | None = None,
    ) -> None:
        if not _NAME.fullmatch(name):
            raise ConfigurationError(
                f"{name!r} cannot name a worker; pass name= with up to 48 lower-case letters, digits and dashes"
            )
        self.name = name
        self.module = module
        self.indexes = {(index.kind.id, index.text): index for index in indexes}
        self.defines = tuple(map(_definable, listed(defines)))
        self.deletes = deletes
        self.permissions = set(permissions)
        self.secrets = secrets
        self.settings = dict(settings or {})
        self.sources: list[Source] = []
        self.kinds: dict[str, Kind] = {}
        self.optional = self._declare(optional)
        self.owns = self._declare(owns)
        self.writes = self._declare(writes)
        self._declare([*listed(reads), *(index.source for index in self.indexes.values())])

    def _declare(self, sources: Iterable[Source]) -> dict[str, Kind]:
        declared = {}
        for source in listed(sources):
            kind = kind_of(source)
            if self.kinds.setdefault(kind.id, kind) != kind:
                raise ConfigurationError(f"worker {self.name} declares {kind.id} in two ways; use one version of it")
            declared[kind.id] = kind
            self.sources.append(source)
        return declared

    def configure(self, values: Mapping[str, str | None]) -> None:
        """Overrides the declared settings that have a value."""
        self.settings |= {name: value for name in self.settings if (value := values.get(name))}

    def missing(self, argument: str, kind: str) -> ConfigurationError:
        name = kind.partition(".")[0]
        return ConfigurationError(f"worker {self.name} has not declared {kind}; add {name} to its {argument}=[...]")
