"""A figure with the range that it lies in."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Generic, TypeVar

Number = TypeVar("Number", int, float)


@dataclass(frozen=True, slots=True)
class Range(Generic[Number]):
    """Tokens or dollars. `high` is None where nothing bounds the figure from above."""

    likely: Number
    low: Number
    high: Number | None

    def times(self, factor: Number) -> "Range[Number]":
        """Scale the figure and both of its bounds."""
        return Range(self.likely * factor, self.low * factor, None if self.high is None else self.high * factor)


def added(ranges: Iterable[Range[Number]]) -> Range[Number]:
    """Sum ranges. One open range leaves the sum open."""
    terms = list(ranges)
    highs = [term.high for term in terms if term.high is not None]
    high = sum(highs) if len(highs) == len(terms) else None
    return Range(sum(term.likely for term in terms), sum(term.low for term in terms), high)
