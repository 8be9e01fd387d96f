"""The Fit page's controls, as keywords for `fit`."""

from typing import Any

import streamlit as st

from promptgauge.catalog import Model
from promptgauge.core.display import number, percent
from promptgauge.counting.rejected import rejection_of
from promptgauge.diagnosis import fit_limits_from, rate_limits_from
from promptgauge.fitting import margin_after
from promptgauge.fitting.fitter import HISTORY_SHARE, MARGIN
from promptgauge.ui import state
from promptgauge.ui.session import bound

_ORDERS = {"first": "First", "last": "Last", "even": "All"}
_STEPS = {"Off": None, "10%": 0.1, "25%": 0.25, "50%": 0.5}


def choose_model(models: list[Model]) -> Model:
    """Let the user pick among the chosen models. The choice belongs to the request."""
    shown, by_name = state.shown(), {model.name: model for model in models}
    name = shown.fit_model = shown.fit_model if shown.fit_model in by_name else _likeliest(models).name
    choice = bound("fit_model", name, lambda chosen: setattr(shown, "fit_model", chosen))
    st.selectbox("Model", list(by_name), help="The models that are chosen on the Request page.", **choice)
    return by_name[name]


def _likeliest(models: list[Model]) -> Model:
    """Find the model whose error was pasted, or else the first."""
    return next((model for model in models if state.shown().rejection_by(model)), models[0])


def choose_options(model: Model) -> dict[str, Any]:
    """Draw the controls. The limits are the request's own, so a change here shows on the Request page too."""
    shown = state.shown()
    rejection = shown.rejection_by(model)
    from_error = fit_limits_from(rejection, model)
    under_rate = rate_limits_from(rejection, state.breakdown(model))
    if rejection and under_rate:
        about = (
            "Larger requests are refused however long you wait. Room for the answer is left where the error counts it."
        )
        if st.toggle(f"Fit to the rate limit of {number(rejection.limit)}", True, help=about, key=f"rate_{shown.id}"):
            from_error = under_rate
    limits = state.breakdown(model).basis.limits
    defaults = {"limit": limits.window, "input_limit": limits.input_cap, "max_output": limits.reserve or None}
    with st.container(horizontal=True):
        for name, tokens in (defaults | from_error).items():
            is_shown = name in defaults and (name != "input_limit" or tokens or name in shown.limits)
            if is_shown:
                state.limit_field(name, "fit", "None" if tokens is None else number(tokens))
    margin = _percent("Safety margin", "fit_margin", MARGIN, 25, "The share of the room that is left free.")
    if (widened := margin_after(rejection, state.breakdown(model), margin)) > margin:
        st.caption(f"Widened to {percent(widened)}, because the error's count is above ours.")
        if not rejection_of(shown.request, model):  # `fit` widens it for an error in the request's own record
            margin = widened
    share = _percent("History's share", "fit_share", HISTORY_SHARE, 100, "Room that it doesn't use goes to passages.")
    order = st.segmented_control(
        "Passages to keep",
        list(_ORDERS),
        default="first",
        required=True,
        format_func=_ORDERS.__getitem__,
        help="Keep the first or the last passages whole, or keep the start of all of them.",
        key="fit_order",
        persist_state="session",
    )
    step = st.segmented_control(
        "Cut in steps of",
        list(_STEPS),
        default="Off",
        required=True,
        help="A share of the room. In a tool loop, 25% keeps the cached prefix on most turns. Off fills the room.",
        key="fit_step",
        persist_state="session",
    )
    keep_results = st.number_input(
        "Tool results to keep",
        0,
        value=None,
        placeholder="All",
        help="Before any turn is dropped, older results become a short stub. Their calls stay.",
        key="fit_keep_results",
        persist_state="session",
    )
    strict = st.toggle(
        "Only with a guarantee",
        key="fit_strict",
        persist_state="session",
        help="Refuse where the count is an estimate, or the provider adds content that the request doesn't show.",
    )
    chosen: dict[str, Any] = {"margin": margin, "history_share": share, "order": order, "strict": strict}
    chosen |= {"step": _STEPS[step], "keep_results": keep_results, "counter": shown.confirmed.get(model.name)}
    chosen["calibration"] = None  # the saved one, where it raises the count, as in the library
    return {**state.count_options(model), **from_error, **shown.limits, **chosen}


def _percent(label: str, key: str, default: float, most: int, about: str) -> float:
    chosen = st.slider(
        label, 0, most, round(default * 100), format="%d%%", key=key, help=about, persist_state="session"
    )
    return chosen / 100
