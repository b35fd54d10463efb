"""What a benchmark found, and whether that meets its target."""

import math
from collections.abc import Sequence
from statistics import median
from typing import Literal

from msgspec import Struct

Unit = Literal["s", "MB", "/s", "% of a core", ""]


class Beside(Struct, frozen=True):
    """Another contender's runs. The target, if any, bounds Tidegate's median divided by this one's."""

    name: str
    runs: Sequence[float]
    at_most: float | None = None
    at_least: float | None = None

    @property
    def target(self) -> float | None:
        return self.at_least or self.at_most

    @property
    def is_headline(self) -> bool:
        """It has a target, and is not Tidegate itself at another size."""
        return self.target is not None and not self.name.startswith("our ")


class Figure(Struct, frozen=True):
    """Tidegate's runs of one measure. `limit` bounds their median; with `either`, one met target is enough."""

    measure: str
    unit: Unit
    runs: Sequence[float]
    beside: Sequence[Beside] = ()
    limit: float | None = None
    either: bool = False

    def ratio(self, other: Beside) -> float:
        return median(self.runs) / median(other.runs) if median(other.runs) else math.inf

    def verdict(self, other: Beside | None) -> str:
        """On the target beside another contender, or with None, on the limit."""
        if other is None:
            return "" if self.limit is None else "met" if median(self.runs) <= self.limit else "missed"
        if other.target is None:
            return ""
        if self._meets(other):
            return "met"
        return "not needed" if self.either and any(map(self._meets, self.beside)) else "missed"

    def _meets(self, other: Beside) -> bool:
        return other.target is not None and (other.at_least or 0) <= self.ratio(other) <= (other.at_most or math.inf)


def percentile(samples: Sequence[float], percent: int) -> float:
    """By nearest rank, so with few samples the 99th is the slowest."""
    return sorted(samples)[math.ceil(len(samples) * percent / 100) - 1]
