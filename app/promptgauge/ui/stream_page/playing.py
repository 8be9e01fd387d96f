"""Running a recorded or a live stream through the view."""

import time
from contextlib import closing

import streamlit as st

from promptgauge.clients.live import live_stream
from promptgauge.errors import ProviderError
from promptgauge.streaming import watch
from promptgauge.streaming.trace import Trace
from promptgauge.streaming.wire import MAX_BYTES
from promptgauge.ui.stream_page import inputs
from promptgauge.ui.stream_page.view import View

_PLAY_SECONDS = 3.0
_LONGEST_PAUSE = 0.05


def play(source: inputs.Source) -> None:
    view, is_paced = View(), source.is_new
    source.is_new = False
    if is_paced or not source.traced or source.traced[0] != inputs.settings():
        trace, start = Trace(inputs.new_counter()), time.monotonic()
        for share in trace.play(source.content):
            if is_paced:
                time.sleep(min(max(start + share * _PLAY_SECONDS - time.monotonic(), 0), _LONGEST_PAUSE))
            view.update(trace)
        trace.counter.stopped = source.was_stopped
        source.traced = inputs.settings(), trace
    view.finish(source.traced[1])


def run_live(request: inputs.LiveRequest) -> None:
    """What arrives becomes the page's stream, so that later clicks send nothing and an interruption loses nothing."""
    trace, received = Trace(inputs.new_counter()), bytearray()
    view = View()
    try:
        with closing(watch(live_stream(*request), trace.counter)) as lines, st.spinner("Receiving"):
            for line in lines:
                received += line
                if len(received) > MAX_BYTES:
                    raise ProviderError(f"The reply is over {MAX_BYTES >> 20} MB, so it was closed.")
                trace.sample()
                view.update(trace)
    finally:
        if received:
            title = f"Live request to {request.access.host}"
            inputs.use(inputs.Source(bytes(received), title, was_stopped=trace.counter.stopped))
    trace.counter.transcript.require_events()
    view.finish(trace)
