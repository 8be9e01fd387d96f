"""Finding the fullest plan that fits. Framing is not additive, so a plan counts only once it is recounted."""

import math
from collections.abc import Callable
from typing import NamedTuple

from promptgauge.budget.planning import Plan, Planner
from promptgauge.budget.room import ceiling
from promptgauge.budget.trimming import Trim
from promptgauge.counting import Breakdown

_REFINEMENTS = 6  # attempts after which any request that fits will do
_CLOSE_ENOUGH = 0.003  # of what is available


class Attempt(NamedTuple):
    trim: Trim
    breakdown: Breakdown
    is_smallest: bool


def fullest_within(
    available: float, original: Breakdown, planner: Planner, recount: Callable[[Plan], tuple[Trim, Breakdown]]
) -> Attempt:
    """The fullest attempt whose ceiling is within `available`, or the smallest possible if none is."""
    target = available * _tokens_per_ceiling(original)
    best: Attempt | None = None
    tried: set[float] = set()
    misses = 0
    while True:
        plan, is_smallest = planner.plan(target), target <= planner.least
        if best and plan.tokens in tried:
            return best
        tried.add(plan.tokens)
        attempt = Attempt(*recount(plan), is_smallest)
        spare = available - ceiling(attempt.breakdown)
        correction = spare * _tokens_per_ceiling(attempt.breakdown)
        if spare >= 0:
            best = max(best or attempt, attempt, key=lambda each: each.breakdown.total)
            # Room that the plan itself left, for want of a whole turn or sentence, is not worth another try.
            if plan.tokens + correction - target <= available * _CLOSE_ENOUGH:
                return best
            target = plan.tokens + correction
        elif is_smallest:
            return best or attempt
        else:
            target = min(target, plan.tokens) + math.floor(correction) * 2 ** max(misses - 1, 0)
            misses += 1
        if best and len(tried) >= _REFINEMENTS:
            return best


def _tokens_per_ceiling(breakdown: Breakdown) -> float:
    """Plans are made in local tokens, before doubt and calibration are added."""
    return max(sum([part.tokens for part in breakdown.basis.local_parts]), 1) / max(ceiling(breakdown), 1)
