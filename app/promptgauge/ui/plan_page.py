"""The Plan page's controls, and the work that it keeps between runs."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from typing import Any

import streamlit as st

from promptgauge.catalog import Model
from promptgauge.logs.files import MAX_LOG_BYTES
from promptgauge.planning import TEMPLATES, Conversation, Sample, Shape, Template, Volume, price_conversation
from promptgauge.planning.conversations import MAX_PAUSE, MAX_TURNS, MAX_WORDS
from promptgauge.planning.plans import MAX_VOLUME
from promptgauge.planning.samples import read_sample
from promptgauge.runs.replays import chat_model
from promptgauge.ui import state
from promptgauge.ui.inputs import Input, InputBoxes
from promptgauge.ui.session import Memo, TabState, memo
from promptgauge.ui.shown_request import MAX_MODELS
from promptgauge.ui.widgets import clear_errors, example_note, progress

_OWN = "My own request or recorded run"
_MAX_ITEMS = 100
# Each size of a template, with its label, its least and its most.
_SIZES = {
    "instruction_words": ("Words of instructions", 0, MAX_WORDS),
    "question_words": ("Words in a question", 1, MAX_WORDS),
    "answer_words": ("Words in an answer", 1, MAX_WORDS),
    "passages": ("Passages for each question", 1, _MAX_ITEMS),
    "passage_words": ("Words in a passage", 1, 10_000),
    "tools": ("Tools", 1, _MAX_ITEMS),
    "tool_calls": ("Tool calls for each question", 0, _MAX_ITEMS),
    "result_words": ("Words in a tool's result", 1, 10_000),
}

_own = TabState("plan_input", Input)
_conversations = TabState("plan_conversations", lambda: Memo[Conversation](2 * MAX_MODELS))


def starting_point() -> Template | Input:
    """Draw the choice of a template with its sizes, or the boxes for the user's own sample."""
    by_title = {template.title: template for template in TEMPLATES.values()}
    chosen = st.selectbox("Start from", [*by_title, _OWN], key="plan_start", persist_state="session")
    if chosen != _OWN:
        return _resized(by_title[chosen])
    boxes = InputBoxes("plan", _own.get(), _own.set)
    boxes.paste("Request or log", "A request in any form, an agent's log or transcript, or just a question")
    boxes.upload("Or a file", MAX_LOG_BYTES)
    boxes.path("Or a file on this computer", "~/run.jsonl")
    boxes.files()
    return _own.get()


def _resized(template: Template) -> Template:
    unused = [
        *(() if template.passages else ("passages", "passage_words")),
        *(() if template.tools else ("tools", "tool_calls", "result_words")),
    ]
    with st.expander("How long things are"):
        sizes = {
            name: _number(label, f"{template.title}_{name}", least, most, getattr(template, name))
            for name, (label, least, most) in _SIZES.items()
            if name not in unused
        }
        about = "If you have written them. They replace the words of instructions above."
        own = st.text_area("Your instructions", key="plan_instructions", persist_state="session", help=about)
    return replace(template, instructions=own, **sizes)


def settings(start: Template | Input) -> tuple[Shape, Volume, bool]:
    """Draw the settings. Return them, and whether the main figures are with caching."""
    left, right = st.columns(2, vertical_alignment="bottom")
    with left:
        turns = _number("Turns", "turns", 1, MAX_TURNS, Shape.turns, help="The questions in one conversation.")
        per_month = _number("Conversations a month", "per_month", 0, MAX_VOLUME, 10_000, step=1_000)
    with right:
        about = "A cache may expire in a long pause."
        pause = _number("Seconds between turns", "pause", 0, MAX_PAUSE, Shape.pause, step=30, help=about)
        users = _number("Users", "users", 1, MAX_VOLUME, 1_000, step=100)
    price = _number(
        "Monthly price for each user, in dollars", "price", 0.0, float(MAX_VOLUME), None, step=1.0,
        placeholder="Enter one to see the margin",
    )  # fmt: skip
    with st.expander("Caching, passages and reasoning"):
        cache = _switch("Caching", "cache", "What an earlier call has sent costs less when it is sent again soon.")
        keep = _switch("Keep earlier passages", "keep", "Off, each question's passages go once it is answered.")
        words = None
        if isinstance(start, Input):
            words = _number("Words in an answer", "words", 1, MAX_WORDS, None, placeholder="As in the sample")
        reasoning = _number(
            "Reasoning tokens for each call", "reasoning", 0, MAX_WORDS, None, step=500,
            placeholder="Typical for each model", help="Many models think before they answer, and bill that too.",
        )  # fmt: skip
    shape = Shape(turns=turns, pause=pause, answer_words=words, reasoning_tokens=reasoning, keep_passages=keep)
    return shape, Volume(per_month=per_month, users=users, price=price), cache


def _number(label: str, key: str, least: float, most: float, value: float | None, **options: Any) -> Any:
    return st.number_input(label, least, most, value, key=f"plan_{key}", persist_state="session", **options)


def _switch(label: str, key: str, meaning: str) -> bool:
    return st.toggle(label, True, key=f"plan_{key}", persist_state="session", help=meaning)


def sample_of(start: Template | Input) -> Sample:
    """Read the sample, once, and say so if it is made up. With empty boxes it is the Request page's request."""
    source: Any = start
    if isinstance(start, Template):
        example_note("Made-up text. Set how long things are, or start from your own request.", badge="Template")
    elif start:
        # Text goes as bytes, so that it is never taken for a path on the server.
        source = start.path or start.files or start.text.encode(errors="replace")
    else:
        shown = state.shown()
        badge = "Example" if shown.example else "Request page"
        example_note(f"“{shown.title}”. Paste or upload another to replace it.", badge=badge)
        title = "A made-up example" if shown.example else "Your request"
        return memo("plan_sample", shown.request, lambda: replace(read_sample(shown.request), title=title))
    return memo("plan_sample", start, partial(read_sample, source), spinner="Reading the sample")


def conversations(sample: Sample, models: Sequence[Model], shape: Shape) -> list[Conversation]:
    """Price the conversation on each model. Each result is kept, so a click loses at most one model's work."""
    usable = []
    for model in models:
        with clear_errors():
            usable.append(chat_model(model))
    priced = []
    with progress("Growing the conversation on each model") as advance:
        for done, model in enumerate(usable, 1):
            work = partial(price_conversation, sample, model, shape)
            priced.append(_conversations.get().get((sample, model, shape), work))
            advance(done / len(usable))
    return priced
