"""What a provider's error changes about a count: the limits that it states, and the verdict on its own request."""

from promptgauge.catalog import Model, resolve
from promptgauge.catalog.limits import Limits
from promptgauge.core.errors import InputError
from promptgauge.core.request import Request
from promptgauge.inputs.rejections import Rejection, read_rejection


def rejection_of(request: Request, model: Model) -> Rejection | None:
    """Read the error that came in the request's own record, unless it was another model's."""
    return read_rejection(request.error) if request.error and is_named(model, request.model) else None


def is_named(model: Model, name: str | None) -> bool:
    """Tell whether the name in a request may stand for this model."""
    try:
        return name is None or name == model.name or resolve(name, chosen=False).id == model.id
    except InputError:
        return True  # a deployment's own name may stand for any model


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


def why_rejected(rejection: Rejection, request: Request, model: Model, limits: Limits, total: int) -> str | None:
    """Say that the provider's own verdict stands against ours. None where `limits` are no longer those that it had."""
    stated = limits_from(rejection, model)
    window, input_cap = stated.get("limit", model.window), stated.get("input_limit", model.input_cap)
    is_wider = (limits.window or 0) > (window or 0) or (limits.input_cap or 0) > (input_cap or 0)
    is_lowered = limits.reserve < stated.get("max_output", request.max_output or 0)
    if rejection.kind == "rate" or is_wider or (is_lowered and rejection.kind != "context"):
        return None
    if rejection.kind == "output_cap":
        return "The provider rejected this request, as its output limit is above the model's cap."
    theirs = f", and counted {rejection.counted:,} tokens" if rejection.counted else ""
    return (
        f"The provider rejected this request as too long{theirs}. We count {total:,}, "
        "so the record may not hold all that was sent, or the limit is lower than we know."
    )
