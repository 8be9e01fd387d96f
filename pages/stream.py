"""A response's tokens and cost while it arrives, and where a cap stops it."""

import streamlit as st

from promptgauge.ui.stream_page.inputs import show_inputs, source
from promptgauge.ui.stream_page.playing import play, run_live
from promptgauge.ui.widgets import clear_errors, escape, example_note, page_header

page_header("Stream", "What a response costs while it arrives, and where a cap stops it.")
live = show_inputs()

with clear_errors():
    if live:
        st.caption(escape(f"Live request to {live.access.host}"))
        run_live(live)
    else:
        if source().is_example:
            example_note("A made-up stream, with made-up usage and cap. Paste or upload your own above.")
        else:
            st.caption(escape(source().title))
        play(source())
