"""The ways to bring a run. Whichever was used last is shown."""

import os
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import streamlit as st

from promptgauge.catalog import known_models
from promptgauge.core.display import plural, usd_total
from promptgauge.logs.files import MAX_LOG_BYTES
from promptgauge.runs import Run, RunList, read_runs
from promptgauge.runs.example import example_log
from promptgauge.ui.hosting import chosen_model, is_hosted
from promptgauge.ui.job import Job
from promptgauge.ui.widgets import empty_upload, upload_key, uploads_in

_BOX_HEIGHT = 122


@dataclass
class ShownLog:
    """What was brought, and what has been worked out for it."""

    title: str
    content: Any = None  # None for the example
    reading: Job[RunList] | None = None
    model: str | None = None  # the one that it is read for

    def stop_reading(self) -> None:
        if self.reading:
            self.reading.stop()


def shown_log() -> ShownLog:
    """Return the log that the page is about, which at first is the example."""
    shown: ShownLog = st.session_state.setdefault("run_shown", ShownLog("Example"))
    return shown


def shown_runs() -> RunList:
    """Read the log, once for each model that is chosen for it."""
    shown, name = shown_log(), st.session_state.get("run_model")
    if shown.reading is None or shown.model != name:
        content = example_log() if shown.content is None else shown.content
        model = chosen_model(name) if name else None
        shown.stop_reading()
        shown.model, shown.reading = name, Job(lambda advance: read_runs(content, model, progress=advance))
    return shown.reading.wait("Counting the calls")


def show_inputs() -> None:
    """Draw the boxes."""
    paste, upload = st.columns([8, 3])
    paste.text_area(
        "Log, transcript or last request",
        key="run_pasted",
        height=_BOX_HEIGHT,
        placeholder="An exchange log, a HAR file, a Claude Code or Codex transcript, spans, or a run's last request",
        on_change=_use_pasted,
        persist_state="session",
    )
    upload.file_uploader(
        "Or files",
        key=upload_key("run"),
        accept_multiple_files=True,
        max_upload_size=MAX_LOG_BYTES >> 20,
        on_change=_use_upload,
    )
    with st.container(horizontal=True, vertical_alignment="bottom"):
        if not is_hosted():
            st.text_input(
                "Or a file or folder on this computer",
                key="run_path",
                placeholder="~/.claude/projects/shop",
                on_change=_use_path,
                persist_state="session",
            )
        model_box("Model for calls without usage", "run_model", "The log's own")
        st.button("Clear", icon=":material/close:", disabled=shown_log().content is None, on_click=_bring, args=[None])


def model_box(label: str, key: str, placeholder: str) -> str | None:
    """Draw a box in which a model may be chosen or typed."""
    names = [model.name for model in known_models()]
    return st.selectbox(
        label,
        names,
        None,
        key=key,
        placeholder=placeholder,
        accept_new_options=True,
        width=280,
        persist_state="session",
    )


def choose_run(runs: RunList) -> Run:
    """Offer the runs of a log that has several, dearest first."""
    if len(runs) == 1:
        return runs[0]
    by_name = {run.name: run for run in sorted(runs, key=lambda run: -(run.cost_usd or 0))}
    known = [run.cost_usd for run in runs if run.cost_usd is not None]
    name = st.selectbox(
        f"{len(runs):,} runs" + (f", which cost {usd_total(sum(known))} together" if len(known) == len(runs) else ""),
        list(by_name),
        format_func=lambda name: (
            f"{name}: {plural(len(by_name[name].calls), 'call')}, {usd_total(by_name[name].cost_usd)}"
        ),
        key="run_name",
        persist_state="session",
    )
    return by_name[name]


def _bring(new: ShownLog | None, box: str = "") -> None:
    """Show a log, or with None the example, and empty every box but the one that it came from."""
    shown_log().stop_reading()
    st.session_state["run_shown"] = new or ShownLog("Example")
    for key in {"run_pasted", "run_path"} - {box}:
        st.session_state[key] = ""
    if box != "upload":
        empty_upload("run")
    st.session_state.pop("run_name", None)
    st.session_state["run_model"] = None


def _use_pasted() -> None:
    text = st.session_state["run_pasted"]
    # As bytes, so that pasted text is never taken for a path on the server.
    _bring(ShownLog("Pasted", text.encode(errors="replace")) if text.strip() else None, "run_pasted")


def _use_upload() -> None:
    files: dict[str, bytes] = {}
    for number, file in enumerate(uploads_in(upload_key("run")), 1):
        files[f"{file.name} ({number})" if file.name in files else file.name] = file.getvalue()
    title = next(iter(files)) if len(files) == 1 else plural(len(files), "file")
    _bring(ShownLog(title, files) if files else None, "upload")


def _use_path() -> None:
    typed = st.session_state["run_path"].strip().strip("\"'")
    path = Path(os.environ.get("PROMPTGAUGE_STARTED_IN", ""), os.path.expanduser(typed))  # noqa: PTH111
    _bring(ShownLog(typed, path) if typed and not is_hosted() else None, "run_path")
