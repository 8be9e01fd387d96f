"""The result of a count."""

from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

from promptgauge.catalog import Model, prices
from promptgauge.catalog.limits import Limits, Verdict
from promptgauge.core.notices import Notice
from promptgauge.core.parts import COMPONENTS, Component, Method, Part
from promptgauge.core.request import Request
from promptgauge.core.response import Usage
from promptgauge.counting.versions import counting_version
from promptgauge.framing import Piece


@dataclass(frozen=True, kw_only=True)
class CountBasis:
    """What a breakdown was made from. For use inside the package."""

    request: Request
    model: Model
    limits: Limits
    pieces: list[Piece]
    local_parts: list[Part]  # before any calibration or provider count
    local_method: Method
    unconfirmed_total: int  # after calibration, before any provider count

    @property
    def tokenizer_version(self) -> str:
        """What the local count depends on: the tokenizer, and our framing."""
        return counting_version(self.model)


@dataclass(frozen=True, kw_only=True)
class Breakdown:
    """A request's input tokens on one model. `parts` and `components` each sum to `total`."""

    model: str
    total: int
    low: int
    high: int | None  # None where the provider adds content that the request doesn't show
    method: Method
    verdict: Verdict
    reason: str
    room: int | None  # for input, once the output reserve is set aside
    notices: list[Notice] = field(repr=False)
    parts: list[Part] = field(repr=False)
    basis: CountBasis = field(repr=False, compare=False)

    @property
    def warnings(self) -> list[str]:
        return [str(notice) for notice in self.notices]

    def noting(self, *texts: str) -> "Breakdown":
        """Give a copy with these notices added."""
        return replace(self, notices=[*self.notices, *map(Notice, texts)])

    @cached_property
    def components(self) -> dict[Component, int]:
        return sum_by_component(self.parts)

    @cached_property
    def cost_usd(self) -> float | None:
        """Of the input, uncached, at today's price. None where no price is known."""
        cost = prices.cost(self.basis.model, Usage(input_tokens=self.total))
        return float(cost.usd) if cost else None

    def to_dict(self) -> dict[str, Any]:
        names = ("model", "total", "low", "high", "method", "components", "verdict", "reason", "room", "cost_usd")
        part_names = ("component", "kind", "label", "path", "tokens", "rule")
        parts = [{name: getattr(part, name) for name in part_names} for part in self.parts]
        local = {"local_total": self.basis.unconfirmed_total} if self.method == "provider" else {}
        return {**{name: getattr(self, name) for name in names}, **local, "warnings": self.warnings, "parts": parts}


def sum_by_component(parts: list[Part]) -> dict[Component, int]:
    """Sum the parts' tokens by component."""
    sums = dict.fromkeys(COMPONENTS, 0)
    for part in parts:
        sums[part.component] += part.tokens
    return sums
