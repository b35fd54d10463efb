"""What all Kubernetes resources share: a kind, metadata and conditions."""

import re
from functools import cached_property
from typing import Annotated, ClassVar, Literal

import msgspec
from msgspec import Meta


class Model(msgspec.Struct, frozen=True, kw_only=True, rename="camel"):
    """Base of every part of a resource. Fields are snake_case in Python and camelCase in Kubernetes.

    A subclass that puts a required field after an optional one must repeat `kw_only=True`.
    """


class Kind(msgspec.Struct, frozen=True, rename="camel", dict=True):
    """Where the API server keeps one kind of object.

    `plural` is needed only where it is irregular.
    `labels` is a label selector. It spares the log the other objects of a busy kind, unless another worker wants them.
    """

    api_version: str
    name: str
    plural: str = ""
    namespaced: bool = True
    labels: str = ""

    def __post_init__(self) -> None:
        if not self.plural:
            stem = re.sub(r"(?<=[^aeiou])y$", "ie", self.name.lower())
            ending = "es" if stem.endswith(("s", "x", "z", "ch", "sh")) else "s"
            msgspec.structs.force_setattr(self, "plural", stem + ending)

    @property
    def group(self) -> str:
        return self.api_version.rpartition("/")[0]

    @property
    def version(self) -> str:
        return self.api_version.rpartition("/")[2]

    @cached_property
    def id(self) -> str:
        """The kind's name in events and decisions, such as `NetworkRule.tidegate.dev` or `Node`."""
        return f"{self.name}.{self.group}" if self.group else self.name


class OwnerReference(Model, frozen=True):
    api_version: str
    kind: str
    name: str
    uid: str
    controller: bool | None = None


class Metadata(Model, frozen=True):
    name: str
    namespace: str = ""
    uid: str = ""
    resource_version: str = ""
    generation: int = 0
    creation_timestamp: str | None = None
    deletion_timestamp: str | None = None
    labels: dict[str, str] = {}
    annotations: dict[str, str] = {}
    finalizers: tuple[str, ...] = ()
    owner_references: tuple[OwnerReference, ...] = ()


class Condition(Model, frozen=True):
    """One aspect of an object's state."""

    type: Annotated[str, Meta(max_length=316, description="The aspect, such as Accepted.")]
    status: Annotated[Literal["True", "False", "Unknown"], Meta(description="Whether it holds.")]
    reason: Annotated[str, Meta(max_length=1024, description="Why, as one word for programs.")] = ""
    message: Annotated[str, Meta(max_length=32768, description="Why, for people.")] = ""
    observed_generation: Annotated[int, Meta(description="The generation that this was decided for.")] = 0
    last_transition_time: Annotated[str, Meta(description="When the status last changed.")] = ""


class Conditions(Model, frozen=True):
    """Base of a status that has conditions, but no `observedGeneration` of its own."""

    conditions: Annotated[tuple[Condition, ...], Meta(description="The object's state, by aspect.")] = ()

    def condition(self, type: str) -> Condition | None:
        return next((condition for condition in self.conditions if condition.type == type), None)

    def is_true(self, type: str, generation: int | None = None) -> bool:
        """With a generation, only if it was decided for that one."""
        condition = self.condition(type)
        return (
            condition is not None and condition.status == "True" and generation in (None, condition.observed_generation)
        )


class Status(Conditions, frozen=True):
    """Base of a status. The runtime keeps `observedGeneration`."""

    observed_generation: Annotated[int, Meta(description="The generation that was last reconciled.")] = 0


class Column(msgspec.Struct, frozen=True):
    """A column of `kubectl get`."""

    name: str
    json_path: str
    type: str = "string"
    wide: bool = False


class Resource(Model, frozen=True):
    """Base of a typed object. Declare only the fields that you read.

    A type with no `status` field is not woken by changes in status alone.
    """

    KIND: ClassVar[Kind]
    COLUMNS: ClassVar[tuple[Column, ...]] = ()
    SHORT_NAMES: ClassVar[tuple[str, ...]] = ()
    # For a kind of which there is only one object.
    ONLY_NAME: ClassVar[str | None] = None

    metadata: Metadata

    @property
    def name(self) -> str:
        return self.metadata.name

    @property
    def namespace(self) -> str:
        return self.metadata.namespace

    @property
    def key(self) -> str:
        return object_key(self.metadata.namespace, self.metadata.name)

    @property
    def deleting(self) -> bool:
        return self.metadata.deletion_timestamp is not None

    @property
    def seniority(self) -> tuple[str, str, str]:
        """Sorts the oldest object first, then by namespace, then by name."""
        return (self.metadata.creation_timestamp or "", self.metadata.namespace, self.metadata.name)


def object_key(namespace: str, name: str) -> str:
    """`namespace/name`, or the name alone for a cluster-scoped object. No name contains a slash."""
    return f"{namespace}/{name}" if namespace else name


def split_key(key: str) -> tuple[str, str]:
    namespace, _, name = key.rpartition("/")
    return namespace, name
