"""The log that the Run page shows, and the boxes that take one."""

from contextlib import suppress
from dataclasses import dataclass, field, replace
from datetime import tzinfo
from functools import cached_property
from pathlib import Path
from zoneinfo import ZoneInfo, ZoneInfoNotFoundError

import streamlit as st

from promptgauge.catalog import known_models
from promptgauge.logs.files import MAX_LOG_BYTES
from promptgauge.proxy.recordings import recent_recordings
from promptgauge.runs import Run, Summary, summarise
from promptgauge.runs.example import example_log
from promptgauge.runs.replays import chat_model
from promptgauge.ui.hosting import chosen_model, is_hosted
from promptgauge.ui.inputs import Input, InputBoxes, add_files
from promptgauge.ui.job import Job
from promptgauge.ui.session import TabState, bound, memo

_FOLLOW_SECONDS = 2
_MAX_RECORDINGS = 20


@dataclass
class ShownLog:
    """A log, what the user chose for it, and the work of reading it."""

    input: Input = field(default_factory=Input)  # empty for the example
    model: str | None = None  # for calls without usage
    conversation: str | None = None  # the one that is open
    _reading: Job[Summary] | None = field(default=None, init=False)
    _next_reading: Job[Summary] | None = field(default=None, init=False)  # of a recording that has grown
    _size: int = field(default=0, init=False)  # of the recording when its latest reading began

    @cached_property
    def recording(self) -> Path | None:
        """The path, if `promptgauge record` writes to it."""
        with suppress(OSError, ValueError):
            if self.input.path and (path := self.input.path.resolve()) in recent_recordings():
                return path
        return None

    @property
    def is_waiting(self) -> bool:
        """Whether it is a recording that has no call yet."""
        return bool(self.recording and self._reading is None and not self._recorded_bytes())

    def summary(self) -> Summary:
        """Read the log, once. Raises `InputError` if it cannot be read."""
        self._reading = self._reading or self._read()
        if self._reading.is_running():
            self._reading.wait("Counting the calls")
            st.rerun()  # so that the results take the bar's place, and the next log's bar takes theirs
        return self._reading.wait("Counting the calls")

    def run(self, name: str) -> Run:
        """Give one run whole."""
        summary = self.summary()
        return memo("open_run", (summary, name), lambda: summary.open(name), spinner="Opening the conversation")

    def catch_up(self) -> bool:
        """Read a recording again if it has grown, while the page stays as it is. True when there is more to show."""
        if self._next_reading is None and self._recorded_bytes() not in (self._size, 0):
            self._next_reading = self._read()
        if self._next_reading is None or self._next_reading.is_running():
            return False
        self._reading, self._next_reading = self._next_reading, None
        return True

    def stop(self) -> None:
        """End any reading that is under way."""
        for reading in filter(None, (self._reading, self._next_reading)):
            reading.stop()

    def _read(self) -> Job[Summary]:
        # Text goes as bytes, so that it is never taken for a path on the server.
        source = self.input.path or self.input.files or self.input.text.encode(errors="replace")
        log, zone = source if self.input else example_log(), browser_zone()
        model = chat_model(chosen_model(self.model)) if self.model else None
        self._size = self._recorded_bytes()
        return Job(lambda advance: summarise(log, model, zone=zone, progress=advance))

    def _recorded_bytes(self) -> int:
        with suppress(OSError):
            return self.recording.stat().st_size if self.recording else 0
        return 0


_shown = TabState("run_log", ShownLog)


def browser_zone() -> tzinfo | None:
    """Give the user's time zone, which on a shared dashboard is not the server's."""
    with suppress(ZoneInfoNotFoundError, ValueError, OSError):
        return ZoneInfo(st.context.timezone or "")
    return None


def show_inputs() -> ShownLog:
    """Draw the boxes, and return the log that they show."""
    log = _shown.get()
    boxes = InputBoxes("run", log.input, _use_input)
    paste, upload = st.columns([8, 3])
    with paste:
        about = "A coding agent's transcript, an exchange log, a HAR file, spans, or a run's last request"
        boxes.paste("Log, transcript or last request", about)
    with upload:
        boxes.upload("Or files", MAX_LOG_BYTES, merge=add_files)
    with st.container(horizontal=True, vertical_alignment="bottom"):
        boxes.path("Or a file or folder on this computer", "~/.claude/projects")
        _recordings_box(log)
        st.selectbox(
            "Model for calls without usage",
            [model.name for model in known_models()],
            None,
            placeholder="The log's own",
            accept_new_options=True,
            width=220,
            **bound("run_model", log.model, _use_model),
        )
        boxes.clear_button()
    boxes.files()
    return log


def follow(log: ShownLog) -> None:
    """Say that a recording is followed, and run the page again whenever more of it has been read."""

    @st.fragment(run_every=_FOLLOW_SECONDS)
    def watch() -> None:
        if log.catch_up():
            st.rerun()
        st.caption(":material/radio_button_checked: This is a recording. New calls appear here as they are made.")

    watch()


def _recordings_box(log: ShownLog) -> None:
    recordings = [] if is_hosted() else recent_recordings()[:_MAX_RECORDINGS]
    if recordings:
        st.selectbox(
            "Or a recent recording",
            list(map(str, recordings)),
            None,
            format_func=lambda path: Path(path).name,
            width=280,
            **bound(
                "run_recording",
                str(log.recording) if log.recording in recordings else None,
                lambda path: _use_input(Input(typed_path=path or "")),
            ),
        )


def _use_input(new: Input) -> None:
    """Show another log. The user's choices stay when the same path is read again."""
    old = _shown.get()
    _show(replace(old, input=new) if new.path and new.path == old.input.path else ShownLog(new))


def _use_model(name: str | None) -> None:
    _show(replace(_shown.get(), model=name))


def _show(log: ShownLog) -> None:
    _shown.get().stop()
    _shown.set(log)
