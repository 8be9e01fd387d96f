"""What must be known of an API to edit a body, or to build one."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

from promptgauge.apis import (
    anthropic,
    bedrock,
    gemini,
    gemini_interactions,
    langchain,
    message_parts,
    ollama,
    openai_chat,
    openai_responses,
    write_request,
)
from promptgauge.apis.openai_chat.request import read_tool_choice
from promptgauge.apis.requests.outline import BodyOutline
from promptgauge.core.errors import InputError
from promptgauge.core.notices import Path
from promptgauge.core.request import Block, Json, Media, Message, Other, Request, Text, Thinking


def typed_text(text: str) -> Json:
    """Write a block of text as most APIs write it."""
    return {"type": "text", "text": text}


def bare_text(text: str) -> Json:
    """Write a block of text for an API whose blocks have no type."""
    return {"text": text}


@dataclass(frozen=True, kw_only=True)
class BodySpelling:
    """The defaults are the most common."""

    conversation: str = "messages"  # the key of the list of messages
    text_block: Callable[[str], Json] = typed_text
    output_limits: tuple[Path, ...] = ()  # each place at which a body may have its output limit
    requires_output_limit: bool = False  # at the first of those places
    thinks_within_output: bool = False  # a thinking budget must be below the output limit
    can_mark: Callable[[Message, Block], bool] = lambda message, block: False  # for the cache
    marks_on_tools: tuple[str, ...] = ()  # the keys of the marks that a tool may carry
    marks_are_blocks: bool = False  # a cache mark follows its block in the list, and is not a key of it
    also_takes: Callable[[Request], bool] = lambda history: False  # messages that were read as another API's


def _is_own_block(message: Message, block: Block) -> bool:
    """Whether a block is the message's own, and not thinking or a provider's."""
    return block in message.blocks and not isinstance(block, Thinking | Other)


def _is_chat_content(message: Message, block: Block) -> bool:
    """Whether a block is a part of a message's content, where every gateway takes a cache mark."""
    return isinstance(block, Text | Media) and block.path[len(message.path)] == "content"


def _is_langchain_content(message: Message, block: Block) -> bool:
    """Whether a block is a message's content. A (role, text) pair has none."""
    return isinstance(block, Text | Media) and "content" in block.path[len(message.path) :]


def _is_input_part(message: Message, block: Block) -> bool:
    """Whether a block is an input part of an item. `instructions` is a string, and has no parts."""
    return isinstance(block, Text | Media) and message.role != "assistant" and block.path != message.path


def _is_plain_chat(history: Request) -> bool:
    """Whether messages that were read as Chat Completions are plain enough to be Anthropic's too."""
    return (
        history.format == openai_chat.NAME
        and all(message.keys() == {"role", "content"} for message in history.body["messages"])
        and anthropic.recognises(BodyOutline({**history.body, "model": "claude"}))
    )


_CHAT = BodySpelling(
    output_limits=(("max_tokens",), ("max_completion_tokens",), ("max_output_tokens",)),
    thinks_within_output=True,
    can_mark=_is_chat_content,
    marks_on_tools=("cache_control",),
)

# An API that is not listed cannot be edited.
SPELLINGS = {
    anthropic.NAME: BodySpelling(
        output_limits=(("max_tokens",),),
        requires_output_limit=True,
        thinks_within_output=True,
        can_mark=_is_own_block,
        marks_on_tools=("cache_control",),
        also_takes=_is_plain_chat,
    ),
    bedrock.NAME: BodySpelling(
        text_block=bare_text,
        output_limits=(("inferenceConfig", "maxTokens"),),
        thinks_within_output=True,
        can_mark=_is_own_block,
        marks_on_tools=("cachePoint",),
        marks_are_blocks=True,
    ),
    gemini.NAME: BodySpelling(
        conversation="contents",
        text_block=bare_text,
        output_limits=tuple(
            (*parent, key)
            for parent in (("generationConfig",), ("generation_config",), ("config",), ())
            for key in ("maxOutputTokens", "max_output_tokens")
        ),
    ),
    gemini_interactions.NAME: BodySpelling(
        conversation="input", output_limits=(("generation_config", "max_output_tokens"),)
    ),
    langchain.NAME: replace(_CHAT, can_mark=_is_langchain_content),
    message_parts.NAME: BodySpelling(output_limits=(("maxOutputTokens",), ("maxTokens",), *_CHAT.output_limits)),
    ollama.NAME: BodySpelling(output_limits=(("options", "num_predict"),)),
    openai_chat.NAME: _CHAT,
    openai_responses.NAME: BodySpelling(
        conversation="input",
        text_block=lambda text: {"type": "input_text", "text": text},
        output_limits=(("max_output_tokens",),),
        can_mark=_is_input_part,
    ),
}


def write_tool_choice(choice: Any, request: Request) -> Json:
    """Write a choice among a request's tools as fields of its API. It may be OpenAI's, Anthropic's or a tool's name."""
    names = [tool.name for tool in request.tools]
    if not names:
        raise InputError("tool_choice needs tools to choose from.")
    kind = choice.get("type") if isinstance(choice, dict) else choice
    if not isinstance(kind, str):
        raise InputError('tool_choice should be "auto", "none", "required", a tool\'s name, or the API\'s own value.')
    neutral = Request(request.format, {}, tools=request.tools)
    if kind in ("auto", "none", "any", "required"):
        read_tool_choice(neutral, "required" if kind == "any" else kind)
    elif isinstance(choice, str) or kind in ("tool", "function"):
        read_tool_choice(neutral, {"name": choice} if isinstance(choice, str) else choice)
        if neutral.forced_tool not in names:
            raise InputError(f"tool_choice names {neutral.forced_tool!r}, but the tools are {', '.join(names)}.")
    else:
        return {"tool_choice": choice}  # a kind that only one API has
    if request.format == anthropic.NAME and isinstance(choice, dict) and kind not in ("function", "required"):
        return {"tool_choice": choice}  # with its other settings
    written = write_request(neutral, request.format, "", lambda _: None)
    return {key: written[key] for key in ("tool_choice", "toolConfig") if key in written}
