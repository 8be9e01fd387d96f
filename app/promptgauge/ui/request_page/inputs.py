"""The ways to enter a request. Whichever was used last is the one that is counted."""

import streamlit as st

from promptgauge.core.bounds import MAX_BYTES
from promptgauge.core.errors import UnreadableRequestError
from promptgauge.core.examples import examples
from promptgauge.inputs.compose import compose
from promptgauge.inputs.pasted import as_plain_text
from promptgauge.ui import state
from promptgauge.ui.inputs import Input, InputBoxes
from promptgauge.ui.session import TabState, bound
from promptgauge.ui.shown_request import ShownRequest
from promptgauge.ui.widgets import clear_errors, escape

_FORM_BOXES = {
    "system": ("System prompt", "The standing instructions."),
    "tools": ("Tools", "One a line, as name: what it does. Or paste their JSON."),
    "history": ("History", "Earlier turns, each starting with User: or Assistant:"),
    "passages": ("Passages", "Documents or search results, with a line of --- between them."),
    "question": ("Question", "What the user asks now."),
}
_OWN_LIMITS = {"limit": "The model's own", "input_limit": "The model's own", "max_output": "The request's own"}

_examples_open = TabState("examples_open", bool)


def show_inputs() -> ShownRequest:
    """Draw the boxes and the row of settings, and return the request that they show."""
    current = state.shown()
    boxes = InputBoxes("request", current.input, _use_input)
    paste, error, upload = st.columns([5, 3, 3])
    with paste:
        boxes.paste("Request", "Paste JSON, a curl command, an SDK call, a log line or plain text")
    with error:
        about = "If it was rejected, paste the provider's message"
        st.text_area("Error", height=122, placeholder=about, **bound("error_text", current.error, state.set_error))
    with upload:
        boxes.upload("Or a file", MAX_BYTES)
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
        with st.popover("Examples", icon=":material/lightbulb:", key=_examples_open.key, on_change="rerun"):
            for name, example in examples().items():
                st.button(example.title, type="tertiary", on_click=_use_example, args=(name,))
        if not current.example:
            about = "Remove your request, its error and its limits"
            st.button("Clear", icon=":material/close:", help=about, on_click=_clear)
        elif own := state.own_request.get():
            st.button("Back to yours", icon=":material/undo:", on_click=state.show, args=(own,))
    return current


def offer_earlier_settings(current: ShownRequest) -> None:
    """Say what of an earlier request does not apply, and offer it for this one."""
    if current.offered is None or current.example:
        return
    error, limits = current.offered
    what = "error and limits do" if error and limits else "error does" if error else "limits do"
    with st.container(horizontal=True, vertical_alignment="center", gap="small"):
        st.caption(f"An earlier request's {what} not apply to this one.", width="content")
        st.button("Apply here too", type="tertiary", icon=":material/redo:", on_click=current.apply_offered)


def offer_plain_text(current: ShownRequest, error: UnreadableRequestError) -> None:
    """Say why the text is no request, and offer to count it as it stands."""

    def count_as_text() -> None:
        state.show_next(ShownRequest(as_plain_text(current.content), f"{current.title} as plain text", current.input))

    st.error(escape(error.cause), icon=":material/error:")
    st.button("Count it as plain text", on_click=count_as_text)


def _use_example(name: str) -> None:
    state.show_example(name)
    _examples_open.set(False)


def _use_input(new: Input) -> None:
    previous = state.shown()
    if new:
        state.show_next(ShownRequest.from_input(new))
    elif previous.input.text:  # the box was emptied, perhaps to paste the next version
        state.start_over().offered = previous.settings or previous.offered


def _clear() -> None:
    for name in _FORM_BOXES:
        TabState(f"form_{name}", str).reset()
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
            state.show_next(ShownRequest(body, "Request from the form", passages=passages))
            st.rerun()
