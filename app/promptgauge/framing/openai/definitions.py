"""Tool definitions and the response schema, as OpenAI's hosted models are shown them."""

import json
from itertools import groupby
from typing import Any

from promptgauge.core.parts import Node
from promptgauge.core.request import Namespace, Other, Request, ResponseSchema, Tool
from promptgauge.framing.openai.layouts import LOADED_TOOLS_GUIDE, MarkerLayout
from promptgauge.framing.prompt import PREAMBLE, Prompt
from promptgauge.framing.typescript import Signature, comment, rough_tokens, schema_heading

_BY_NAME = ("properties", "$defs", "definitions")
_NESTED = ("items", "anyOf", "oneOf", "allOf", "prefixItems")
_SHOWN = ("type", "title", "description", "enum", "const", "$ref")
_HIDDEN = ("required", "additionalProperties", "$schema", "default", "format", "minimum", "maximum", "maxItems")

_NAMESPACE_HEADING = 15  # its name, channel and section titles
_GRAMMAR_NOTICE = 45  # the sentences that tell the model to obey a custom tool's grammar
_LOADING_MARGIN = 5


def listed_tools(prompt: Prompt, request: Request, layout: MarkerLayout) -> list[Tool]:
    """List the tools that open the prompt. Only Responses can defer one until a search finds it."""
    if layout.is_chat:
        return [tool for tool in request.tools if not tool.builtin]
    for tool in request.tools:
        if tool.builtin == "tool_search":
            prompt.leave_open(tool.path, "is a tool search, for which the provider adds an index and what it finds")
    return [tool for tool in request.tools if not (tool.builtin or tool.deferred)]


def add_tools(prompt: Prompt, tools: list[Tool], layout: MarkerLayout) -> None:
    """Add the tools, namespace by namespace."""
    prompt.pieces.append(layout.before_tools)
    if not layout.has_channels:
        prompt.text("namespace functions {\n\n", PREAMBLE)
    for namespace, members in groupby(tools, key=lambda tool: tool.namespace):
        if namespace and (namespace.name != "functions" or namespace.description):  # which the guide has opened
            _add_namespace(prompt, namespace)
        for tool in members:
            _add_tool(prompt, tool, tool, layout)
    if not layout.has_channels:
        prompt.text("} // namespace functions", PREAMBLE)
    if any(tool.is_item for tool in tools):  # recorded only midway, where such an item has a guide of its own
        prompt.widen(0, LOADED_TOOLS_GUIDE.tokens or 0)


def add_loaded_tools(prompt: Prompt, item: Other, layout: MarkerLayout) -> None:
    """Add tools that join a conversation midway, in a message and by namespace. A lone tool is its own."""
    prompt.pieces += (layout.headers["developer"], LOADED_TOOLS_GUIDE)
    for index, (group, members) in enumerate(groupby(item.definitions, key=lambda tool: tool.namespace or tool)):
        if index:
            prompt.fixed("## Namespace: ", _NAMESPACE_HEADING, item)
            prompt.widen(_NAMESPACE_HEADING)
        prompt.text(group.name, item)
        prompt.fixed("\n\n", 0, item)
        if isinstance(group, Namespace):
            prompt.text(group.description, item)
        for tool in members:
            _add_tool(prompt, tool, item, layout)
    prompt.pieces.append(layout.end)
    prompt.widen(_LOADING_MARGIN)


def _add_namespace(prompt: Prompt, namespace: Namespace) -> None:
    prompt.fixed(f"## Namespace: {namespace.name}\n\n", _NAMESPACE_HEADING, PREAMBLE)
    prompt.text(f"{namespace.description}\n\n", PREAMBLE)
    prompt.widen(_NAMESPACE_HEADING)


def _add_tool(prompt: Prompt, tool: Tool, node: Node, layout: MarkerLayout) -> None:
    prompt.text(comment(tool.description or ""), node)
    if tool.grammar is not None:
        if tool.grammar:
            prompt.fixed("// [the provider's notice that the input must obey this grammar]\n", _GRAMMAR_NOTICE, node)
            prompt.text(comment(tool.grammar), node)
        prompt.text(f"type {tool.name} = (FREEFORM) => any;\n\n", node)
        prompt.widen(_GRAMMAR_NOTICE if tool.grammar else _GRAMMAR_NOTICE / 3)
    else:
        signature = Signature(tool.parameters, splits_types=layout.is_chat)
        prompt.text(f"type {tool.name} = {signature.text} => any;\n\n", node)
        prompt.widen(signature.guessed)


def add_response_schema(prompt: Prompt, schema: ResponseSchema) -> None:
    """Add the response schema under its heading."""
    prompt.text(schema_heading(schema) + json.dumps(_shown(prompt, schema.schema), separators=(",", ":")), schema)


def _shown(prompt: Prompt, schema: Any) -> Any:
    """Take out a schema's constraints, which the provider enforces while sampling and keeps from the model."""
    if isinstance(schema, list):
        return [_shown(prompt, member) for member in schema]
    if not isinstance(schema, dict):
        return schema
    shown = {}
    for key, value in schema.items():
        if key in _BY_NAME and isinstance(value, dict):
            shown[key] = {name: _shown(prompt, inner) for name, inner in value.items()}
        elif key in _NESTED:
            shown[key] = _shown(prompt, value)
        elif key in _SHOWN:
            shown[key] = value
        elif key not in _HIDDEN or isinstance(value, dict):
            prompt.widen(0, rough_tokens(str({key: value})))
    return shown
