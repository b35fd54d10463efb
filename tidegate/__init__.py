"""The public SDK. A worker needs no other import, apart from the types in `tidegate.schemas`."""

from tidegate.errors import RequestError
from tidegate.schemas.kinds import Column, Condition, Conditions, Kind, Metadata, Model, Resource, Status
from tidegate.schemas.registry import WorkerState
from tidegate.sdk.context import Context
from tidegate.sdk.declaration import Index
from tidegate.sdk.follower import Change, Follower, Following, follower
from tidegate.sdk.reading import Reading, Unreadable
from tidegate.sdk.worker import Worker, worker

__all__ = [
    "Change",
    "Column",
    "Condition",
    "Conditions",
    "Context",
    "Follower",
    "Following",
    "Index",
    "Kind",
    "Metadata",
    "Model",
    "Reading",
    "RequestError",
    "Resource",
    "Status",
    "Unreadable",
    "Worker",
    "WorkerState",
    "follower",
    "worker",
]
