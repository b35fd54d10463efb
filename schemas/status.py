"""What `tidegate status` reports."""

import msgspec

from tidegate.schemas.events import KindState
from tidegate.schemas.registry import Member
from tidegate.schemas.resources.installation import GatewayAPIStatus
from tidegate.schemas.wire import Record


class StuckKey(msgspec.Struct, frozen=True):
    key: str
    reason: str
    message: str
    attempt: int


class WorkerStatus(msgspec.Struct, frozen=True, rename="camel"):
    """The lists are samples; the counts by reason are complete."""

    name: str
    pods: int
    keys: int
    backlog: int
    working: int
    failing: list[StuckKey]
    parked: list[StuckKey]
    failing_by_reason: dict[str, int]
    parked_by_reason: dict[str, int]


class RouterStatus(Record, frozen=True, kw_only=True):
    workers: list[WorkerStatus]


class Report(Record, frozen=True, kw_only=True):
    healthy: bool
    problems: list[str]
    # CRDs that are missing, but that every worker can do without.
    waiting: list[str]
    roles: list[Member]
    kinds: list[KindState]
    workers: list[WorkerStatus]
    # The GatewayAPI's status, if there is one.
    installation: GatewayAPIStatus | None
