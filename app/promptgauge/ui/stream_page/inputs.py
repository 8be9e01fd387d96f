"""The stream that the page shows, the model and caps to judge it by, and the boxes that take them."""

from dataclasses import dataclass, field
from typing import Any, NamedTuple

import streamlit as st

from promptgauge.apis.streams.wire import MAX_BYTES
from promptgauge.catalog import known_models
from promptgauge.clients.access import Access
from promptgauge.clients.live import LiveCall
from promptgauge.core.display import plural, usd
from promptgauge.core.paths import DATA
from promptgauge.streaming import StreamCounter
from promptgauge.streaming.trace import Trace
from promptgauge.ui.hosting import chosen_model, is_hosted
from promptgauge.ui.inputs import Input, InputBoxes
from promptgauge.ui.keys import access_fields
from promptgauge.ui.session import Memo, TabState, bound
from promptgauge.ui.widgets import escape

_EXAMPLE_CAP = 280
_USUAL_MODELS = {"anthropic": "claude-haiku-4-5", "openai": "gpt-4o-mini"}


class Settings(NamedTuple):
    model: str | None = None
    cap: int | None = None
    cap_usd: float | None = None


@dataclass
class ShownStream:
    """A pasted or uploaded stream, a live call, or with neither the example."""

    input: Input = field(default_factory=Input)
    call: LiveCall | None = None
    example_cap: int | None = None  # made up like the example, so it applies to nothing else
    is_due_to_play: bool = False
    traces: Memo[Trace] = field(default_factory=Memo)

    @property
    def is_example(self) -> bool:
        return not (self.input or self.call)

    @property
    def is_arriving(self) -> bool:
        return self.call is not None and self.call.is_running and not self.call.was_cancelled

    @property
    def content(self) -> str | bytes:
        if self.call:
            return b"".join(self.call.lines)
        return self.input.content if self.input else (DATA / "examples" / "stream.sse").read_bytes()

    @property
    def settings(self) -> Settings:
        """What the boxes show. A live call is judged on the model that was called, whichever was chosen."""
        model, cap, cap_usd = _settings.get()
        return Settings(self.call.model_name if self.call else model, cap or self.example_cap, cap_usd)

    def new_counter(self, cap: int | None, cap_usd: float | None) -> StreamCounter:
        """Make a counter for this stream. A live call's prompt has been counted, so its cost is known."""
        if self.call:
            return StreamCounter(self.call.model, cap=cap, cap_usd=cap_usd, input_tokens=self.call.input_tokens)
        name = self.settings.model
        return StreamCounter(chosen_model(name) if name else None, cap=cap, cap_usd=cap_usd)

    def stop(self) -> None:
        """Close the live call's connection, if there is one."""
        if self.call:
            self.call.cancel()


_stream = TabState("stream", lambda: ShownStream(example_cap=_EXAMPLE_CAP))
_settings = TabState("stream_settings", Settings)
_live_open = TabState("stream_live_open", bool)


def shown_stream() -> ShownStream:
    """Return the stream that the page is about, which at first is the example."""
    return _stream.get()


def show_inputs(shown: ShownStream) -> None:
    """Draw the boxes and settings, and send a live request if its button was pressed."""
    boxes = InputBoxes("stream", shown.input, _use_input)
    paste, upload = st.columns([8, 3])
    with paste:
        boxes.paste(
            "Stream", 'Paste a streamed response from OpenAI, Anthropic, Gemini or Bedrock: data: {"…"}', height=104
        )
    with upload:
        boxes.upload("Or a file", MAX_BYTES)
    with st.container(horizontal=True, vertical_alignment="bottom"):
        st.selectbox(
            "Model",
            list(dict.fromkeys(filter(None, [*(model.name for model in known_models()), shown.settings.model]))),
            index=None,
            placeholder="The stream's own",
            accept_new_options=True,
            disabled=shown.call is not None,
            **_setting(shown, "model"),
        )
        cap_field: dict[str, Any] = {"value": None, "placeholder": "None", "width": 140}
        st.number_input("Cap in tokens", 1, step=100, **cap_field, **_setting(shown, "cap"))
        st.number_input("Cap in dollars", 0.0001, step=0.01, format="%.4f", **cap_field, **_setting(shown, "cap_usd"))
        if shown.is_arriving:
            st.button("Stop", icon=":material/stop:", help="Close the connection", on_click=shown.stop)
        elif st.button("Play", icon=":material/play_arrow:", help="Watch the stream arrive"):
            shown.is_due_to_play = True
        with st.popover("Live request", icon=":material/cloud:", key=_live_open.key, on_change="rerun"):
            request = _live_fields()
        st.button("Clear", icon=":material/close:", disabled=shown.is_example, on_click=_use_input, args=(Input(),))
    if request:
        call = LiveCall(*request, cap=_settings.get().cap, cap_usd=_settings.get().cap_usd)
        _show(ShownStream(call=call))
        st.rerun()


def _setting(shown: ShownStream, name: str) -> dict[str, Any]:
    def store(value: Any) -> None:
        _settings.set(_settings.get()._replace(**{name: value}))
        if name == "cap":
            shown.example_cap = None

    return bound(f"stream_{name}", getattr(shown.settings, name), store)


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
    _, cap, cap_usd = _settings.get()
    caps = " or ".join([*([plural(cap, "token")] if cap else []), *([usd(cap_usd)] if cap_usd else [])])
    st.caption(escape(f"It is closed before it reaches {caps}." if caps else "You have set no cap for it."))
    is_sent = st.button("Send", type="primary", on_click=_live_open.reset)
    return (access, model, prompt, most) if access and is_sent else None


def _use_input(new: Input) -> None:
    _show(ShownStream(new, is_due_to_play=True) if new else ShownStream(example_cap=_EXAMPLE_CAP))


def _show(new: ShownStream) -> None:
    _stream.get().stop()  # a call that nobody can see any more must not run on
    _stream.set(new)
