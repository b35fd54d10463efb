"""Follows a `parametersRef` to a valid LoadBalancerConfiguration."""

import re
from collections import Counter
from collections.abc import Iterator

from tidegate import Reading, Unreadable
from tidegate.schemas import names
from tidegate.schemas.gateway_api import ParametersRef
from tidegate.schemas.resources.configurations import Configuration, LoadBalancerConfigurationIntent

KIND = LoadBalancerConfigurationIntent.KIND

_WORD = r"[A-Za-z0-9]([-A-Za-z0-9_.]{0,61}[A-Za-z0-9])?"
_DNS_LABEL = r"[a-z0-9]([-a-z0-9]*[a-z0-9])?"
_LABEL_KEY = re.compile(rf"((?=.{{1,253}}/){_DNS_LABEL}(\.{_DNS_LABEL})*/)?{_WORD}")
_LABEL_VALUE = re.compile(rf"({_WORD})?")


class InvalidParameters(Exception):
    pass


def is_reserved(key: str) -> bool:
    return f"{names.GROUP}/" in key


def problems(spec: Configuration) -> Iterator[str]:
    for key, value in spec.tags.items():
        if is_reserved(key):
            yield f"the tag {key} is reserved"
        elif not (_LABEL_KEY.fullmatch(key) and _LABEL_VALUE.fullmatch(value)):
            yield f"the tag {key}={value} is not a valid label"
    lists = [[entry.protocol_port for entry in spec.listener_configurations]]
    for attributes in (
        spec.load_balancer_attributes,
        *(each.load_balancer_attributes for each in spec.listener_configurations),
    ):
        lists.append([attribute.key for attribute in attributes])
    for keys in lists:
        yield from (f"{key} is given twice" for key, count in Counter(keys).items() if count > 1)
    for entry in spec.listener_configurations:
        if int(entry.protocol_port.partition(":")[2]) > 65535:
            yield f"{entry.protocol_port} has no valid port"


def resolve(ref: ParametersRef | None, view: Reading, only_in: str = "") -> LoadBalancerConfigurationIntent | None:
    if ref is None:
        return None
    namespace = only_in or ref.namespace
    if (ref.group, ref.kind) != (KIND.group, KIND.name):
        wrong = f"group {ref.group!r} and kind {ref.kind!r}"
        raise InvalidParameters(f"parametersRef has {wrong}; it must name a {KIND.name} of {KIND.group}")
    if not namespace:
        raise InvalidParameters(f"parametersRef names {KIND.name} {ref.name} but no namespace")
    try:
        found = view.get(LoadBalancerConfigurationIntent, ref.name, namespace)
    except Unreadable as error:
        raise InvalidParameters(f"the configuration is invalid: {error}") from None
    if found is None:
        raise InvalidParameters(f"{KIND.name} {namespace}/{ref.name} was not found")
    if problem := next(problems(found.spec), None):
        raise InvalidParameters(f"{KIND.name} {found.key} is invalid: {problem}")
    return found


def revision(configuration: LoadBalancerConfigurationIntent | None) -> str | None:
    """What a class notes once it has processed a configuration. A change of labels leaves it the same."""
    return f"{configuration.metadata.uid}/{configuration.metadata.generation}" if configuration else None
