"""The text, and tokenizers beyond those of the known models."""

import streamlit as st

from promptgauge.core.errors import InputError
from promptgauge.tokenizers.samples import Sample, samples
from promptgauge.tokenizers.tally import tokenizer_name
from promptgauge.ui import state
from promptgauge.ui.hosting import chosen_model, is_hosted
from promptgauge.ui.widgets import escape
from promptgauge.vocab import load_vocabulary

_FIRST_SAMPLE = "German"


def text() -> tuple[str, Sample | None]:
    """The text, and the sample that it is, if any."""
    by_title = {sample.title: sample for sample in samples()}
    st.session_state.setdefault("text", by_title[_FIRST_SAMPLE].text)
    typed = st.text_area("Text", key="text", persist_state="session", height=170)
    sample = next((sample for sample in samples() if sample.text == typed), None)
    st.session_state["sample"] = sample and sample.title
    st.selectbox(
        "Sample",
        list(by_title),
        index=None,
        key="sample",
        placeholder="Or pick a sample",
        label_visibility="collapsed",
        on_change=lambda: load(by_title.get(st.session_state["sample"])),
    )
    return typed, sample


def load(sample: Sample | None) -> None:
    """Call before the text box is drawn, as in a callback."""
    if sample:  # Escape clears the list, and should not take the text with it
        st.session_state["text"] = sample.text


def add_tokenizer() -> None:
    if is_hosted():
        return
    with st.expander("Add another tokenizer"), st.form("add_tokenizer", border=False):
        st.text_input(
            "Hugging Face id, tiktoken encoding, or path",
            key="new_tokenizer",
            placeholder="HuggingFaceTB/SmolLM2-135M-Instruct",
            help="A path may lead to a model's folder, a tokenizer.json or a tiktoken rank file.",
        )
        st.form_submit_button("Add", on_click=_add)
        if error := st.session_state.pop("tokenizer_error", None):
            st.error(escape(error), icon=":material/error:")


def _add() -> None:
    """It is loaded first, so that one that fails is not tried again with every click."""
    if not (typed := st.session_state["new_tokenizer"].strip(" \"'")):
        return
    name = tokenizer_name(typed)
    try:
        if len(state.model_names()) >= state.MAX_MODELS:
            raise InputError(f"At most {state.MAX_MODELS} can be compared. Remove a model first.")
        with st.spinner("Loading the tokenizer"):
            load_vocabulary(chosen_model(name).vocabulary)
    except InputError as error:
        st.session_state["tokenizer_error"] = str(error)
    else:
        st.session_state.update(models=list(dict.fromkeys([*state.model_names(), name])), new_tokenizer="")
