"""What a calibration would do, and the button that applies it."""

from collections.abc import Sequence

import plotly.graph_objects as go
import streamlit as st

from promptgauge.calibration import CorrectionFit, apply_fits, outgrown, summary
from promptgauge.catalog.calibration import Correction
from promptgauge.core.display import language_name, percent
from promptgauge.ui import charts
from promptgauge.ui.hosting import change_button
from promptgauge.ui.usage_page.tables import Columns, report_table
from promptgauge.ui.widgets import escape, headline

_MAX_POINTS = 600
_COLUMNS: Columns = {
    "model": ("Model", "text"),
    "requests": ("Different requests", "number"),
    "error_before": ("Mean error before", "percent"),
    "error_after": ("Mean error after", "percent"),
    "outcome": ("Outcome", "text"),
}


def show_fits(fits: Sequence[CorrectionFit], name: str, *, can_apply: bool = True) -> None:
    headline(summary(fits))
    if judged := {fit.model: fit for fit in fits if not fit.obstacle}:
        helped = [fit.model for fit in fits if fit.correction]
        with st.container(horizontal=True, vertical_alignment="center"):
            model = st.selectbox("Model", list(judged), key=f"{name}_model", label_visibility="collapsed", width=300)
            if helped and change_button(
                escape(f"Apply to {', '.join(helped)}"),
                key=f"apply_{name}",
                type="primary",
                disabled=not can_apply,
                help="Every other model keeps what it has." if can_apply else "A demo cannot be applied.",
            ):
                apply_fits(fits)
                st.toast("Applied.")
                st.rerun()
        if can_apply and (kept := outgrown(fits)):
            note = f"These requests need no correction on {', '.join(kept)}, but a saved one stays until you remove it."
            st.info(escape(note), icon=":material/info:")
        if since := judged[model].since:
            st.caption(escape(f"{model} is fitted on the days since its drift alert began, on {since}."))
        _charts(judged[model])
        if correction := judged[model].correction:
            st.caption(escape(_terms(correction)))
    if fits:
        report_table([fit.to_dict() for fit in fits], _COLUMNS, f"calibration-{name}")


def _charts(fit: CorrectionFit) -> None:
    pairs = fit.pairs[:_MAX_POINTS]  # they are in random order
    actual = [pair.actual for pair in pairs]
    series = (
        (f"Before: {percent(fit.error_before)} off", [pair.shape.tokens for pair in pairs], charts.NEUTRAL_COLOUR),
        (f"After: {percent(fit.error_after)} off", fit.left_out[:_MAX_POINTS], charts.ACCENT_COLOUR),
    )
    counts, errors = go.Figure(), go.Figure()
    for name, estimates, colour in series:
        style = {"x": actual, "mode": "markers", "name": name, "marker": {"color": colour, "size": 5, "opacity": 0.7}}
        counts.add_scatter(y=estimates, hovertemplate="%{y:,} for %{x:,}<extra></extra>", **style)
        missed = [estimate / true - 1 for estimate, true in zip(estimates, actual, strict=True)]
        errors.add_scatter(y=missed, hovertemplate="%{y:+.1%} of %{x:,}<extra></extra>", **style)
    ends, line = [min(actual), max(actual)], {"color": charts.NEUTRAL_COLOUR, "width": 1, "dash": "dash"}
    counts.add_scatter(x=ends, y=ends, mode="lines", name="No error", line=line, hoverinfo="skip")
    errors.add_scatter(x=ends, y=[0, 0], mode="lines", name="No error", line=line, hoverinfo="skip")
    counts.update_yaxes(title="Our estimate, in tokens")
    errors.update_yaxes(title="Our estimate's error", tickformat="+.1~%")
    drawn = ((counts, "Estimates against the provider's counts"), (errors, "Errors by the size of the request"))
    for column, (figure, alt) in zip(st.columns(2, gap="medium"), drawn, strict=True):
        figure.update_xaxes(title="The provider's count, in tokens")
        with column:
            charts.show(figure, alt=alt, height=340)


def _terms(correction: Correction) -> str:
    ratios = [
        f"× {ratio:.3f} for {' '.join(map(language_name, content.split()))}"
        for content, ratio in correction.ratios.items()
    ]
    overheads = {
        "a message": correction.per_message,
        "a request": correction.per_request,
        "with tools": correction.with_tools,
    }
    added = [f"{tokens:+.1f} tokens {when}" for when, tokens in overheads.items() if abs(tokens) >= 0.05]
    return f"The correction: {'; '.join([*ratios, *added])}."
