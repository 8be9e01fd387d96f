"""The ways to bring a request. Whichever was used last is the one that is counted."""

import streamlit as st

from promptgauge.examples import examples
from promptgauge.formats.bounds import MAX_BYTES
from promptgauge.formats.compose import compose
from promptgauge.ui import state
from promptgauge.ui.widgets import clear_errors, empty_upload, upload_key

_BOX_HEIGHT = 122
_FORM_BOXES = {
    "system": ("System prompt", "The standing instructions."),
    "tools": ("Tools", "One a line, as name: what it does. Or paste their JSON."),
    "history": ("History", "Earlier turns, each starting with User: or Assistant:"),
    "passages": ("Passages", "Documents or search results, with a line of --- between them."),
    "question": ("Question", "What the user asks now."),
}
_LIMIT_FIELDS = {
    "limit": ("Window", "Input plus output.", 1),
    "input_limit": ("Input cap", "A limit on the input alone.", 1),
    "max_output": ("Output reserve", "Tokens kept free for the answer.", 0),
}


def show_inputs() -> None:
    state.source()
    paste, error, upload = st.columns([5, 3, 3])
    paste.text_area(
        "Request",
        key="pasted",
        height=_BOX_HEIGHT,
        placeholder="Paste JSON, a curl command, an SDK call, a log line or plain text",
        on_change=_use_pasted,
        persist_state="session",
    )
    error.text_area(
        "Error",
        key="error_text",
        height=_BOX_HEIGHT,
        placeholder="If it was rejected, paste the provider's message",
        persist_state="session",
    )
    upload.file_uploader(
        "Or a file", key=upload_key("request"), max_upload_size=MAX_BYTES // 2**20, on_change=_use_upload
    )
    with st.container(horizontal=True, vertical_alignment="top"):
        state.model_picker(label_visibility="collapsed", wrap=True)
        limits_popover()
        if st.button("Form", icon=":material/edit_note:", help="Build a request without JSON"):
            _form()
        with st.popover("Examples", icon=":material/lightbulb:", key="examples_open", on_change="rerun"):
            for name, example in examples().items():
                st.button(example.title, type="tertiary", on_click=_use_example, args=(name,))
        if not state.source().example:
            st.button("Clear", icon=":material/close:", help="Remove your request and its error", on_click=_clear)
        elif own := state.own_source():
            st.button("Back to yours", icon=":material/undo:", on_click=state.use, args=(own,))


def limits_popover() -> None:
    is_set = any(st.session_state.get(key) is not None for key in _LIMIT_FIELDS)
    with st.popover("Limits (set)" if is_set else "Limits", icon=":material/straighten:", key="limits_open"):
        st.caption("For a deployment with limits of its own. These apply to every chosen model.")
        for key, (label, about, least) in _LIMIT_FIELDS.items():
            default = "The request's own" if key == "max_output" else "The model's own"
            st.number_input(
                label, least, value=None, step=1024, key=key, help=about, placeholder=default, persist_state="session"
            )


def _use_example(name: str) -> None:
    state.use_example(name)
    st.session_state["examples_open"] = False


def _use_pasted() -> None:
    if st.session_state["pasted"].strip():
        state.use(state.Source(st.session_state["pasted"], "Pasted request"))
    else:
        _use_upload()


def _use_upload() -> None:
    if file := st.session_state.get(upload_key("request")):
        state.use(state.Source(file.getvalue(), file.name))
    elif st.session_state.get("pasted", "").strip():
        _use_pasted()
    else:
        state.start_over()


def _clear() -> None:
    boxes = ["pasted", "error_text", *(f"form_{name}" for name in _FORM_BOXES)]
    st.session_state.update(dict.fromkeys(boxes, ""))
    empty_upload("request")
    state.start_over()


@st.dialog("Build a request", width="large")
def _form() -> None:
    with st.form("request_form", border=False):
        boxes = {
            name: st.text_area(label, key=f"form_{name}", height=90, placeholder=hint, persist_state="session")
            for name, (label, hint) in _FORM_BOXES.items()
        }
        submitted = st.form_submit_button("Count", type="primary")
    if submitted:
        with clear_errors():
            body, passages = compose(**boxes)
            # The page's widgets are already drawn, so the change is made at the start of the next run.
            st.session_state["next_source"] = state.Source(body, "Request from the form", passages=passages)
            st.rerun()
