"""Running a recorded or a live stream through the view."""

import time

import streamlit as st

from promptgauge.clients.live import LiveCall
from promptgauge.core.errors import ProviderError
from promptgauge.streaming.trace import Trace
from promptgauge.ui.stream_page import inputs
from promptgauge.ui.stream_page.view import StreamView

_PLAY_SECONDS = 3.0
_LONGEST_PAUSE = 0.05


def play(shown: inputs.ShownStream) -> None:
    """Show a stream under today's settings: as it arrives if it is live or new, else at once."""
    if shown.call and shown.is_arriving:
        _follow(shown.call)
        st.rerun()  # the controls change once it is over
    view = StreamView()
    is_paced, shown.is_new = shown.is_new, False
    if is_paced or not shown.traced or shown.traced[0] != inputs.settings():
        shown.traced = inputs.settings(), _replayed(shown, view, is_paced=is_paced)
    view.finish(shown.traced[1], _ending(shown))


def _follow(call: LiveCall) -> None:
    """A click ends this and starts it again, while the call goes on under the cap that it was sent with."""
    st.caption("Receiving. The cap that it was sent with applies until it ends.")
    trace, view, seen = Trace(inputs.new_counter(call, call.counter.cap, call.counter.cap_usd)), StreamView(), 0
    heartbeat = st.empty()
    while call.is_running and not call.was_cancelled:
        for line in call.lines[seen:]:
            trace.counter.feed(line)
            trace.sample()
            seen += 1
        view.update(trace)
        heartbeat.empty()  # Streamlit notices a click only when something is drawn
        call.wait(_LONGEST_PAUSE)


def _replayed(shown: inputs.ShownStream, view: StreamView, *, is_paced: bool) -> Trace:
    call = shown.call
    if call and not call.lines:
        raise ProviderError(call.failure or "The request ended before anything arrived.")
    trace, start = Trace(inputs.new_counter(call, *inputs.caps())), time.monotonic()
    for share in trace.play(b"".join(call.lines) if call else shown.content):
        if is_paced:
            time.sleep(min(max(start + share * _PLAY_SECONDS - time.monotonic(), 0), _LONGEST_PAUSE))
        view.update(trace)
    if call:
        trace.counter.transcript.error = trace.counter.error or call.failure
        trace.counter.stopped = call.counter.stopped and shown.sent_with == inputs.settings()
    return trace


def _ending(shown: inputs.ShownStream) -> str:
    """Say why a live stream is incomplete, where the stream itself does not show it."""
    if shown.call and shown.call.was_cancelled:
        return "You stopped it."
    if shown.call and shown.call.counter.stopped and shown.sent_with != inputs.settings():
        return "It was closed under the settings that it was sent with, which have changed since."
    return ""
