"""A response's tokens and cost while it arrives, and where a cap stops it."""

import streamlit as st

from promptgauge.ui.session import on_streamlit_stop
from promptgauge.ui.stream_page.inputs import show_inputs, shown_stream
from promptgauge.ui.stream_page.playing import play
from promptgauge.ui.widgets import escape, example_note, page_header

shown = shown_stream()
with on_streamlit_stop(shown.stop):
    page_header("Stream", "What a response costs while it arrives, and where a cap stops it.")
    show_inputs(shown)
    if shown.is_example:
        example_note("A made-up stream, with made-up usage and cap. Paste or upload your own above.")
    else:
        st.caption(escape(f"Live request to {shown.call.host}" if shown.call else shown.input.title("Pasted stream")))
    play(shown)
