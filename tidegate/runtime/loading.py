"""Finds the workers that a command line names."""

import codecs
import importlib
import importlib.util
import os
import sys
import traceback
from collections.abc import Iterable, Sequence
from difflib import get_close_matches
from importlib.metadata import entry_points
from pathlib import Path
from types import ModuleType

from tidegate.errors import ConfigurationError
from tidegate.sdk.declaration import Declaration

BUILT_IN = "tidegate.workers.catalogue:BUILT_IN"
ENTRY_POINTS = "tidegate.workers"


def load(names: Sequence[str]) -> list[Declaration]:
    """Each name is a worker's, a family's, `module:attribute` or a file. With none, all built-in workers."""
    found: dict[str, Declaration] = {}
    for name in names or [""]:
        for declared in _load(name):
            if found.setdefault(declared.name, declared) is not declared:
                raise ConfigurationError(f"two workers are named {declared.name}; give one of them another name=")
    return list(found.values())


def is_built_in(declared: Declaration) -> bool:
    return declared.module.startswith("tidegate.workers.")


def _load(name: str) -> list[Declaration]:
    if name.endswith(".py") or "/" in name:
        return _within(_import_file(Path(name)), name)
    if ":" in name:
        return _within(_attribute(name), name)
    families = _attribute(BUILT_IN)
    assert isinstance(families, dict)
    built_in = [declared for family in families.values() for declared in family]
    if not name:
        return built_in
    choices = {declared.name: [declared] for declared in built_in} | families
    if name in choices:
        return list(choices[name])
    offered = {point.name: point.value for point in entry_points(group=ENTRY_POINTS)}
    if name in offered:
        return _within(_attribute(offered[name]), name)
    known = sorted({*choices, *offered})
    hint = get_close_matches(name, known, 1)
    advice = f"did you mean {hint[0]}?" if hint else f"name one of {', '.join(known)}, a file.py or a module:attribute"
    raise ConfigurationError(f"there is no worker named {name}; {advice}")


def _within(holder: object, name: str) -> list[Declaration]:
    candidates: Iterable[object] = [holder]
    if isinstance(holder, ModuleType):
        # A worker that the module merely imports is not one of its own.
        candidates = [value for value in vars(holder).values() if getattr(value, "module", None) == holder.__name__]
    elif isinstance(holder, list | tuple):
        candidates = holder
    found = [candidate for candidate in candidates if isinstance(candidate, Declaration)]
    if not found:
        raise ConfigurationError(f"{name} has no worker; decorate a function with @tidegate.worker(...)")
    return found


def _attribute(name: str) -> object:
    module, _, attribute = name.partition(":")
    # Last, so that a file here cannot stand in for an installed module.
    if "" not in sys.path:
        sys.path.append("")
    try:
        found = importlib.import_module(module)
        return getattr(found, attribute) if attribute else found
    except Exception as error:
        raise ConfigurationError(f"cannot load {name}: {_explain(error)}") from None


def _import_file(file: Path) -> ModuleType:
    name = f"tidegate_file_{file.stem.replace('.', '_')}"
    while name in sys.modules:
        if sys.modules[name].__file__ == str(file.resolve()):
            return sys.modules[name]
        name += "_"
    spec = importlib.util.spec_from_file_location(name, file.resolve())
    if not file.is_file() or spec is None or spec.loader is None:
        raise ConfigurationError(f"there is no Python file at {file}")
    # What Windows PowerShell's `>` writes. Python would only complain of null bytes.
    if os.access(file, os.R_OK) and file.read_bytes().startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        raise ConfigurationError(f"{file} is in UTF-16; save it as UTF-8")
    module = sys.modules[name] = importlib.util.module_from_spec(spec)
    sys.path.append(str(file.resolve().parent))
    try:
        spec.loader.exec_module(module)
    except Exception as error:
        del sys.modules[name]
        raise ConfigurationError(f"cannot load {file}: {_explain(error, module.__file__)}") from None
    return module


def _explain(error: Exception, file: str | None = None) -> str:
    lines = [frame.lineno for frame in traceback.extract_tb(error.__traceback__) if frame.filename == file]
    text = str(error) if isinstance(error, ConfigurationError) else f"{type(error).__name__}: {error}"
    return f"line {lines[-1]}: {text}" if lines else text
