"""Finding the fullest plan that fits. Framing is not additive, so a plan counts only once it is recounted."""

import math
from bisect import bisect_left
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache
from typing import NamedTuple, Protocol

from promptgauge.counting import Breakdown, ProviderCounter
from promptgauge.fitting.inventory import Shed
from promptgauge.fitting.planning import Planner
from promptgauge.fitting.room import ceiling
from promptgauge.fitting.trimming import Trim

_REFINEMENTS = 6  # attempts after which any request that fits will do
_CLOSE_ENOUGH = 0.003  # of what is available


class Recount(Protocol):
    def __call__(self, trim: Trim, counter: ProviderCounter | None = None) -> Breakdown: ...


class Attempt(NamedTuple):
    trim: Trim
    breakdown: Breakdown
    is_smallest: bool


@dataclass(frozen=True, slots=True)
class Search:
    original: Breakdown  # counted locally
    sheds: list[Shed]  # each sheds more than the one before
    planner_after: Callable[[Shed], Planner]
    recount: Recount

    def fullest_within(self, available: float) -> Attempt:
        """Find the fullest attempt whose ceiling is within `available`, or the smallest possible if none is."""
        if self.sheds == [Shed()]:
            return self._planned_within(available, self.planner_after(Shed()))

        @cache
        def whole(shed: Shed) -> tuple[Planner, Attempt]:
            planner = self.planner_after(shed)
            trim = Trim(planner.inventory, planner.whole())
            return planner, Attempt(trim, self.recount(trim), False)

        def is_enough(shed: Shed) -> bool:
            planner, attempt = whole(shed)
            return ceiling(attempt.breakdown) - planner.passages_give_up(available) <= available

        least = bisect_left(self.sheds, True, hi=len(self.sheds) - 1, key=is_enough)
        planner, attempt = whole(self.sheds[least])
        return attempt if ceiling(attempt.breakdown) <= available else self._planned_within(available, planner)

    def _planned_within(self, available: float, planner: Planner) -> Attempt:
        target = available * tokens_per_ceiling(self.original)
        best: Attempt | None = None
        tried: set[float] = set()
        misses = 0
        while not (best and len(tried) >= _REFINEMENTS):
            plan = planner.plan(target)
            if best and plan.tokens in tried:
                break
            tried.add(plan.tokens)
            trim = Trim(planner.inventory, plan)
            attempt = Attempt(trim, self.recount(trim), target <= planner.least)
            spare = available - ceiling(attempt.breakdown)
            correction = spare * tokens_per_ceiling(attempt.breakdown)
            if spare >= 0:
                best = max(best or attempt, attempt, key=lambda each: each.breakdown.total)
                # Room that the plan itself left, for want of a whole turn or sentence, is not worth another try.
                if plan.tokens + correction - target <= available * _CLOSE_ENOUGH:
                    break
                target = plan.tokens + correction
            elif attempt.is_smallest:
                return best or attempt
            else:
                target = min(target, plan.tokens) + math.floor(correction) * 2 ** max(misses - 1, 0)
                misses += 1
        return best

    def confirmed_within(self, available: int, counter: ProviderCounter, known: Breakdown) -> Attempt:
        """Trim locally and ask the provider, and trim again only while it says that the request is over.

        `known` is the original's count, which is the provider's if it has been asked already.
        """
        aim, boldness = min(available, _corrected_aim(self.original, known, available)), 1
        while True:
            trim, local, is_smallest = self.fullest_within(aim)
            confirmed = self.recount(trim, counter)
            if ceiling(confirmed) <= available or is_smallest:
                return Attempt(trim, confirmed, is_smallest)
            aim = ceiling(local) - (ceiling(local) - _corrected_aim(local, confirmed, available)) * boldness
            boldness *= 2


def tokens_per_ceiling(breakdown: Breakdown) -> float:
    """Give the local tokens for each token of the ceiling. Plans are made before range and calibration are added."""
    return max(sum([part.tokens for part in breakdown.basis.local_parts]), 1) / max(ceiling(breakdown), 1)


def _corrected_aim(local: Breakdown, confirmed: Breakdown, available: int) -> float:
    """Find the local count at which the provider's should be `available`."""
    if confirmed.method != "provider" or not confirmed.total:
        return available
    # The provider's surplus is taken as a constant, unless it is so large that it is more likely a ratio.
    return max(ceiling(local) - (confirmed.total - available), 0.9 * ceiling(local) * available / confirmed.total)
