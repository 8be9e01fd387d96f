"""The ways to bring a request. Whichever was used last is the one that is counted."""

import streamlit as st

from promptgauge.core.bounds import MAX_BYTES
from promptgauge.core.errors import UnreadableRequestError
from promptgauge.core.examples import examples
from promptgauge.inputs.compose import compose
from promptgauge.inputs.pasted import as_plain_text
from promptgauge.ui import state
from promptgauge.ui.brought import Brought
from promptgauge.ui.widgets import clear_errors, empty_upload, escape, upload_key, uploads_in

_BOX_HEIGHT = 122
_FORM_BOXES = {
    "system": ("System prompt", "The standing instructions."),
    "tools": ("Tools", "One a line, as name: what it does. Or paste their JSON."),
    "history": ("History", "Earlier turns, each starting with User: or Assistant:"),
    "passages": ("Passages", "Documents or search results, with a line of --- between them."),
    "question": ("Question", "What the user asks now."),
}
_OWN_LIMITS = {"limit": "The model's own", "input_limit": "The model's own", "max_output": "The request's own"}


def show_inputs() -> None:
    """Draw the boxes, which always show what is being counted, and the row of settings."""
    current = state.source()
    paste, error, upload = st.columns([5, 3, 3])
    paste.text_area(
        "Request",
        key=state.shown_as("pasted", current.pasted),
        height=_BOX_HEIGHT,
        placeholder="Paste JSON, a curl command, an SDK call, a log line or plain text",
        on_change=_use_pasted,
    )
    error.text_area(
        "Error",
        key=state.shown_as("error_text", current.error),
        height=_BOX_HEIGHT,
        placeholder="If it was rejected, paste the provider's message",
        on_change=lambda: state.set_error(st.session_state["error_text"]),
    )
    if st.session_state.get("uploaded") != current.id and st.session_state.get(upload_key("request")):
        empty_upload("request")
    upload.file_uploader(
        "Or a file", key=upload_key("request"), max_upload_size=MAX_BYTES // 2**20, on_change=_use_upload
    )
    with st.container(horizontal=True, vertical_alignment="top"):
        state.model_picker(label_visibility="collapsed", wrap=True)
        with st.popover(
            "Limits (set)" if current.limits else "Limits", icon=":material/straighten:", key="limits_open"
        ):
            st.caption("For a deployment with limits of its own. These apply to this request on every chosen model.")
            for name, placeholder in _OWN_LIMITS.items():
                state.limit_field(name, "request", placeholder)
        if st.button("Form", icon=":material/edit_note:", help="Build a request without JSON"):
            _form()
        with st.popover("Examples", icon=":material/lightbulb:", key="examples_open", on_change="rerun"):
            for name, example in examples().items():
                st.button(example.title, type="tertiary", on_click=_use_example, args=(name,))
        if not current.example:
            about = "Remove your request, its error and its limits"
            st.button("Clear", icon=":material/close:", help=about, on_click=_clear)
        elif own := state.own_source():
            st.button("Back to yours", icon=":material/undo:", on_click=state.use, args=(own,))


def show_set_aside(current: Brought) -> None:
    """Say what of the previous request no longer applies, and offer it for this one."""
    if current.set_aside is None:
        return
    error, limits = current.set_aside
    what = "error and limits do" if error and limits else "error does" if error else "limits do"
    with st.container(horizontal=True, vertical_alignment="center", gap="small"):
        st.caption(f"The previous request's {what} not apply to this one.", width="content")
        st.button("Apply here too", type="tertiary", icon=":material/redo:", on_click=current.take_back)


def offer_plain_text(current: Brought, error: UnreadableRequestError) -> None:
    """Say why the text is no request, and offer to count it as it stands."""

    def count_as_text() -> None:
        state.bring(Brought(as_plain_text(current.content), f"{current.title} as plain text", pasted=current.pasted))

    st.error(escape(error.cause), icon=":material/error:")
    st.button("Count it as plain text", on_click=count_as_text)


def _use_example(name: str) -> None:
    state.use_example(name)
    st.session_state["examples_open"] = False


def _use_pasted() -> None:
    text = st.session_state["pasted"]
    if text.strip():
        state.bring(Brought(text, "Pasted request", pasted=text))
    elif state.source().pasted:
        state.start_over()


def _use_upload() -> None:
    if files := uploads_in(upload_key("request")):
        state.bring(Brought(files[0].getvalue(), files[0].name))
        st.session_state["uploaded"] = state.source().id
    elif st.session_state.get("uploaded") == state.source().id:
        state.start_over()


def _clear() -> None:
    st.session_state.update(dict.fromkeys((f"form_{name}" for name in _FORM_BOXES), ""))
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
            built = Brought(body, "Request from the form", passages=passages)
            built.follow(state.source())
            # The page's widgets are already drawn, so the change is made at the start of the next run.
            st.session_state["next_source"] = built
            st.rerun()
