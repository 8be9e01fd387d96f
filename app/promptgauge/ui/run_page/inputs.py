"""The log that the Run page shows, and the boxes that take one."""

from dataclasses import dataclass, field, replace
from typing import Any

import streamlit as st

from promptgauge.catalog import known_models
from promptgauge.core.display import plural, usd_total
from promptgauge.logs.files import MAX_LOG_BYTES
from promptgauge.runs import Run, RunList, read_runs
from promptgauge.runs.example import example_log
from promptgauge.ui.hosting import chosen_model
from promptgauge.ui.inputs import Input, InputBoxes, add_files
from promptgauge.ui.job import Job
from promptgauge.ui.session import TabState, bound


@dataclass
class ShownLog:
    """A log, what the user chose for it, and the work of reading it."""

    input: Input = field(default_factory=Input)  # empty for the example
    model: str | None = None  # for calls without usage
    run_name: str | None = None
    reading: Job[RunList] | None = None

    def runs(self) -> RunList:
        """Read the log, once. Raises `InputError` if it cannot be read."""
        if self.reading is None:
            # Text goes as bytes, so that it is never taken for a path on the server.
            source = self.input.path or self.input.files or self.input.text.encode(errors="replace")
            log, model = source if self.input else example_log(), chosen_model(self.model) if self.model else None
            self.reading = Job(lambda advance: read_runs(log, model, progress=advance))
        return self.reading.wait("Counting the calls")


_shown = TabState("run_log", ShownLog)


def show_inputs() -> ShownLog:
    """Draw the boxes, and return the log that they show."""
    log = _shown.get()
    boxes = InputBoxes("run", log.input, _use_input)
    paste, upload = st.columns([8, 3])
    with paste:
        about = "An exchange log, a HAR file, a Claude Code or Codex transcript, spans, or a run's last request"
        boxes.paste("Log, transcript or last request", about)
    with upload:
        boxes.upload("Or files", MAX_LOG_BYTES, merge=add_files)
    with st.container(horizontal=True, vertical_alignment="bottom"):
        boxes.path("Or a file or folder on this computer", "~/.claude/projects/shop")
        model_box("Model for calls without usage", "The log's own", **bound("run_model", log.model, _use_model))
        boxes.clear_button()
    boxes.files()
    return log


def model_box(label: str, placeholder: str, **widget_options: Any) -> str | None:
    """Draw a box in which a model may be chosen or typed."""
    names = [model.name for model in known_models()]
    chosen: str | None = st.selectbox(
        label, names, None, placeholder=placeholder, accept_new_options=True, width=280, **widget_options
    )
    return chosen


def choose_run(log: ShownLog) -> Run:
    """Offer the runs of a log that has several, dearest first."""
    runs = log.runs()
    if len(runs) == 1:
        return runs[0]
    by_name = {run.name: run for run in sorted(runs, key=lambda run: -(run.cost_usd or 0))}
    known = [run.cost_usd for run in runs if run.cost_usd is not None]
    name = log.run_name if log.run_name in by_name else next(iter(by_name))
    st.selectbox(
        f"{len(runs):,} runs" + (f", which cost {usd_total(sum(known))} together" if len(known) == len(runs) else ""),
        list(by_name),
        format_func=lambda name: (
            f"{name}: {plural(len(by_name[name].calls), 'call')}, {usd_total(by_name[name].cost_usd)}"
        ),
        **bound("run_name", name, lambda chosen: setattr(log, "run_name", chosen)),
    )
    return by_name[name]


def _use_input(new: Input) -> None:
    """Show another log. The user's choices stay when the same path is read again."""
    old = _shown.get()
    _show(ShownLog(new, old.model, old.run_name) if new.path and new.path == old.input.path else ShownLog(new))


def _use_model(name: str | None) -> None:
    _show(replace(_shown.get(), model=name, reading=None))


def _show(log: ShownLog) -> None:
    if reading := _shown.get().reading:
        reading.stop()
    _shown.set(log)
