"""Any request as chat templates expect it: turns of four roles, with calls beside the text and results on their own."""

import json
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from itertools import groupby
from typing import Any, Literal

from promptgauge.catalog import Model
from promptgauge.core.request import Block, Document, Json, Media, Request, Text, Thinking, Tool, ToolCall, ToolResult
from promptgauge.framing.media import add_media
from promptgauge.framing.prompt import MARKERS, Piece, Prompt

Speaker = Literal["system", "user", "assistant", "tool"]

# Text in a tool message that answers no call can only be shown as the user's.
SPEAKERS: dict[str, Speaker] = {
    "system": "system",
    "developer": "system",
    "user": "user",
    "assistant": "assistant",
    "tool": "user",
}


@dataclass(slots=True)
class Turn:
    role: Speaker
    content: list[Piece]  # a file is a piece with no text
    calls: list[ToolCall] = field(default_factory=list)
    thinking: list[Piece] = field(default_factory=list)
    result: ToolResult | None = None  # set on a tool's turn


def turns_of(request: Request, joiner: str = "\n") -> list[Turn]:
    """Turn the messages into turns. `joiner` goes between the texts of one message, and most servers use a newline."""
    turns: list[Turn] = []
    for message in request.messages:
        blocks = message.blocks
        if len(blocks) == 1 and type(text := blocks[0]) is Text:  # most messages, so worth a short cut
            turns.append(Turn(SPEAKERS[message.role], [Piece(text.text, text)] if text.text else []))
            continue
        results = [block for block in blocks if isinstance(block, ToolResult)]
        turns += [Turn("tool", _content(result.blocks, joiner), result=result) for result in results]
        if results and len(results) == len(blocks):
            continue
        calls = [block for block in blocks if isinstance(block, ToolCall)]
        thinking = [Piece(block.text, block) for block in blocks if isinstance(block, Thinking) and block.text]
        turns.append(Turn("assistant" if calls else SPEAKERS[message.role], _content(blocks, joiner), calls, thinking))
    return with_runs_merged(turns, "assistant") if request.itemised else turns


def with_runs_merged(turns: list[Turn], *roles: Speaker) -> list[Turn]:
    """Join neighbouring turns that share one of these roles."""
    runs = [list(run) for _, run in groupby(turns, key=lambda turn: turn.role)]
    return [turn for run in runs for turn in ([merged(run)] if run[0].role in roles else run)]


def merged(turns: Sequence[Turn]) -> Turn:
    """Join several turns into one, with the first one's role."""
    if len(turns) == 1:
        return turns[0]
    content: list[Piece] = []
    for turn in turns:
        content += [Piece("\n\n", MARKERS), *turn.content] if content and turn.content else turn.content
    calls = [call for turn in turns for call in turn.calls]
    return Turn(turns[0].role, content, calls, [piece for turn in turns for piece in turn.thinking])


def without_system(turns: list[Turn]) -> tuple[list[Piece] | None, list[Turn]]:
    """Give the opening system turn's content, if there is one, and the other turns."""
    return (turns[0].content, turns[1:]) if turns and turns[0].role == "system" else (None, turns)


def last_question(turns: list[Turn]) -> int:
    """Give the index of the last user turn, or -1."""
    return next((index for index in range(len(turns) - 1, -1, -1) if turns[index].role == "user"), -1)


def trimmed(content: list[Piece]) -> list[Piece]:
    """Strip the white space at either end, as templates' `trim` does."""
    content = list(content)
    if content:
        content[0] = Piece(content[0].text.lstrip(), content[0].node)
        content[-1] = Piece(content[-1].text.rstrip(), content[-1].node)
    return content


def write(prompt: Prompt, content: list[Piece], request: Request, model: Model) -> None:
    """Add a turn's content, with each file counted by the model's rule."""
    for text, node, _ in content:
        if type(node) is Media:
            add_media(prompt, node, request, model)
        else:
            prompt.text(text, node)


def functions(request: Request) -> list[Tool]:
    """List the tools that a template would list. Open models have no tool search, so deferred ones are among them."""
    return [tool for tool in request.tools if not tool.builtin]


def definition(tool: Tool) -> Json:
    """Write a tool as Chat Completions sends it, which is what templates are given."""
    function = {"name": tool.name, "description": tool.description, "parameters": tool.parameters}
    return {"type": "function", "function": {key: value for key, value in function.items() if value is not None}}


def to_json(value: Any, indent: int | None = None) -> str:
    """Write JSON as templates' `tojson` does."""
    return json.dumps(value, ensure_ascii=False, indent=indent)


def _content(blocks: Sequence[Block], joiner: str) -> list[Piece]:
    content: list[Piece] = []
    for piece in _pieces(blocks):
        if joiner and piece.text and content and content[-1].text:
            content.append(Piece(joiner, MARKERS))
        content.append(piece)
    return content


def _pieces(blocks: Sequence[Block]) -> Iterator[Piece]:
    for block in blocks:
        match block:
            case Text() if block.text:
                yield Piece(block.text, block)
            case Media():
                yield Piece("", block)
            case Document():
                yield from (Piece(text, block) for text in (block.title, block.source, block.context) if text)
                yield from _pieces(block.texts)
