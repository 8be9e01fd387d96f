"""A request's tokens on several models, side by side."""

import streamlit as st

from promptgauge.apis import TITLES
from promptgauge.core.errors import UnreadableRequestError
from promptgauge.ui import state
from promptgauge.ui.request_page.answer import count_and_draw, show_verdicts
from promptgauge.ui.request_page.inputs import offer_earlier_settings, offer_plain_text, show_inputs
from promptgauge.ui.widgets import escape, example_note, page_header

page_header("Request", "Where its tokens go on each model, and whether it fits.")
shown = show_inputs()

try:
    request = shown.request
except UnreadableRequestError as error:
    offer_plain_text(shown, error)
    st.stop()
if shown.example:
    example_note(f"{shown.example.story} Paste or upload your own above.")
else:
    st.caption(escape(f"{shown.title}, read as {TITLES[request.format]}."))
offer_earlier_settings(shown)

breakdowns = count_and_draw(state.models())
if not breakdowns:
    st.info("Choose at least one model.")
    st.stop()
show_verdicts(breakdowns)

# Imported only now, because pandas would delay the first chart.
from promptgauge.ui.request_page.details import show_details  # noqa: E402

show_details(breakdowns)
