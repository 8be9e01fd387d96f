"""The ways to bring a stream, and the model and cap to judge it by. Whichever was used last is shown."""

from dataclasses import dataclass
from typing import NamedTuple

import streamlit as st

from promptgauge.catalog import known_models
from promptgauge.clients.access import Access
from promptgauge.paths import DATA
from promptgauge.streaming import StreamCounter
from promptgauge.streaming.trace import Trace
from promptgauge.streaming.wire import MAX_BYTES
from promptgauge.ui.hosting import chosen_model, is_hosted
from promptgauge.ui.keys import access_fields

_BOX_HEIGHT = 104
_EXAMPLE_CAP = 280
_USUAL_MODELS = {"anthropic": "claude-haiku-4-5", "openai": "gpt-4o-mini"}


@dataclass
class Source:
    content: str | bytes
    title: str
    is_example: bool = False
    was_stopped: bool = False  # a live request, closed at the cap
    is_new: bool = False  # so it is played once
    traced: tuple[str, Trace] | None = None  # with the settings that it was made for


class LiveRequest(NamedTuple):
    access: Access
    model: str
    prompt: str
    max_tokens: int


def source() -> Source:
    if "stream_source" not in st.session_state:
        _use_example()
    current: Source = st.session_state["stream_source"]
    return current


def use(new: Source) -> None:
    st.session_state["stream_source"] = new


def settings() -> str:
    return repr([st.session_state.get(key) for key in ("stream_model", "stream_cap", "stream_cap_usd")])


def new_counter() -> StreamCounter:
    name = st.session_state.get("stream_model")
    cap, cap_usd = st.session_state.get("stream_cap"), st.session_state.get("stream_cap_usd")
    return StreamCounter(chosen_model(name) if name else None, cap=cap, cap_usd=cap_usd)


def show_inputs() -> LiveRequest | None:
    """Returns a live request when its button was pressed."""
    source()
    paste, upload = st.columns([8, 3])
    paste.text_area(
        "Stream",
        key="stream_pasted",
        height=_BOX_HEIGHT,
        placeholder='Paste a streamed response from OpenAI, Anthropic, Gemini or Bedrock: data: {"…"}',
        on_change=_use_pasted,
        persist_state="session",
    )
    upload.file_uploader("Or a file", key="stream_upload", max_upload_size=MAX_BYTES >> 20, on_change=_use_upload)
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
        if st.button("Play", icon=":material/play_arrow:", help="Watch the stream arrive"):
            source().is_new = True
        with st.popover("Live request", icon=":material/cloud:", key="stream_live_open", on_change="rerun"):
            return _live_fields()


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


def _live_fields() -> LiveRequest | None:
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
    return LiveRequest(access, model, prompt, most) if access and is_sent else None


def _use_example() -> None:
    use(Source((DATA / "examples" / "stream.sse").read_bytes(), "Example", is_example=True))
    st.session_state["stream_cap"] = st.session_state.get("stream_cap") or _EXAMPLE_CAP


def _bring(content: str | bytes, title: str) -> None:
    if source().is_example and st.session_state.get("stream_cap") == _EXAMPLE_CAP:  # made up, like the example
        st.session_state["stream_cap"] = None
    use(Source(content, title, is_new=True))


def _use_pasted() -> None:
    if st.session_state["stream_pasted"].strip():
        _bring(st.session_state["stream_pasted"], "Pasted stream")
    else:
        _use_upload()


def _use_upload() -> None:
    if file := st.session_state.get("stream_upload"):
        _bring(file.getvalue(), file.name)
    elif st.session_state.get("stream_pasted", "").strip():
        _use_pasted()
    else:
        _use_example()
