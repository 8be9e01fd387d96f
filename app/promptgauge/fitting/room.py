"""The tokens that a fit may fill, and the error for a request whose fixed parts alone exceed them."""

import math

from promptgauge.core.display import COMPONENT_TITLES
from promptgauge.core.errors import InputError
from promptgauge.core.parts import Component
from promptgauge.counting import Breakdown
from promptgauge.inputs.rejections import Rejection


class FixedCostError(InputError):
    """The parts that are never cut don't fit. `components` has their tokens, `needed` the most that they may be."""

    components: dict[Component, int]
    needed: int
    available: int


def available_in(breakdown: Breakdown, margin: float) -> int:
    """Give the room less the margin."""
    check_share("margin", margin)
    limits = breakdown.basis.limits
    if breakdown.basis.model.purpose == "embedding":
        raise InputError(
            f"{breakdown.model} is an embedding model, and a fit is for conversations. "
            "Split an input that is too long into several, since cutting it would change what it stands for."
        )
    if breakdown.room is None:
        raise InputError(f"No limit is known for {breakdown.model}. Give one with `limit`.")
    if limits.output_cap is not None and limits.reserve > limits.output_cap:
        raise InputError(
            f"The output reserve of {limits.reserve:,} tokens is above {breakdown.model}'s output cap, "
            f"and no trimming cures that. Set max_output to {limits.output_cap:,} or less."
        )
    return breakdown.room - math.ceil(round(max(breakdown.room, 0) * margin, 6))


def margin_after(rejection: Rejection | None, breakdown: Breakdown, margin: float) -> float:
    """Widen the margin by what the provider counted beyond our range, or the fit would be rejected again."""
    surplus = ((rejection and rejection.counted) or 0) - ceiling(breakdown)
    # At more than twice our count, the error is more likely another request's.
    if not 0 < surplus <= breakdown.total or not breakdown.room or breakdown.room < 0:
        return margin
    return min(math.ceil((margin + surplus / breakdown.room) * 1000) / 1000, 1)


def check_share(name: str, value: float) -> None:
    """Refuse an option that is not a share from 0 to 1."""
    if isinstance(value, bool) or not isinstance(value, int | float) or not 0 <= value <= 1:
        raise InputError(f"{name} should be a fraction from 0 to 1, not {value!r}.")


def ceiling(breakdown: Breakdown) -> int:
    """Give `high`, or where that is open, the most that the visible content is thought to be."""
    return 2 * breakdown.total - breakdown.low if breakdown.high is None else breakdown.high


def arithmetic(breakdown: Breakdown, available: int) -> str:
    """Say where the figure for what is available comes from."""
    binding = breakdown.basis.limits.binding
    if binding is None:
        return "not known"
    answer = f"{binding.reserved:,} for the answer and " if binding.name == "window" else ""
    return f"the {binding.name} of {binding.tokens:,}, less {answer}a margin of {binding.room - available:,}"


def fixed_cost_error(fixed: Breakdown, available: int, *, in_pieces: bool = False) -> FixedCostError:
    """Make the error, with the size of each component that is never cut."""
    needed = ceiling(fixed)
    titles = {
        **COMPONENT_TITLES,
        "history": "The conversation" if in_pieces else "The last question and its newest reply",
        "passages": "Files and short passages" if in_pieces else "Files, short passages and the ends of documents",
    }
    figures = [f"{titles[name].lower()} {tokens:,}" for name, tokens in fixed.components.items() if tokens]
    if needed > fixed.total:
        figures.append(f"uncertainty {needed - fixed.total:,}")
    error = FixedCostError(
        f"The parts that {'a piece must hold' if in_pieces else 'are never cut'} need "
        f"{needed:,} tokens ({', '.join(figures)}), but "
        f"{max(available, 0):,} are available ({arithmetic(fixed, available)}). "
        "Shorten the system prompt or the tools, lower max_output, choose a larger model, "
        "or name the text that may be cut with passages=."
    )
    error.components = dict(fixed.components)
    error.needed, error.available = needed, available
    return error
