"""What the benchmarks run on."""

import os
import platform
import re
import subprocess
from importlib import metadata
from pathlib import Path

import psutil

from tidegate.sandbox import programs
from tidegate.sandbox.network.namespaces import SEARCH_PATH


def hardware() -> str:
    model = re.search(r"model name\s*: (.+)", Path("/proc/cpuinfo").read_text())
    cores, memory = len(os.sched_getaffinity(0)), psutil.virtual_memory().total / 2**30
    return f"{cores} cores of {model[1] if model else platform.machine()}, {memory:.0f} GiB"


def versions() -> dict[str, str]:
    kubernetes = programs.kubernetes_programs()
    found = {
        "Tidegate": _printed(r"\w+(-dirty)?", "git", "-C", Path(__file__).parent, "describe", "--always", "--dirty"),
        "Python": platform.python_version(),
        "Linux": platform.release().partition("-")[0],
        "Kubernetes and kube-proxy": _version(kubernetes / "kube-proxy", "--version"),
        "etcd": _version(kubernetes / "etcd", "--version"),
        "NATS": _version(programs.nats_server(), "--version"),
        "kopf": next((package.version for package in metadata.distributions(name="kopf")), ""),
        **{name: _version(name.lower(), "-v") for name in ("nft", "HAProxy", "nginx", "wrk")},
    }
    return {name: version for name, version in found.items() if version}


def _version(*command: str | Path) -> str:
    return _printed(r"\d+\.\d+\.\d+", *command)


def _printed(pattern: str, *command: str | Path) -> str:
    """Empty if the program is not installed."""
    try:
        result = subprocess.run(command, env={"PATH": SEARCH_PATH}, capture_output=True, text=True, timeout=60)
    except OSError:
        return ""
    found = None if result.stderr.startswith("fatal") else re.search(pattern, result.stdout + result.stderr)
    return found[0] if found else ""
