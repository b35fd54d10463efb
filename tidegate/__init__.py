"""The public SDK. A worker needs no other import, apart from the types in `tidegate.schemas`."""

from tidegate.schemas.kinds import Column, Condition, Kind, Metadata, Model, Resource, Status
from tidegate.sdk.context import Context
from tidegate.sdk.declaration import Index
from tidegate.sdk.reading import Reading, Unreadable
from tidegate.sdk.worker import Worker, worker

__all__ = [
    "Column",
    "Condition",
    "Context",
    "Index",
    "Kind",
    "Metadata",
    "Model",
    "Reading",
    "Resource",
    "Status",
    "Unreadable",
    "Worker",
    "worker",
]
