"""Running a recorded or a live stream through the view."""

import time

import streamlit as st

from promptgauge.clients.live import LiveCall
from promptgauge.core.errors import ProviderError
from promptgauge.streaming.trace import Trace
from promptgauge.ui.session import Memo
from promptgauge.ui.stream_page.inputs import ShownStream
from promptgauge.ui.stream_page.view import StreamView

_PLAY_SECONDS = 3.0
_MAX_PAUSE = 0.05


def play(shown: ShownStream) -> None:
    """Show a stream under the current settings: as it arrives if it is live or new, else at once."""
    call = shown.call
    if call and shown.is_arriving:
        _follow(shown, call)
        st.rerun()  # the controls change once it is over
    if call and not call.lines:
        if not call.was_cancelled:
            raise ProviderError(call.failure or "The request ended before anything arrived.")
        st.info("You stopped it before anything arrived. The provider may still bill for the prompt.")
        return
    view = StreamView()
    is_paced, shown.is_due_to_play = shown.is_due_to_play, False
    if is_paced:
        shown.traces = Memo()
    view.finish(shown.traces.get(shown.settings, lambda: _replayed(shown, view, is_paced=is_paced)), _ending(shown))


def _follow(shown: ShownStream, call: LiveCall) -> None:
    """Draw a call as it arrives. A click ends this and starts it again, while the call goes on."""
    st.caption("Receiving. The cap that it was sent with applies until it ends.")
    trace, view, seen = Trace(shown.new_counter(call.counter.cap, call.counter.cap_usd)), StreamView(), 0
    heartbeat = st.empty()
    while shown.is_arriving:
        for line in call.lines[seen:]:
            trace.counter.feed(line)
            trace.sample()
            seen += 1
        view.update(trace)
        heartbeat.empty()  # Streamlit notices a click only when something is drawn
        call.wait(_MAX_PAUSE)


def _replayed(shown: ShownStream, view: StreamView, *, is_paced: bool) -> Trace:
    trace, start = Trace(shown.new_counter(shown.settings.cap, shown.settings.cap_usd)), time.monotonic()
    for share in trace.play(shown.content):
        if is_paced:
            time.sleep(min(max(start + share * _PLAY_SECONDS - time.monotonic(), 0), _MAX_PAUSE))
        view.update(trace)
    if call := shown.call:
        trace.counter.transcript.error = trace.counter.error or call.failure
        trace.counter.stopped = call.counter.stopped and _has_same_caps(shown, call)
    return trace


def _ending(shown: ShownStream) -> str:
    """Say why a live stream is incomplete, where the stream itself does not show it."""
    if shown.call and shown.call.was_cancelled:
        return "You stopped it."
    if shown.call and shown.call.counter.stopped and not _has_same_caps(shown, shown.call):
        return "It was closed under the settings that it was sent with, which have changed since."
    return ""


def _has_same_caps(shown: ShownStream, call: LiveCall) -> bool:
    return (call.counter.cap, call.counter.cap_usd) == (shown.settings.cap, shown.settings.cap_usd)
