"""The sections of the Calibration page."""

from collections.abc import Sequence
from typing import Literal

import plotly.graph_objects as go
import streamlit as st

from promptgauge.calibration import CorrectionFit, applied, apply_fits, fits_report, outgrown, remove
from promptgauge.calibration.samples import PER_MINUTE, REQUESTS, Sampled, fit_samples
from promptgauge.catalog import DASHBOARD_MODELS, known_models
from promptgauge.catalog.calibration import Correction
from promptgauge.core.display import ACCENT_COLOUR, NEUTRAL_COLOUR, language_name, percent, plural
from promptgauge.core.report import Column, Table
from promptgauge.documents import File
from promptgauge.ui import charts
from promptgauge.ui.hosting import change_button, chosen_model
from promptgauge.ui.inputs import Input, InputBoxes, add_files
from promptgauge.ui.job import Job
from promptgauge.ui.keys import counter_fields
from promptgauge.ui.report import show_report, show_table
from promptgauge.ui.session import TabState
from promptgauge.ui.widgets import clear_errors, escape

_MAX_POINTS = 600
# Gemini's counts are estimates, so it has the most to gain.
_USUAL_MODEL = next(name for name in DASHBOARD_MODELS if name.startswith("gemini"))
_SAVED_COLUMNS = [
    Column("model", "Model", "text"),
    Column("status", "Status", "text"),
    Column("fitted_on", "Fitted on", "text"),
    Column("tokenizer_version", "Tokenizer", "text"),
    Column("requests", "Requests"),
]

_documents = TabState("sample_documents", Input)
_sampling: TabState[tuple[Job[Sampled], str] | None] = TabState("sampling", lambda: None)  # and what it is of


def show_in_use() -> None:
    """List the saved corrections, each with a button that removes it."""
    if not (rows := applied()):
        return
    title = f"A correction is saved for {plural(len(rows), 'model')}"
    with st.expander(title, icon=":material/check_circle:"):
        show_table(Table("calibration-in-use", _SAVED_COLUMNS, rows))
        with st.container(horizontal=True):
            for model in (row["model"] for row in rows):
                if change_button(
                    escape(f"Remove the correction of {model}"), key=f"remove_{model}", icon=":material/delete:"
                ):
                    remove(models=[model])
                    st.rerun()
    if stale := [f"{row['model']}: {row['status']}." for row in rows if row["status"] != "in use"]:
        st.warning(escape(" ".join(stale)), icon=":material/schedule:")


def show_fits(fits: Sequence[CorrectionFit], name: str, *, can_apply: bool = True) -> None:
    """Show what a calibration would do, and offer to apply the chosen model's correction, or all that help."""
    answer = st.container()
    if judged := {fit.model: fit for fit in fits if not fit.obstacle}:
        helped = [fit for fit in fits if fit.correction]
        with st.container(horizontal=True, vertical_alignment="center"):
            model = st.selectbox("Model", list(judged), key=f"{name}_model", label_visibility="collapsed", width=300)
            if judged[model].correction:
                _apply_button(f"Apply to {model}", [judged[model]], f"apply_{name}", can_apply=can_apply)
            if len(helped) > 1:
                _apply_button(f"Apply all {len(helped)} that help", helped, f"apply_all_{name}", can_apply=can_apply)
        if can_apply and (kept := outgrown(fits)):
            note = f"These requests need no correction on {', '.join(kept)}, but a saved one stays until you remove it."
            st.info(escape(note), icon=":material/info:")
        if since := judged[model].since:
            st.caption(escape(f"{model} is fitted on the days since its drift alert began, on {since}."))
        _charts(judged[model])
        if correction := judged[model].correction:
            st.caption(escape(_terms(correction)))
    show_report(fits_report(fits), answer)


def show_samples() -> None:
    """Calibrate on sample documents, through the provider's count endpoint."""
    st.markdown(
        f"No log yet? Bring documents like the ones you send. The provider's count endpoint is asked about "
        f"{REQUESTS} excerpts of them, and the correction is fitted on its answers."
    )
    uploads = _documents.get().files
    boxes = InputBoxes("samples", _documents.get(), _documents.set)
    boxes.upload("Sample documents", merge=add_files)
    boxes.files()
    with st.container(horizontal=True):
        names = list(dict.fromkeys([_USUAL_MODEL, *(model.name for model in known_models())]))
        name = st.selectbox(
            "Model to calibrate", names, key="sample_model", accept_new_options=True, persist_state="session"
        )
        per_minute = st.number_input("Requests a minute, at most", 1, 10_000, PER_MINUTE, 50, width=220)
    job, subject = _sampling.get() or (None, "")
    with clear_errors():
        model = chosen_model(name)
        counter = counter_fields(model)
        is_ready = bool(uploads and counter) and not (job and job.is_running())
        if st.button("Ask the provider", disabled=not is_ready, icon=":material/send:") and is_ready and counter:
            files = [File(name, content) for name, content in uploads.items()]
            asking = Job(lambda bar: fit_samples(files, model, counter, per_minute=per_minute, progress=bar))
            _sampling.set((asking, f"{model.name}, on {plural(len(files), 'document')}"))
            st.rerun()
    if job:
        _show_job(job, subject)


def _show_job(job: Job[Sampled], subject: str) -> None:
    if job.is_running():
        job.show_progress(escape(f"Asking about {REQUESTS} excerpts for {subject}."))
        st.button("Stop asking", icon=":material/stop:", disabled=job.is_stopped, on_click=job.stop)
    elif job.result is None:
        st.error(escape(f"Nothing was fitted for {subject}. {job.error}"), icon=":material/error:")
    else:
        st.caption(escape(f"Fitted for {subject}."))
        if job.result.notices:
            st.warning(escape(" ".join(job.result.notices)), icon=":material/warning:")
        show_fits([job.result.fit], "samples")


def _apply_button(label: str, fits: Sequence[CorrectionFit], key: str, *, can_apply: bool) -> None:
    kind: Literal["primary", "secondary"] = "primary" if len(fits) == 1 else "secondary"
    advice = "Every other model keeps what it has." if can_apply else "A demo cannot be applied."
    if change_button(escape(label), key=key, type=kind, disabled=not can_apply, help=advice):
        apply_fits(fits)
        st.toast("Applied.")
        st.rerun()


def _charts(fit: CorrectionFit) -> None:
    pairs = fit.pairs[:_MAX_POINTS]  # they are in random order
    actual = [pair.actual for pair in pairs]
    series = (
        (f"Before: {percent(fit.error_before)} off", [pair.shape.tokens for pair in pairs], NEUTRAL_COLOUR),
        (f"After: {percent(fit.error_after)} off", fit.left_out[:_MAX_POINTS], ACCENT_COLOUR),
    )
    counts, errors = go.Figure(), go.Figure()
    for name, estimates, colour in series:
        style = {"x": actual, "mode": "markers", "name": name, "marker": {"color": colour, "size": 5, "opacity": 0.7}}
        counts.add_scatter(y=estimates, hovertemplate="%{y:,} for %{x:,}<extra></extra>", **style)
        missed = [estimate / true - 1 for estimate, true in zip(estimates, actual, strict=True)]
        errors.add_scatter(y=missed, hovertemplate="%{y:+.1%} of %{x:,}<extra></extra>", **style)
    ends, line = [min(actual), max(actual)], {"color": NEUTRAL_COLOUR, "width": 1, "dash": "dash"}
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
