"""The parts of kubernetes-asyncio that we use: credentials and connections.

Its packages' `__init__` files import a thousand generated classes, which take 40 MB and a third of a second. Those
files are put off until someone asks for a name in them, so a worker can still use all of the library.
"""

import importlib
import importlib.util
import sys
from types import ModuleType
from typing import Any


def _put_off(name: str) -> ModuleType:
    if name in sys.modules:
        return sys.modules[name]
    spec = importlib.util.find_spec(name)
    assert spec is not None
    package = sys.modules[name] = importlib.util.module_from_spec(spec)
    parent, _, child = name.rpartition(".")
    if parent:
        setattr(sys.modules[parent], child, package)

    def load(attribute: str) -> Any:
        assert spec.loader is not None
        if attribute.startswith("_") and attribute not in ("__version__", "__all__"):
            raise AttributeError(attribute)
        del vars(package)["__getattr__"]
        spec.loader.exec_module(package)
        return getattr(package, attribute)

    vars(package)["__getattr__"] = load
    return package


_put_off("kubernetes_asyncio")
_client = _put_off("kubernetes_asyncio.client")
_put_off("kubernetes_asyncio.client.models")

from kubernetes_asyncio.client.configuration import Configuration  # noqa: E402
from kubernetes_asyncio.client.rest import RESTClientObject  # noqa: E402

# The two names that the library's own `config` package takes from `client`.
vars(_client)["Configuration"] = Configuration
vars(_client)["ApiClient"] = importlib.import_module("kubernetes_asyncio.client.api_client").ApiClient

from kubernetes_asyncio.config import load_incluster_config, load_kube_config  # noqa: E402

__all__ = ["Configuration", "RESTClientObject", "load_incluster_config", "load_kube_config"]
