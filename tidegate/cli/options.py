"""Flags that commands share. Each has a `TIDEGATE_*` variable."""

import re
from collections.abc import Callable, Mapping
from dataclasses import fields
from typing import Any, TypeVar

import click

from tidegate.schemas.names import DEFAULT_POOL_NAMESPACE, IMAGE
from tidegate.schemas.subjects import PREFIX_PATTERN
from tidegate.settings import Settings

F = TypeVar("F", bound=Callable[..., Any])

_DEFAULTS = Settings()


class Quantity(click.ParamType[float]):
    """A number with a unit, or several, as in 1h30m."""

    def __init__(self, name: str, units: dict[str, float], example: str, least: float = 0) -> None:
        self.name = name
        self._units = units
        self._example = example
        self._least = least
        self._term = re.compile(rf"(\d+(?:\.\d+)?)\s*({'|'.join(sorted(units, key=len, reverse=True))})")

    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> float:
        text = str(value).strip().lower()
        if not text or self._term.sub("", text).strip():
            self.fail(f"{value!r} is not a {self.name}; write one such as {self._example}", param, ctx)
        amount = sum(float(number) * self._units[unit] for number, unit in self._term.findall(text))
        if amount < self._least:
            self.fail(f"{value!r} is too small; the least is {self._least:g}", param, ctx)
        return amount


_SECONDS: dict[str, float] = {"": 1, "ms": 0.001, "s": 1, "m": 60, "h": 3600, "d": 86400}
_BYTES: dict[str, float] = {"": 1, "b": 1}
for _power, _letter in enumerate("kmgt", 1):
    _BYTES |= {_letter + unit: 1024**_power for unit in ("i", "ib")} | {
        _letter + unit: 1000**_power for unit in ("", "b")
    }

DURATION = Quantity("duration", _SECONDS, "30s, 5m or 24h")
SOME_SECONDS = Quantity("duration", _SECONDS, "30s, 5m or 24h", least=1)
SIZE = Quantity("size", _BYTES, "512Mi or 2Gi", least=1)


def option(flag: str, *short: str, help: str, also: str | None = None, **details: Any) -> Callable[[F], F]:
    name = flag.removeprefix("--").replace("-", "_")
    if hasattr(_DEFAULTS, name):
        details.setdefault("default", getattr(_DEFAULTS, name))
    details.setdefault("show_default", True)
    variables = [f"TIDEGATE_{name.upper()}", *([also] if also else [])]
    return click.option(flag, *short, envvar=variables, help=help, **details)


def together(*decorators: Callable[[Any], Any]) -> Callable[[F], F]:
    def decorate(command: F) -> F:
        for decorator in reversed(decorators):
            command = decorator(command)
        return command

    return decorate


def settings(flags: Mapping[str, Any]) -> Settings:
    return Settings(**{field.name: flags[field.name] for field in fields(Settings) if field.name in flags})


def _prefix(ctx: click.Context, param: click.Parameter, value: str) -> str:
    if not PREFIX_PATTERN.fullmatch(value):
        raise click.BadParameter("use up to 32 lower-case letters, digits and dashes, starting with a letter")
    return value


nats = together(
    option("--nats-url", also="NATS_URL", metavar="URL", help="NATS servers, separated by commas. Also NATS_URL."),
    option("--nats-creds", metavar="FILE", help="A NATS credentials file."),
    option("--nats-ca", metavar="FILE", help="The authority that signed NATS's certificate."),
    option("--nats-cert", metavar="FILE", help="A client certificate."),
    option("--nats-key", metavar="FILE", help="Its key."),
    option("--nats-secret-dir", metavar="DIR", help="Has any of user, password, creds, ca.crt, tls.crt and tls.key."),
    option("--prefix", callback=_prefix, help="Starts every subject and stream, so installations can share a NATS."),
)
kubeconfig = option(
    "--kubeconfig",
    also="KUBECONFIG",
    metavar="FILE",
    help="Also KUBECONFIG. Without one: the pod's account, or ~/.kube/config.",
)
output = option("--output", "-o", type=click.Choice(["text", "json"]), default="text", help="The format.")

role = together(
    nats,
    option("--listen", metavar="[HOST]:PORT", help="Serve /metrics, /healthz and /readyz there."),
    option("--stuck-after", type=SOME_SECONDS, show_default="30s", help="/healthz fails once the loop stalls so long."),
    option("--replicas", type=click.IntRange(1, 5), help="Copies of each stream, when it is created."),
    option(
        "--log-level", type=click.Choice(["debug", "info", "warning", "error"]), default="info", help="What to log."
    ),
    option(
        "--log-format", type=click.Choice(["auto", "json", "text"]), default="auto", help="auto: text on a terminal."
    ),
)
history = together(
    option("--window", type=SOME_SECONDS, show_default="24h", help="How much history the streams keep."),
    option("--grace", type=DURATION, show_default="5m", help="History this recent is kept whatever the other limits."),
    option("--max-log-bytes", type=SIZE, show_default="1Gi", help="A stream larger than this has a shorter window."),
)
watching = together(
    option("--all-kinds", is_flag=True, help="Publish every watchable kind, not only the declared ones."),
    option("--watch-timeout", type=SOME_SECONDS, show_default="30s", help="How long one watch request lasts."),
    option("--relist", type=SOME_SECONDS, show_default="1h", help="How often each kind is listed in full."),
)
routing = option(
    "--resync", type=DURATION, show_default="5m", help="How often every key is reconciled anyway; 0: never."
)
worker_settings = together(
    option(
        "--default-pool-namespace",
        show_default=DEFAULT_POOL_NAMESPACE,
        help="Where the AddressPool named default serves Gateways that name none.",
    ),
    option(
        "--gateway-api-crds",
        metavar="FILE|DIR|URL",
        show_default="the official release",
        help="What the operator installs.",
    ),
    option("--image", show_default=IMAGE, help="The node agents' image, unless the GatewayAPI names one."),
    option("--node-nats-url", metavar="URL", show_default="--nats-url", help="How node agents reach NATS."),
    option("--node-credentials-secret", metavar="NAME", help="The Secret with their NATS credentials."),
)
sandbox_crds = option(
    "--gateway-api-crds", metavar="FILE|DIR|URL", show_default="stand-ins", help="The Gateway API CRDs to install."
)
working = together(
    option("--concurrency", type=click.IntRange(1, 4096), help="Reconciles at once, for each worker."),
    worker_settings,
)
