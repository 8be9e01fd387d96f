"""What changed between two requests, and where that breaks the prompt cache."""

import streamlit as st

from promptgauge.diffing.example import STORY
from promptgauge.ui import state
from promptgauge.ui.compare_page.inputs import SIDES, show_inputs
from promptgauge.ui.compare_page.results import (
    first_diff,
    show_answer,
    show_changes,
    show_charts,
    show_gate,
    show_models,
)
from promptgauge.ui.widgets import clear_errors, example_note, page_header

page_header("Compare", "What changed between two requests, and what that does to the cache.")
requests = show_inputs()

models = state.models()
if requests.is_example:
    example_note(f"{STORY} Paste or upload your own above.")
missing = [side for side in SIDES if side not in requests.sides]
if missing:
    st.info(f"Now bring the other request, under {missing[0].capitalize()}.")
    st.stop()

first = first_diff(requests, models)
show_answer(first)
diffs = [first]
with st.spinner("Counting on the other models"):
    for model in [] if requests.miss else models:  # the others would know nothing of the run's times and usage
        if model.id != first.after.basis.model.id:
            with clear_errors():
                diffs.append(requests.on(model))
show_charts(diffs)
show_changes(first)
show_models(diffs)
show_gate()
