"""What differs between Gemini's generations: how a tool, a call and a result are written."""

from collections.abc import Callable
from typing import NamedTuple

from promptgauge.core.parts import Node
from promptgauge.core.request import Json, Tool, ToolCall, ToolResult
from promptgauge.framing.gemini.schema import Schema
from promptgauge.framing.prompt import Prompt


class Declaration(NamedTuple):
    tool: Tool
    parameters: Schema
    response: Schema
    is_json_schema: bool  # sent as `parametersJsonSchema`, not as `parameters`


class ToolNotation(NamedTuple):
    declare: Callable[[Prompt, Declaration], None]
    call: Callable[[Prompt, ToolCall], None]
    result: Callable[[Prompt, ToolResult, Json, Node], None]  # the response object, and whose tokens it is
