"""Field types that several kinds share."""

from collections.abc import Mapping
from typing import Annotated, Literal

from msgspec import Meta

from tidegate.schemas.crds import validation
from tidegate.schemas.kinds import Column, Model

API_VERSION = "tidegate.dev/v1alpha1"

Address = Annotated[
    str,
    Meta(max_length=45),
    validation("isIP(self)", "must be an IPv4 or IPv6 address, with no zone, leading zeros or IPv4-mapped form"),
]
AddressRange = Annotated[
    str,
    Meta(max_length=49),
    validation("isCIDR(self)", "must be a CIDR such as 10.0.0.0/8, with no leading zeros or IPv4-mapped form"),
]
Port = Annotated[int, Meta(ge=1, le=65535)]
HEAVIEST = 1_000_000
Weight = Annotated[int, Meta(ge=0, le=HEAVIEST)]
Operator = Literal["In", "NotIn", "Exists", "DoesNotExist"]


def doc(description: str) -> Meta:
    """What `kubectl explain` says about a field."""
    return Meta(description=description)


def condition_columns(type: str) -> tuple[Column, Column]:
    path = f'.status.conditions[?(@.type=="{type}")]'
    return Column(type, f"{path}.status"), Column("Reason", f"{path}.reason")


class Requirement(Model, frozen=True):
    """A test on one label."""

    key: Annotated[str, doc("The label's key.")]
    operator: Annotated[Operator, doc("How it is tested.")]
    values: Annotated[tuple[str, ...], doc("For In and NotIn.")] = ()

    def matches(self, labels: Mapping[str, str]) -> bool:
        if self.operator in ("In", "NotIn"):
            return (labels.get(self.key) in self.values) == (self.operator == "In")
        return (self.key in labels) == (self.operator == "Exists")


class LabelSelector(Model, frozen=True):
    """Selects objects by their labels. An empty one selects all."""

    match_labels: Annotated[dict[str, str], doc("Labels that must have these values.")] = {}
    match_expressions: Annotated[tuple[Requirement, ...], doc("Tests that must all pass.")] = ()

    def matches(self, labels: Mapping[str, str]) -> bool:
        return self.match_labels.items() <= labels.items() and all(
            test.matches(labels) for test in self.match_expressions
        )
