"""The request that goes around each document."""

import json
import tomllib
from collections.abc import Sequence
from dataclasses import replace
from functools import cache
from typing import Any, NamedTuple

from promptgauge.core.errors import InputError
from promptgauge.core.parts import Part
from promptgauge.core.paths import DATA
from promptgauge.core.request import Block, Json, Message, Request, Text, ToolResult
from promptgauge.counting import Breakdown
from promptgauge.inputs import read_request
from promptgauge.inputs.tools import definitions_in

STAND_IN = "a"  # for the document, while the request around it is counted: one token in every vocabulary


class Task(NamedTuple):
    title: str
    request: Request  # ends with a user message of its own for the document
    answer_words: int = 250


@cache
def presets() -> dict[str, Task]:
    """Load the built-in tasks, by name."""
    written = tomllib.loads((DATA / "presets.toml").read_text(encoding="utf-8"))
    return {name: _preset(**preset) for name, preset in written.items()}


def own_task(system: str, tools: str = "") -> Task:
    """Make a task from a system prompt and the JSON of a tool or a list of tools."""
    request = read_request({"messages": [{"role": "user", "content": STAND_IN}], "tools": _tools(tools)})
    if not all(tool.name for tool in request.tools):
        raise InputError('Each tool needs a "name". Paste the "tools" list of an OpenAI or Anthropic request.')
    instructions = [Message(("system",), "system", [Text(("system",), system)])] if system.strip() else []
    return Task("Your instructions", replace(request, messages=[*instructions, *request.messages]))


def task_like(counted: Breakdown) -> Task:
    """Make a task from a counted request, with the document in place of its passages."""
    request = counted.basis.request
    passages = [part for part in counted.parts if part.component == "passages"]
    kept = (replace(message, blocks=_without(message.blocks, passages)) for message in request.messages)
    document = Message(("document",), "user", [Text(("document",), STAND_IN)])
    return Task("Your request", replace(request, messages=[*(turn for turn in kept if turn.blocks), document]))


def _preset(title: str, answer_words: int, system: str, schema: str = "") -> Task:
    body: dict[str, Any] = {"messages": [{"role": "system", "content": system}, {"role": "user", "content": STAND_IN}]}
    if schema:
        fields = {"name": "fields", "strict": True, "schema": json.loads(schema)}
        body["response_format"] = {"type": "json_schema", "json_schema": fields}
    return Task(title, read_request(body), answer_words)


def _tools(text: str) -> list[Json]:
    try:
        tools = json.loads(text.strip() or "[]")
    except (ValueError, RecursionError) as error:
        raise InputError(f'The tools are not valid JSON ({error}). Paste the "tools" list of a request.') from None
    return definitions_in(tools)


def _without(blocks: list[Block], passages: Sequence[Part]) -> list[Block]:
    kept: list[Block] = []
    for block in blocks:
        inside = getattr(block, "texts", [block])  # a document block is counted by its texts
        spans = [part.span for part in passages if part.node is block or part.node in inside]
        if isinstance(block, ToolResult):  # stays, because its call does
            kept.append(replace(block, blocks=_without(block.blocks, passages)))
        elif not spans:
            kept.append(block)
        elif isinstance(block, Text) and None not in spans:
            edges = [0, *(edge for span in spans if span for edge in span), len(block.text)]
            rest = "".join(block.text[start:end] for start, end in zip(edges[::2], edges[1::2], strict=True))
            kept += [replace(block, text=rest)] if rest.strip() else []
    return kept
