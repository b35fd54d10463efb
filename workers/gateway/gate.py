"""The configuration that a Gateway is built from: only ever one that its class has validated."""

from contextlib import suppress
from typing import Any, NamedTuple

import msgspec

from tidegate import Model, Reading
from tidegate.schemas import names
from tidegate.schemas.gateway_api import GatewayClass, GatewayIntent
from tidegate.schemas.resources import AddressClaim
from tidegate.schemas.resources.configurations import Configuration
from tidegate.workers.gateway import parameters
from tidegate.workers.gateway.attachment import Problem
from tidegate.workers.gateway.merge import defaults, merge

_LONGEST_SHOWN_LIST = 20


class Effective(Model, frozen=True):
    """Kept in the Gateway's claims, where a tenant cannot edit it."""

    gateway_class: str
    configuration: Configuration
    origins: dict[str, str]
    # The Gateway's last valid settings, which stand in for invalid ones.
    own: Configuration = Configuration()
    # The pool's, so that they stay in force if the pool is deleted.
    backend_ranges: tuple[str, ...] = ()

    def encode(self) -> str:
        return msgspec.json.encode(self).decode()

    def describe(self) -> str:
        """Each value beside its origin, for people."""
        values = msgspec.to_builtins(self.configuration)
        flat: dict[str, Any] = {f"tags[{key}]": value for key, value in values.pop("tags").items()}
        flat |= {
            f"loadBalancerAttributes[{each['key']}]": each["value"] for each in values.pop("loadBalancerAttributes")
        }
        for entry in values.pop("listenerConfigurations"):
            listener = entry.pop("protocolPort")
            flat[f"listenerConfigurations[{listener}]"] = _shortened(entry)
        flat |= _shortened(values)
        return msgspec.json.encode(
            {path: {"value": flat[path], "from": origin} for path, origin in self.origins.items()}
        ).decode()


def _shortened(values: dict[str, Any]) -> dict[str, Any]:
    """Annotations are limited in size."""
    ranges = values["sourceRanges"]
    if ranges and len(ranges) > _LONGEST_SHOWN_LIST:
        ranges = [*ranges[:_LONGEST_SHOWN_LIST], f"and {len(ranges) - _LONGEST_SHOWN_LIST} more"]
    return {key: value for key, value in (values | {"sourceRanges": ranges}).items() if value is not None}


class Gate(NamedTuple):
    # What to build from: the current merge, or else the last one, or nothing for a Gateway that never had one.
    effective: Effective | None
    # Why it is not the current merge.
    problem: Problem | None = None
    # The class's own worker is about to end the wait, so it is not worth a word on a Gateway that is serving.
    brief: bool = False


def last_effective(claims: list[AddressClaim]) -> Effective | None:
    for claim in sorted(claims, key=lambda claim: claim.seniority, reverse=True):
        # One that was edited by hand is written anew once the gate is passed.
        with suppress(msgspec.DecodeError):
            return msgspec.json.decode(claim.spec.configuration, type=Effective)
    return None


def pass_gate(
    gateway: GatewayIntent,
    gateway_class: GatewayClass | None,
    last: Effective | None,
    pool_namespace: str,
    view: Reading,
) -> Gate:
    name = gateway.spec.gateway_class_name
    if gateway_class is None:
        return Gate(last, Problem(names.PENDING, f"GatewayClass {name} was not found"))
    try:
        of_class = parameters.resolve(gateway_class.spec.parameters_ref, view)
    except parameters.InvalidParameters as error:
        return Gate(last, Problem(names.PENDING, f"GatewayClass {name} is not accepted: {error}"))
    processed = gateway_class.metadata.annotations.get(names.PROCESSED) == parameters.revision(of_class)
    if not (processed and gateway_class.status.is_true(names.ACCEPTED, gateway_class.metadata.generation)):
        return Gate(
            last, Problem(names.PENDING, f"GatewayClass {name} has yet to process its configuration"), brief=True
        )
    try:
        found = parameters.resolve(gateway.spec.infrastructure.parameters_ref, view, gateway.namespace)
        own, problem = found.spec if found else Configuration(), None
    except parameters.InvalidParameters as error:
        problem = Problem(names.INVALID_PARAMETERS, str(error))
        if last is None:
            return Gate(None, problem)
        # It is merged anew, or a tenant could escape the class's edits by breaking its own reference.
        own = last.own
    merged = merge(of_class.spec if of_class else Configuration(), own, defaults(pool_namespace))
    return Gate(Effective(name, *merged, own, last.backend_ranges if last else ()), problem)
