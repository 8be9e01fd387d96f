"""The tokens that a fit may fill, and the error for a request whose fixed parts alone exceed them."""

import math
from dataclasses import dataclass

from promptgauge.counting import Breakdown
from promptgauge.display import COMPONENT_TITLES
from promptgauge.errors import InputError


class FixedCostError(InputError):
    """The parts that are never cut don't fit. `components` has their tokens, `needed` the most that they may be."""

    components: dict[str, int]
    needed: int
    available: int


@dataclass(frozen=True, slots=True)
class Budget:
    room: int
    margin: int

    @property
    def available(self) -> int:
        return self.room - self.margin


def budget_of(breakdown: Breakdown, margin: float) -> Budget:
    check_share("margin", margin)
    limits = breakdown.basis.limits
    if breakdown.room is None:
        raise InputError(f"No limit is known for {breakdown.model}. Give one with `limit`.")
    if limits.output_cap is not None and limits.reserve > limits.output_cap:
        raise InputError(
            f"The output reserve of {limits.reserve:,} tokens is above {breakdown.model}'s output cap, "
            f"and no trimming cures that. Set max_output to {limits.output_cap:,} or less."
        )
    return Budget(breakdown.room, math.ceil(round(max(breakdown.room, 0) * margin, 6)))


def check_share(name: str, value: float) -> None:
    if isinstance(value, bool) or not isinstance(value, int | float) or not 0 <= value <= 1:
        raise InputError(f"{name} should be a fraction from 0 to 1, not {value!r}.")


def ceiling(breakdown: Breakdown) -> int:
    """`high`, or where that is open, the most that the visible content is thought to be."""
    return 2 * breakdown.total - breakdown.low if breakdown.high is None else breakdown.high


def fixed_cost_error(fixed: Breakdown, budget: Budget) -> FixedCostError:
    limits, needed = fixed.basis.limits, ceiling(fixed)
    titles = {**COMPONENT_TITLES, "history": "The last question and its newest reply", "passages": "Its attachment"}
    figures = [f"{titles[name].lower()} {tokens:,}" for name, tokens in fixed.components.items() if tokens]
    if needed > fixed.total:
        figures.append(f"uncertainty {needed - fixed.total:,}")
    if limits.room == limits.input_cap:
        source = f"the input cap of {limits.input_cap:,}"
    else:
        source = f"the window of {limits.window:,}, less {limits.reserve:,} reserved for the answer"
    error = FixedCostError(
        f"The parts that are never cut need {needed:,} tokens ({', '.join(figures)}), but "
        f"{max(budget.available, 0):,} are available ({source}, less a margin of {budget.margin:,}). "
        "Shorten the system prompt or the tools, lower max_output, choose a larger model, "
        "or mark the text that may be cut as a passage."
    )
    error.components = {name: tokens for name, tokens in fixed.components.items()}
    error.needed, error.available = needed, budget.available
    return error
