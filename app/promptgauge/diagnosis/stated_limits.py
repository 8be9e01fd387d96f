"""The limits that a rejection states, as keywords for `count` and `fit`."""

from promptgauge.catalog import Model
from promptgauge.counting import Breakdown
from promptgauge.fitting.room import ceiling
from promptgauge.inputs.rejections import Rejection


def limits_from(rejection: Rejection | None, model: Model | None = None) -> dict[str, int]:
    """Give the keywords with which `count` judges a request as the provider did. A rate limit is no model limit."""
    if rejection is None or rejection.kind == "rate":
        return {}
    limits = {"max_output": rejection.max_output}
    if rejection.kind != "output_cap":
        is_input_cap = rejection.kind == "context" and model is not None and model.input_cap == rejection.limit
        limits["limit" if rejection.names_window and not is_input_cap else "input_limit"] = rejection.limit
    return {name: value for name, value in limits.items() if value}


def fit_limits_from(rejection: Rejection | None, model: Model | None = None) -> dict[str, int]:
    """Give the keywords with which `fit` cures a rejection: an output limit above the cap comes down to it."""
    if rejection and rejection.kind == "output_cap" and rejection.limit:
        return {"max_output": rejection.limit, "output_limit": rejection.limit}
    return limits_from(rejection, model)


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
