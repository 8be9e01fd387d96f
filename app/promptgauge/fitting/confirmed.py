"""Fitting with a count that the provider has already given, and without asking it again."""

from dataclasses import dataclass, replace

from promptgauge.catalog import Model
from promptgauge.core.notices import Notice
from promptgauge.core.parts import Part
from promptgauge.core.ranges import Range
from promptgauge.core.request import Request
from promptgauge.counting import Breakdown
from promptgauge.counting.provider import UNEXPLAINED


@dataclass(frozen=True, slots=True)
class KnownCount:
    """A counter that repeats the provider's answer for one request. `fit` asks it about no other."""

    tokens: int

    def __call__(self, request: Request, model: Model, /) -> int:
        return self.tokens


def with_surplus(local: Breakdown, surplus: int) -> Breakdown:
    """Add what only the provider counted in the original, since nothing shows that it went with what was cut."""
    if surplus <= 0:
        return local
    total, high = local.total + surplus, None if local.high is None else local.high + surplus
    verdict, reason = local.basis.limits.judge(Range(total, local.low, high))
    part = Part("overhead", UNEXPLAINED.label, surplus, "Counted only by the provider, before the fit", UNEXPLAINED)
    note = (
        f"The provider counted {surplus:,} tokens more than the local count, and the fit leaves room for all of them. "
        "The fitted request itself has not been confirmed."
    )
    return replace(
        local,
        total=total,
        high=high,
        method="modelled" if local.method == "exact" else local.method,
        verdict=verdict,
        reason=reason,
        parts=[*local.parts, part],
        notices=[Notice(note), *local.notices],
    )
