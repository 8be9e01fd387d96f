"""The markers around messages, calls and tools in each generation of OpenAI's models, on each API.

A marker's size is measured. Its text is the likeliest spelling, and is only ever shown, never counted.
"""

from dataclasses import dataclass, replace
from typing import Literal, get_args

from promptgauge.catalog import Model
from promptgauge.catalog.traits import OpenAITraits
from promptgauge.core.request import Request, Role
from promptgauge.framing.prompt import MARKERS, PREAMBLE, PRIMING, Piece


@dataclass(frozen=True, slots=True, kw_only=True)
class MarkerLayout:
    is_chat: bool  # Chat Completions, not Responses
    has_channels: bool
    start: Piece
    separator: Piece  # between a message's header and its content
    end: Piece
    headers: dict[str, Piece]  # by role: start, role and separator in one
    priming: Piece
    open_priming: Piece  # leaves the model to choose a recipient
    before_tools: Piece
    before_call: Piece  # a call's header after its recipient
    before_result: Piece  # a result's header after its author
    marks_json: Literal["never", "stored calls", "always"] = "never"  # which calls' headers name a content type


def _marker(shown: str, tokens: int = 1) -> Piece:
    return Piece(shown, MARKERS, tokens)


def _headers(start: str, separator: str) -> dict[str, Piece]:
    return {role: _marker(f"{start}{role}{separator}", 3) for role in get_args(Role)}


JSON_MARK = _marker(" <|constrain|>json", 3)
COMMENTARY_HEADER = _marker("<|start|>assistant<|channel|>commentary<|message|>", 6)
_TOOL_GUIDE = "# Tools\n\n[the provider's hidden guide to calling tools]\n\n## Namespace: "
LOADED_TOOLS_GUIDE = Piece(_TOOL_GUIDE, PREAMBLE, 92)

_CHATML = MarkerLayout(
    is_chat=True,
    has_channels=False,
    start=_marker("<|im_start|>"),
    separator=_marker("<|im_sep|>"),
    end=_marker("<|im_end|>\n"),
    headers=_headers("<|im_start|>", "<|im_sep|>"),
    priming=Piece("<|im_start|>assistant<|im_sep|>", PRIMING, 3),
    open_priming=Piece("<|im_start|>assistant", PRIMING, 2),
    before_tools=Piece("# Tools\n\n## functions\n\n", PREAMBLE),
    before_call=_marker("<|im_sep|>"),
    before_result=_marker(" to=assistant<|im_sep|>", 4),
)
_CHATML_RESPONSES = replace(
    _CHATML,
    is_chat=False,
    before_tools=Piece("## functions\n\n", PREAMBLE, 4),
    before_result=_CHATML.separator,
    marks_json="stored calls",
)
_CHANNELS = MarkerLayout(
    is_chat=True,
    has_channels=True,
    start=_marker("<|start|>"),
    separator=_marker("<|message|>"),
    end=_marker("<|end|>\n"),
    headers={
        **_headers("<|start|>", "<|message|>"),
        "assistant": _marker("<|start|>assistant<|channel|>final<|message|>", 5),
    },
    priming=Piece("<|start|>assistant", PRIMING, 2),
    open_priming=Piece("<|start|>assistant", PRIMING, 2),
    before_tools=Piece(f"{_TOOL_GUIDE}functions\n\n", PREAMBLE, 93),
    before_call=_marker("<|channel|>commentary<|message|>", 4),
    before_result=_marker(" to=assistant<|channel|>commentary<|message|>", 7),
)
_CHANNELS_RESPONSES = replace(
    _CHANNELS,
    is_chat=False,
    before_tools=Piece("## Namespace: functions\n\n### Tool definitions\n", PREAMBLE, 15),
    before_result=_marker("<|channel|>commentary<|message|>", 4),
    marks_json="stored calls",
)

_LAYOUTS = {
    "gpt-4": (_CHATML, _CHATML_RESPONSES),
    "o1": (replace(_CHATML, priming=_CHATML.open_priming), replace(_CHATML_RESPONSES, priming=_CHATML.open_priming)),
    "gpt-5": (_CHANNELS, _CHANNELS_RESPONSES),
    "gpt-5.4": (_CHANNELS, replace(_CHANNELS_RESPONSES, marks_json="always")),
}


def layout_for(request: Request, model: Model) -> MarkerLayout:
    """Choose the markers. A request in another provider's format is counted as Chat Completions."""
    chat, responses = _LAYOUTS[model.traits_as(OpenAITraits).layout]
    return responses if request.maker == "openai" else chat
