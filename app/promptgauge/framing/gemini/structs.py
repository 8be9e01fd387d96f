"""Gemini 3's notation, which Gemma 4 shares: JSON with bare sorted keys, and a special token for each quote."""

from collections.abc import Iterator
from itertools import groupby
from typing import Any

from promptgauge.core.parts import Node
from promptgauge.core.request import Json, ToolCall, ToolResult
from promptgauge.framing.gemini.notation import Declaration, ToolNotation
from promptgauge.framing.json_schema import rough_size
from promptgauge.framing.prompt import Prompt
from promptgauge.framing.turns import to_json

_MAX_DEPTH = 100  # arguments are JSON in a string, so the request's own limit does not bound them
_MEASURED = frozenset({"type", "description", "title", "enum", "required", "properties", "items"})


def _words(value: Any, depth: int = 0) -> Iterator[str | None]:
    """Yield the value's text, with None for each quote."""
    if isinstance(value, str):
        yield from (None, value, None)
    elif isinstance(value, dict) and depth < _MAX_DEPTH:
        yield "{"
        for index, key in enumerate(sorted(value)):
            yield f",{key}:" if index else f"{key}:"
            yield from _words(value[key], depth + 1)
        yield "}"
    elif isinstance(value, list) and depth < _MAX_DEPTH:
        yield "["
        for index, item in enumerate(value):
            yield "," if index else ""
            yield from _words(item, depth + 1)
        yield "]"
    else:
        yield to_json(value)


def _write(prompt: Prompt, kind: str, name: str, value: Json, node: Node) -> None:
    prompt.fixed(f"<start_function_{kind}>", 1, node)
    for is_quote, run in groupby([f"{kind}:{name}", *_words(value)], key=lambda word: word is None):
        if is_quote:
            quotes = len(list(run))
            prompt.fixed('"' * quotes, quotes, node)
        else:
            prompt.text("".join(filter(None, run)), node)
    prompt.fixed(f"<end_function_{kind}>", 1, node)


def _unmeasured(schema: Json) -> float:
    """Say about how many tokens come from keywords that no recorded request used."""
    own = {key: value for key, value in schema.items() if key not in _MEASURED and key != "anyOf"}
    inner = [*schema.get("properties", {}).values(), *schema.get("anyOf", ())]
    inner += [schema["items"]] if "items" in schema else []
    return (rough_size(own) if own else 0) + 5 * len(schema.get("anyOf", ())) + sum(map(_unmeasured, inner))


def _declare(prompt: Prompt, declaration: Declaration) -> None:
    tool, parameters, response, _ = declaration
    fields = {"description": tool.description, "parameters": parameters.value, "response": response.value}
    _write(prompt, "declaration", tool.name, {key: value for key, value in fields.items() if value}, tool)
    guessed = _unmeasured(parameters.value)
    prompt.widen(guessed, guessed / 4)
    if parameters.has_references:  # written out in place, as on 2.5, but they may be kept as definitions
        written, sent = rough_size(parameters.value), rough_size(tool.parameters)
        prompt.widen(max(written - sent / 2, 0), max(sent - written, 0))


def _call(prompt: Prompt, call: ToolCall) -> None:
    _write(prompt, "call", call.name, call.parsed_arguments(), call)


def _result(prompt: Prompt, result: ToolResult, response: Json, node: Node) -> None:
    _write(prompt, "response", result.name, response, node)


STRUCTS = ToolNotation(_declare, _call, _result)
