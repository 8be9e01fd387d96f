"""How Gemini 1.5 and 2.0, and Vertex AI on any model, count tools: each name and string alone, and no syntax."""

from collections.abc import Iterator
from typing import Any

from promptgauge.core.parts import Node
from promptgauge.core.request import Json, ToolCall, ToolResult
from promptgauge.framing.gemini.notation import Declaration, ToolNotation
from promptgauge.framing.prompt import Prompt

_COUNTED = ("description", "format", "default", "enum", "required", "propertyOrdering")


def write_schema(prompt: Prompt, schema: Json, node: Node) -> None:
    """Add the names and strings of a schema."""
    _write(prompt, list(_counted(schema)), node)


def _counted(schema: Json) -> Iterator[Any]:
    yield schema.get("type", "").lower()
    yield from (schema[key] for key in _COUNTED if key in schema)
    for name, value in schema.get("properties", {}).items():
        yield name
        yield from _counted(value)
    for inner in [*schema.get("anyOf", ()), *([schema["items"]] if "items" in schema else [])]:
        yield from _counted(inner)


def _write(prompt: Prompt, value: Any, node: Node) -> None:
    waiting = [value]
    while waiting:
        match waiting.pop():
            case dict() as fields:
                waiting += [item for field in fields.items() for item in field][::-1]
            case list() as items:
                waiting += items[::-1]
            case str() as text:
                prompt.text(text, node)
                prompt.fixed(" ", 0, node)
            case scalar:
                prompt.fixed(f"{scalar} ", 1, node)
                prompt.widen(1, 0)


def _declare(prompt: Prompt, declaration: Declaration) -> None:
    tool, parameters, response, is_json_schema = declaration
    _write(prompt, [tool.name, tool.description or ""], tool)
    if not is_json_schema:
        write_schema(prompt, parameters.value, tool)
        write_schema(prompt, response.value, tool)
    prompt.widen(2)


def _call(prompt: Prompt, call: ToolCall) -> None:
    _write(prompt, [call.name, call.parsed_arguments()], call)


def _result(prompt: Prompt, result: ToolResult, response: Json, node: Node) -> None:
    _write(prompt, [result.name, response], node)


STRINGS = ToolNotation(_declare, _call, _result)
