"""An export: JSON Lines. A header, the registered workers, the log in order, the decisions in order, and an end."""

from typing import Literal

import msgspec

from tidegate.schemas.wire import Part

EXPORT_FORMAT = 1

LineType = Literal["export", "worker", "event", "state", "epoch", "horizon", "decision", "end"]


class Line(Part, frozen=True):
    """`record` is the message as it is on the wire, except that an event always holds its whole object."""

    type: LineType
    # In the header.
    format: int = 0
    # In its stream, and when it was stored there, in seconds since 1970.
    sequence: int = 0
    time: float = 0
    record: msgspec.Raw = msgspec.Raw()
    # At the end: how many lines came before.
    lines: int = 0
