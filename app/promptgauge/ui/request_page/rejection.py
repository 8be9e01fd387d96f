"""What the provider's error means for the request on screen, and the way to the Fit page."""

from collections.abc import Sequence

import streamlit as st

from promptgauge.apis.editing.edits import can_edit
from promptgauge.core.display import number
from promptgauge.core.paths import ROOT
from promptgauge.counting import Breakdown
from promptgauge.diagnosis import explain_rejection, rate_limits_from
from promptgauge.fitting import margin_after
from promptgauge.inputs.rejections import Rejection
from promptgauge.ui import state
from promptgauge.ui.session import bound
from promptgauge.ui.widgets import escape


def rejected_among(breakdowns: Sequence[Breakdown]) -> Breakdown | None:
    """Find the count on the model that gave the error."""
    return next((each for each in breakdowns if state.shown().rejection_by(each.basis.model)), None)


def show_rejection(breakdowns: Sequence[Breakdown]) -> None:
    """Explain the error, if there is one, beside a box that says which model gave it."""
    current, rejected = state.shown(), rejected_among(breakdowns)
    rejection = current.rejection
    if rejection is None:
        if current.error_text:
            st.info("The pasted error is not about length, so it was not used.")
        return
    with st.container(border=True, key="rejection"):
        words, choice = st.columns([4, 1], vertical_alignment="center")
    with words.container(gap="xxsmall"):
        if rejected is None:
            st.markdown(
                escape(f"The error is taken to be {current.error_model}'s, which is not shown, so it was not used.")
            )
        elif current.is_error_inherited and not _is_refused(rejection, rejected):
            _show_outdated(rejection, rejected)
        else:
            _explain(rejection, rejected, is_inherited=current.is_error_inherited)
    names = list(dict.fromkeys([*(each.model for each in breakdowns), current.error_model]))
    model = bound("error_model", current.error_model, lambda name: setattr(current, "error_model", name))
    choice.selectbox("The error came from", names, **model)


def offer_to_fit(breakdowns: Sequence[Breakdown]) -> None:
    """Draw the button to the Fit page, if the request was refused or is too long for a chosen model."""
    current, rejected = state.shown(), rejected_among(breakdowns)
    rejection = current.rejection
    label = "Make it fit"
    first = next((each for verdict in ("over", "tight") for each in breakdowns if each.verdict == verdict), None)
    if rejection and rejected and (_is_refused(rejection, rejected) or margin_after(rejection, rejected, 0)):
        label, first = "Fit it to the rate limit" if rejection.kind == "rate" else label, rejected
    if first and can_edit(current.request) and st.button(label, type="primary", icon=":material/content_cut:"):
        current.fit_model = first.model
        st.switch_page(ROOT / "pages" / "fit.py")


def _is_refused(rejection: Rejection, breakdown: Breakdown) -> bool:
    """Say whether the request, as we count it, may break the limit that the error is about."""
    if rejection.kind == "rate":
        return bool(rate_limits_from(rejection, breakdown))
    if rejection.kind == "output_cap":
        asked = breakdown.basis.request.max_output or rejection.max_output or 0
        return asked > (rejection.limit or breakdown.basis.model.output_cap or 0)
    return breakdown.verdict != "fits"


def _show_outdated(rejection: Rejection, breakdown: Breakdown) -> None:
    if rejection.limit:
        st.markdown(
            f":green[:material/check:] **This request is within the error's limit of {number(rejection.limit)}.**"
        )
    else:
        st.markdown(":orange[:material/help:] **The error states no limit to check this request against.**")
    st.caption(escape(f"{breakdown.model} gave the error for an earlier request."))


def _explain(rejection: Rejection, breakdown: Breakdown, *, is_inherited: bool) -> None:
    explanation = explain_rejection(rejection, breakdown)
    title, cure = explanation.title, explanation.cure
    if rejection.kind != "rate" and not _is_refused(rejection, breakdown):
        title, cure = "The provider refused a request as too large, but this one fits by our count", ""
    st.markdown(f":red[:material/block:] **{escape(title)}.** {escape(cure)}")
    figures = [
        f"{name}: **{number(theirs)}**" + ("" if ours is None else f" :gray[(promptgauge: {number(ours)})]")
        for name, theirs, ours in explanation.figures
    ]
    if figures:
        st.markdown(f"By the provider: {' · '.join(figures)}")
    note = (
        "The error was given for an earlier request, so only its limit is used." if is_inherited else explanation.note
    )
    if note:
        st.caption(escape(note))
