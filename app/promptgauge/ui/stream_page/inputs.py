"""The ways to bring a stream, and the model and cap to judge it by. Whichever was used last is shown."""

from dataclasses import dataclass

import streamlit as st

from promptgauge.apis.streams.wire import MAX_BYTES
from promptgauge.catalog import Model, known_models
from promptgauge.clients.access import Access
from promptgauge.clients.live import LiveCall
from promptgauge.core.paths import DATA
from promptgauge.streaming import StreamCounter
from promptgauge.streaming.trace import Trace
from promptgauge.ui.hosting import chosen_model, is_hosted
from promptgauge.ui.keys import access_fields
from promptgauge.ui.widgets import empty_upload, upload_key, uploads_in

_BOX_HEIGHT = 104
_EXAMPLE_CAP = 280
_USUAL_MODELS = {"anthropic": "claude-haiku-4-5", "openai": "gpt-4o-mini"}


@dataclass
class ShownStream:
    title: str
    content: str | bytes = b""
    call: LiveCall | None = None  # in place of content
    sent_with: str = ""  # the settings when the call was sent
    is_example: bool = False
    is_new: bool = False  # so it is played once
    traced: tuple[str, Trace] | None = None  # with the settings that it was made for

    @property
    def is_arriving(self) -> bool:
        return self.call is not None and self.call.is_running and not self.call.was_cancelled


def shown_stream() -> ShownStream:
    """Return the stream that the page is about, which at first is the example."""
    if "stream_shown" not in st.session_state:
        _use_example()
    current: ShownStream = st.session_state["stream_shown"]
    return current


def settings() -> str:
    """Describe the chosen model and caps, to tell whether they have changed."""
    return repr([st.session_state.get("stream_model"), *caps()])


def caps() -> tuple[int | None, float | None]:
    """Return the cap in tokens and the cap in dollars."""
    return st.session_state.get("stream_cap"), st.session_state.get("stream_cap_usd")


def new_counter(call: LiveCall | None, cap: int | None, cap_usd: float | None) -> StreamCounter:
    """Make a counter for the chosen model. A live call's prompt has been counted, so its cost is known."""
    model = _chosen_model() or (call.model if call else None)
    return StreamCounter(model, cap=cap, cap_usd=cap_usd, input_tokens=call.input_tokens if call else None)


def show_inputs() -> None:
    """Draw the boxes and settings, and send a live request if its button was pressed."""
    shown = shown_stream()
    if st.session_state.pop("stream_box_is_stale", False):
        st.session_state["stream_pasted"] = ""
    paste, upload = st.columns([8, 3])
    paste.text_area(
        "Stream",
        key="stream_pasted",
        height=_BOX_HEIGHT,
        placeholder='Paste a streamed response from OpenAI, Anthropic, Gemini or Bedrock: data: {"…"}',
        on_change=_use_pasted,
        persist_state="session",
    )
    upload.file_uploader("Or a file", key=upload_key("stream"), max_upload_size=MAX_BYTES >> 20, on_change=_use_upload)
    with st.container(horizontal=True, vertical_alignment="bottom"):
        st.selectbox(
            "Model",
            [model.name for model in known_models()],
            index=None,
            key="stream_model",
            placeholder="The stream's own",
            accept_new_options=True,
            persist_state="session",
        )
        _cap_field("Cap in tokens", "stream_cap", 1, 100, "%d")
        _cap_field("Cap in dollars", "stream_cap_usd", 0.0001, 0.01, "%.4f")
        if shown.call and shown.is_arriving:
            st.button("Stop", icon=":material/stop:", help="Close the connection", on_click=shown.call.cancel)
        elif st.button("Play", icon=":material/play_arrow:", help="Watch the stream arrive"):
            shown.is_new = True
        with st.popover("Live request", icon=":material/cloud:", key="stream_live_open", on_change="rerun"):
            request = _live_fields()
        st.button("Clear", icon=":material/close:", disabled=shown.is_example, on_click=_clear)
    if request:
        _send(*request)


def _cap_field(label: str, key: str, least: float, step: float, format: str) -> None:
    st.number_input(
        label,
        least,
        value=None,
        step=step,
        format=format,
        key=key,
        placeholder="None",
        width=140,
        persist_state="session",
    )


def _live_fields() -> tuple[Access, str, str, int] | None:
    titles = {"anthropic": "Anthropic", "openai": "OpenAI" if is_hosted() else "OpenAI or compatible"}
    provider = st.radio(
        "Provider", list(titles), format_func=titles.__getitem__, horizontal=True, key="stream_provider"
    )
    prompt = st.text_area("Prompt", key="stream_prompt", height=90, width=480, persist_state="session")
    with st.container(horizontal=True):
        model = st.text_input("Model at the provider", _USUAL_MODELS[provider], key=f"stream_model_{provider}")
        most = st.number_input("Most tokens", 1, value=1024, step=256, help="Sent as max_tokens: the hard limit.")
    access = access_fields(provider, ask_address=provider == "openai")
    is_sent = st.button("Send", type="primary", on_click=st.session_state.update, kwargs={"stream_live_open": False})
    return (access, model, prompt, most) if access and is_sent else None


def _send(access: Access, name: str, prompt: str, max_tokens: int) -> None:
    cap, cap_usd = caps()
    call = LiveCall(access, name, prompt, max_tokens, counted_as=_chosen_model(), cap=cap, cap_usd=cap_usd)
    _use(ShownStream(f"Live request to {access.host}", call=call, sent_with=settings()))
    st.session_state["stream_box_is_stale"] = True  # a box cannot be changed once it has been drawn
    empty_upload("stream")
    st.rerun()


def _chosen_model() -> Model | None:
    name = st.session_state.get("stream_model")
    return chosen_model(name) if name else None


def _use(new: ShownStream) -> None:
    """Replace the page's stream. A call that nobody can see any more must not run on."""
    old = st.session_state.get("stream_shown")
    if old and old.call:
        old.call.cancel()
    st.session_state["stream_shown"] = new


def _use_example() -> None:
    _use(ShownStream("Example", (DATA / "examples" / "stream.sse").read_bytes(), is_example=True))
    st.session_state["stream_cap"] = st.session_state.get("stream_cap") or _EXAMPLE_CAP


def _bring(title: str, content: str | bytes) -> None:
    if shown_stream().is_example and st.session_state.get("stream_cap") == _EXAMPLE_CAP:  # made up, like the example
        st.session_state["stream_cap"] = None
    _use(ShownStream(title, content, is_new=True))


def _use_pasted() -> None:
    if st.session_state["stream_pasted"].strip():
        empty_upload("stream")
        _bring("Pasted stream", st.session_state["stream_pasted"])
    else:
        _clear()


def _use_upload() -> None:
    if files := uploads_in(upload_key("stream")):
        st.session_state["stream_pasted"] = ""
        _bring(files[0].name, files[0].getvalue())
    else:
        _clear()


def _clear() -> None:
    st.session_state["stream_pasted"] = ""
    empty_upload("stream")
    _use_example()
