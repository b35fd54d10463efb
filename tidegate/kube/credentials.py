"""Finds the cluster and our credentials, through kubernetes-asyncio."""

import asyncio
import os
from pathlib import Path
from urllib.parse import urlsplit
from urllib.request import getproxies, proxy_bypass

import yaml

from tidegate.errors import ConfigurationError
from tidegate.kube.library import Configuration, load_incluster_config, load_kube_config
from tidegate.schemas.addresses import defect

_PLUGIN_SECONDS = 60


async def load(kubeconfig: str | None) -> Configuration:
    """Reads every file and runs any exec plugin again, so calling it again picks up rotated credentials."""
    configuration = Configuration()
    # Each watch keeps a connection, and --all-kinds has more watches than the default pool.
    configuration.connection_pool_maxsize = 0
    in_cluster = not kubeconfig and "KUBERNETES_SERVICE_HOST" in os.environ
    path = kubeconfig or str(Path.home() / ".kube" / "config")
    if not in_cluster and not any(Path(file).expanduser().is_file() for file in path.split(os.pathsep)):
        raise ConfigurationError(f"no kubeconfig at {path}; set KUBECONFIG, or run `tidegate dev` for a sandbox")
    try:
        if in_cluster:
            load_incluster_config(configuration, try_refresh_token=False)
        else:
            async with asyncio.timeout(_PLUGIN_SECONDS):
                await load_kube_config(path, client_configuration=configuration, persist_config=False)
    except Exception as error:
        source = "the pod's ServiceAccount" if in_cluster else f"the kubeconfig {path}"
        raise ConfigurationError(f"cannot use {source} ({_cause(error)}); correct it or set KUBECONFIG") from None
    # Left to aiohttp, the environment is searched for a proxy on a thread at every request, which doubles its cost.
    configuration.trust_env = False
    configuration.proxy = configuration.proxy or _proxy_from_environment(str(configuration.host))
    return configuration


def _proxy_from_environment(server: str) -> str | None:
    """As kubectl does, it never sends loopback through a proxy."""
    url = urlsplit(server)
    if url.hostname == "localhost" or defect(url.hostname or "") == "loopback" or proxy_bypass(url.netloc):
        return None
    return getproxies().get(url.scheme)


def _cause(error: Exception) -> str:
    if isinstance(error, TimeoutError):
        return f"its credential plugin did not answer in {_PLUGIN_SECONDS} s"
    # YAML's own message quotes the line, which may hold a token.
    if isinstance(error, yaml.MarkedYAMLError) and error.problem_mark:
        return f"line {error.problem_mark.line + 1} is not valid YAML"
    return " ".join(str(error).split()) or type(error).__name__


def transport_identity(configuration: Configuration) -> tuple[object, ...]:
    """Differs when open connections are of no more use."""
    files = (configuration.ssl_ca_cert, configuration.cert_file, configuration.key_file)
    return (configuration.host, *(Path(file).read_bytes() for file in files if file))
