"""The current request, cut down until it fits."""

import streamlit as st

from promptgauge.apis import TITLES
from promptgauge.core.errors import InputError, UnreadableRequestError
from promptgauge.ui import state
from promptgauge.ui.fit_page.controls import choose_model, choose_options
from promptgauge.ui.fit_page.outcome import fitted, show_cuts, show_dropped, show_outcome, snippet
from promptgauge.ui.widgets import clear_errors, escape, example_note, headline, page_header

page_header("Fit", "The same request, cut down until the model will take it.")

shown = state.shown()
try:
    request = shown.request
except InputError as error:
    cause = error.cause if isinstance(error, UnreadableRequestError) else error
    raise InputError(f"{cause} Correct it on the Request page.") from None
if shown.example:
    example_note(f"{shown.example.title}. Bring your own on the Request page.")
else:
    st.caption(escape(f"{shown.title}, read as {TITLES[request.format]}."))
if not (models := state.models()):
    st.info("Choose a model on the Request page.")
    st.stop()

answer, controls = st.columns([2, 1], gap="medium")
with controls.container(border=True):
    model = choose_model(models)
    options = choose_options(model)

result = None
with answer, clear_errors():
    result = fitted(model, options)
    headline(result.summary)
    show_outcome(result)
    show_cuts(result)

if result:
    if result.dropped:
        show_dropped(result)
    st.markdown("**The same in Python**")
    st.code(snippet(model, options), wrap_lines=True)
