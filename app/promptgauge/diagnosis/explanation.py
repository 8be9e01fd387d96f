"""A rejection in words, with the provider's figures beside ours, and the cure for a rate limit."""

from typing import NamedTuple

from promptgauge.catalog import Model
from promptgauge.core.display import number, percent, plural
from promptgauge.counting import Breakdown
from promptgauge.fitting.room import ceiling
from promptgauge.inputs.rejections import Rejection, RejectionKind

_WORDS: dict[RejectionKind, tuple[str, str]] = {
    "context": ("The input is too long", "Trim it, or choose a model with more room."),
    "context_with_output": ("The input plus the output reserve is too long", "Lower max_tokens, or trim the input."),
    "output_cap": ("max_tokens is above the model's output cap", "Lower max_tokens: trimming the input won't help."),
    "rate": (
        "This is your account's rate limit, not the model's window",
        "A larger model is no cure. Wait, send fewer tokens at a time, or ask for a higher limit.",
    ),
}
_AGREEMENT = 0.05


class Figure(NamedTuple):
    name: str
    theirs: int
    ours: int | None


class Explanation(NamedTuple):
    title: str
    cure: str
    figures: list[Figure]  # those that the error gives
    note: str  # on how the two counts compare


def explain_rejection(
    rejection: Rejection, breakdown: Breakdown | None = None, model: Model | None = None
) -> Explanation:
    """Say what a rejection means and what cures it. The provider's figures stand beside a count's, or a model's."""
    model = breakdown.basis.model if breakdown else model
    total, is_rate = breakdown.total if breakdown else None, rejection.kind == "rate"
    title, cure = _WORDS[rejection.kind]
    if is_rate and rejection.limit and (rejection.input_tokens or total or 0) > rejection.limit:
        cure = "A larger model is no cure, nor is waiting: trim the request to below the limit, or ask for more."
    if rejection.kind in ("rate", "output_cap"):
        limit_name, listed = ("Rate limit", None) if is_rate else ("Output cap", model.output_cap if model else None)
    elif model is None:
        limit_name, listed = "Limit", None
    else:
        is_window = rejection.kind == "context_with_output" or model.input_cap is None
        limit_name, listed = "Limit", model.window if is_window else model.input_cap
    input_name = "Input tokens, at least" if rejection.at_least else "Input tokens"
    if is_rate:
        input_name = "Tokens requested"
    figures = (
        (input_name, rejection.input_tokens, total),
        (limit_name, rejection.limit, listed),
        ("Output reserve", rejection.max_output, breakdown.basis.request.max_output if breakdown else None),
    )
    given = [Figure(name, theirs, ours) for name, theirs, ours in figures if theirs is not None]
    return Explanation(
        title, cure, given, _agreement(rejection.counted, breakdown) if breakdown else _excess(rejection)
    )


def rate_limits_from(rejection: Rejection | None, breakdown: Breakdown) -> dict[str, int]:
    """Give the keywords with which `fit` brings a request under a rate limit. Empty where waiting is the cure."""
    if rejection is None or rejection.kind != "rate" or not rejection.limit:
        return {}
    reserve, limit = breakdown.basis.limits.reserve, rejection.limit
    # Some providers charge the output reserve to the limit. Their figure shows whether this one did.
    if rejection.input_tokens:
        beside_input = min(max(rejection.input_tokens - breakdown.total, 0), reserve + breakdown.total)
    else:
        beside_input = reserve if reserve < limit / 2 else 0
    if ceiling(breakdown) + beside_input <= limit:
        return {}
    cap = breakdown.basis.limits.input_cap or limit
    return {"input_limit": max(min(limit - beside_input, cap), 1)}


def _excess(rejection: Rejection) -> str:
    """Say by how much the error's own figures exceed its limit."""
    asked = rejection.max_output if rejection.kind == "output_cap" else rejection.input_tokens
    excess = (asked or 0) - (rejection.limit or 0)
    if rejection.kind == "context_with_output":
        excess += rejection.max_output or 0
    if not (asked and rejection.limit and excess > 0):
        return ""
    return f"That is {'at least ' if rejection.at_least else ''}{plural(excess, 'token')} too many."


def _agreement(theirs: int | None, breakdown: Breakdown) -> str:
    if not theirs:
        return ""
    difference = breakdown.total - theirs
    if not difference:
        return "The two counts agree exactly."
    note = f"Our count is {number(abs(difference))} {'above' if difference > 0 else 'below'} the provider's"
    note += f" ({percent(abs(difference) / theirs)})."
    is_in_range = breakdown.low <= theirs <= (theirs if breakdown.high is None else breakdown.high)
    if is_in_range or abs(difference) <= _AGREEMENT * theirs:
        return note
    return f"{note} Check that this is the request, and the model, that the error came from."
