"""What a person can ask of the active router."""

from typing import Literal

from tidegate.schemas.wire import Record


class Request(Record, frozen=True, kw_only=True):
    action: Literal["reconcile", "retire"]
    worker: str
    # For `reconcile`; with none, every key.
    key: str = ""


class Answer(Record, frozen=True, kw_only=True):
    keys: int = 0
    error: str = ""
