"""The answer, the chart and the text, redrawn in place while a stream arrives."""

import time

import streamlit as st

from promptgauge.apis.streams.transcript import StreamBlock
from promptgauge.core.display import number
from promptgauge.core.errors import ProviderError
from promptgauge.core.text import well_formed
from promptgauge.streaming import summary
from promptgauge.streaming.trace import Trace
from promptgauge.ui import charts
from promptgauge.ui.stream_page.chart import figure_of
from promptgauge.ui.widgets import escape, headline

_FRAME_SECONDS = 0.25
_HEIGHT = 380
_SHOWN_DELTAS = 5000
_SHOWN_BLOCKS = 30
_SHOWN_CHARACTERS = 20_000
_TITLES = {"text": "Answer", "thinking": "Thinking", "call": "Tool call"}


class StreamView:
    def __init__(self) -> None:
        self._answer, self._details = st.empty(), st.empty()
        self._warnings = st.empty()
        chart, text = st.columns([3, 2])
        self._chart, self._text = chart.empty(), text.empty()
        self._notes = st.empty()
        self._frames, self._drawn_at = 0, time.monotonic()

    def update(self, trace: Trace) -> None:
        """Draw a stream that is still arriving, unless the last frame is fresh."""
        if trace.latest.deltas and time.monotonic() - self._drawn_at > _FRAME_SECONDS:
            self._draw(trace, f"Arriving: {summary.status(trace.counter)}", "")

    def finish(self, trace: Trace, ending: str) -> None:
        """Draw a stream that is over. `ending` says why it was closed, if not by the cap that is set now."""
        counter = trace.counter
        if counter.error and not counter.tokens:
            raise ProviderError(f"{summary.outcome(counter)} The provider said: {counter.error[:500]}")
        self._draw(trace, summary.outcome(counter), f"{ending} {summary.at_the_cap(trace)}")
        # A saved stream is played past its cap on purpose.
        if warnings := [each for each in counter.warnings if counter.stopped or each != counter.overrun]:
            self._warnings.warning("  \n".join(map(escape, warnings)), icon=":material/warning:")
        if trace.latest.deltas:
            self._notes.caption(
                f"Adding up the deltas gives {number(trace.latest.summed)}, and the heuristic "
                f"{number(trace.latest.heuristic)}. Hidden reasoning can't be seen until the end, so a cap "
                "does not replace `max_tokens`."
            )

    def _draw(self, trace: Trace, sentence: str, remark: str) -> None:
        counter = trace.counter
        with self._answer:
            headline(sentence)
        stage = f":blue-badge[{summary.stage_name(counter).capitalize()}]"
        details = counter.explanation or summary.STAGE_MEANINGS[counter.stage]
        self._details.markdown(f"{stage} {escape(f'{details} {remark}')}")
        self._frames += 1
        with self._chart:
            alt = "Output tokens as the stream arrives, by each way of counting"
            charts.show(figure_of(trace), alt=alt, height=_HEIGHT, key=f"stream_chart_{self._frames}")
        with self._text.container(height=_HEIGHT, autoscroll=not counter.is_finished):
            _show_text(trace)
        self._drawn_at = time.monotonic()


def _show_text(trace: Trace) -> None:
    arrivals = trace.counter.transcript.arrivals
    texts: dict[StreamBlock, list[str]] = {}
    for block, text in arrivals[-_SHOWN_DELTAS:]:
        texts.setdefault(block, []).append(text)
    shown = [(block, "".join(deltas)) for block, deltas in texts.items()][-_SHOWN_BLOCKS:]
    if sum([min(len(text), _SHOWN_CHARACTERS) for _, text in shown]) < trace.counter.transcript.characters:
        st.caption("Only the end is shown.")
    for block, text in shown:
        choice = f", choice {block.choice + 1}" if block.choice else ""
        st.caption(escape(f"{_TITLES[block.kind]} {block.name[:100]}".strip() + choice))
        st.text(well_formed(text[-_SHOWN_CHARACTERS:]))
    if not shown:
        st.caption("The stream holds no text.")
