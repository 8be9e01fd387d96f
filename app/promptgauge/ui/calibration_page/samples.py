"""Calibrating on sample documents, through the provider's count endpoint."""

import streamlit as st

from promptgauge.calibration.samples import PER_MINUTE, REQUESTS, Sampled, fit_samples
from promptgauge.catalog import DASHBOARD_MODELS, known_models
from promptgauge.core.display import plural
from promptgauge.documents import File
from promptgauge.ui.calibration_page.results import show_fits
from promptgauge.ui.hosting import chosen_model
from promptgauge.ui.job import Job
from promptgauge.ui.keys import counter_fields
from promptgauge.ui.widgets import clear_errors, escape

# Gemini's counts are estimates, so it has the most to gain.
_USUAL_MODEL = next(name for name in DASHBOARD_MODELS if name.startswith("gemini"))


def show_samples() -> None:
    st.markdown(
        f"No log yet? Bring documents like the ones you send. The provider's count endpoint is asked about "
        f"{REQUESTS} excerpts of them, and the correction is fitted on its answers."
    )
    uploads = st.file_uploader("Sample documents", accept_multiple_files=True, key="sample_files")
    with st.container(horizontal=True):
        names = list(dict.fromkeys([_USUAL_MODEL, *(model.name for model in known_models())]))
        name = st.selectbox(
            "Model to calibrate", names, key="sample_model", accept_new_options=True, persist_state="session"
        )
        per_minute = st.number_input("Requests a minute, at most", 1, 10_000, PER_MINUTE, 50, width=220)
    job: Job[Sampled] | None = st.session_state.get("sampling")
    with clear_errors():
        model = chosen_model(name)
        counter = counter_fields(model)
        is_ready = bool(uploads and counter) and not (job and job.is_running())
        if st.button("Ask the provider", disabled=not is_ready, icon=":material/send:") and is_ready and counter:
            files = [File(upload.name, upload.getvalue()) for upload in uploads]
            st.session_state.update(
                sampling=Job(lambda bar: fit_samples(files, model, counter, per_minute=per_minute, progress=bar)),
                sampling_of=f"{model.name}, on {plural(len(files), 'document')}",
            )
            st.rerun()
    if job:
        _show_job(job, st.session_state["sampling_of"])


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
