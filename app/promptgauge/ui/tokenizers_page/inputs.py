"""The text, and tokenizers beyond those of the known models."""

import streamlit as st

from promptgauge.core.errors import InputError
from promptgauge.tokenizers.samples import Sample, samples
from promptgauge.tokenizers.tally import tokenizer_name
from promptgauge.ui import state
from promptgauge.ui.hosting import chosen_model, is_hosted
from promptgauge.ui.inputs import Input, InputBoxes
from promptgauge.ui.session import TabState, bound
from promptgauge.ui.shown_request import MAX_MODELS
from promptgauge.ui.widgets import escape
from promptgauge.vocab import load_vocabulary

_FIRST_SAMPLE = "German"


def _sample_input(title: str) -> Input:
    return Input(next(sample.text for sample in samples() if sample.title == title))


_shown = TabState("tokenizers_input", lambda: _sample_input(_FIRST_SAMPLE))
_new_tokenizer, _failure = TabState("new_tokenizer", str), TabState("tokenizer_failure", str)


def text() -> tuple[str, Sample | None]:
    """Draw the box and the list of samples. Return the text, and the sample that it is, if any."""
    current = _shown.get()
    InputBoxes("tokenizers", current, _shown.set).paste("Text", height=170)
    sample = next((sample for sample in samples() if sample.text == current.text), None)
    st.selectbox(
        "Sample",
        [sample.title for sample in samples()],
        index=None,
        placeholder="Or pick a sample",
        label_visibility="collapsed",
        **bound("sample", sample and sample.title, load_sample),
    )
    return current.text, sample


def load_sample(title: str | None) -> None:
    """Put a sample in the box."""
    if title:  # Escape clears the list, and should not take the text with it
        _shown.set(_sample_input(title))


def add_tokenizer() -> None:
    """Draw the form that adds a tokenizer to the chosen models."""
    if is_hosted():
        return
    with st.expander("Add another tokenizer"), st.form("add_tokenizer", border=False):
        st.text_input(
            "Hugging Face id or address, tiktoken encoding, or path",
            key=_new_tokenizer.key,
            placeholder="HuggingFaceTB/SmolLM2-135M-Instruct",
            help="A path may lead to a model's folder, a tokenizer.json or a tiktoken rank file.",
        )
        st.form_submit_button("Add", on_click=_add)
        if error := _failure.take():
            st.error(escape(error), icon=":material/error:")


def _add() -> None:
    """Add the typed tokenizer once it has loaded, so that one that fails is not tried again with every click."""
    if not (typed := _new_tokenizer.get().strip(" \"'")):
        return
    name = tokenizer_name(typed)
    try:
        if len(state.chosen_names.get()) >= MAX_MODELS:
            raise InputError(f"At most {MAX_MODELS} can be compared. Remove a model first.")
        with st.spinner("Loading the tokenizer"):
            load_vocabulary(chosen_model(name).vocabulary)
    except InputError as error:
        _failure.set(str(error))
    else:
        state.chosen_names.set(list(dict.fromkeys([*state.chosen_names.get(), name])))
        _new_tokenizer.reset()
