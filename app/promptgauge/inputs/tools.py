"""Tool definitions that come without a request, in any API's spelling or MCP's."""

import json
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from typing import Any

from promptgauge.apis import APIS, bedrock, gemini, openai_chat, read_body, write_request
from promptgauge.core.bounds import check_size, plain_json
from promptgauge.core.errors import InputError
from promptgauge.core.notices import Notice, show_path
from promptgauge.core.request import Json, Request
from promptgauge.core.text import decode
from promptgauge.inputs import read_request

_WRAPPERS = ("result", "toolConfig", "tools")  # of a JSON-RPC reply, of Bedrock's list, and of most lists


def definitions_in(value: Any) -> list[Json]:
    """Find the definitions in a list, a single one, an MCP `tools/list` result or reply, or a whole request."""
    value = plain_json(value)
    if isinstance(value, dict) and "jsonrpc" in value and "error" in value:
        raise InputError(f"This reply holds an error in place of tools: {str(value['error'])[:200]}")
    for key in _WRAPPERS:
        if isinstance(value, dict) and key in value and "name" not in value:
            value = value[key]
    listed = value if isinstance(value, list) else [value]
    for index, definition in enumerate(listed):
        if not isinstance(definition, dict):
            raise InputError(f"tools[{index}] should be a tool's definition, as a dict.")
    return listed


def read_tools(value: Any) -> Request:
    """Read loose definitions, which may each have another spelling, as a request with no messages."""
    together = Request(openai_chat.NAME, {})
    for index, definition in enumerate(definitions_in(value)):
        alone = _read_one(definition, index)
        together.tools += alone.tools
        together.notices += alone.notices
    return together


def read_tool_file(content: bytes | str) -> Request:
    """Read a file of definitions as a request with no messages, or a whole request as it is."""
    check_size(len(content))
    text = decode(content) if isinstance(content, bytes) else content
    value = _json_in(text)
    if isinstance(value, dict) and value.keys() & {"mcpServers", "servers", "command"}:
        raise InputError(
            "This says how to start servers, and none is started here. Save the result of each one's tools/list."
        )
    if value is None or (isinstance(value, dict) and not value.keys() & {*_WRAPPERS, "name", "jsonrpc"}):
        return _request_in(text)
    if isinstance(value, dict) and value.keys() & {"messages", "input", "contents", "prompt"}:
        return read_request(value)
    request = read_tools(value)
    listing = value.get("result", value) if isinstance(value, dict) else None
    if isinstance(listing, dict) and listing.get("nextCursor"):
        request.notices.append(Notice("shows that this is one page of a longer list", "unseen", ("nextCursor",)))
    return request


def unseen_in_tools(request: Request) -> list[Notice]:
    """Pick, of all that leaves a request's range open, what concerns its tools."""
    return [notice for notice in request.unseen if show_path(notice.path).startswith(("tool", "config.tool", "mcp_"))]


def _json_in(text: str) -> Any:
    """Give the text's JSON, or None. Of the replies that a server wrote as lines or events, take those with tools."""
    with suppress(ValueError, RecursionError):
        return json.loads(text)
    pages = []
    for line in text.splitlines():
        with suppress(ValueError, RecursionError, LookupError, TypeError):
            result = json.loads(line.removeprefix("data:"))["result"]
            pages.append({**result, "tools": list(result["tools"])})
    return {**pages[-1], "tools": [tool for page in pages for tool in page["tools"]]} if pages else None


def _request_in(text: str) -> Request:
    request = read_request(text)
    if not request.tools:
        raise InputError("This is neither a list of tools nor a request that defines any.")
    return request


def write_tools(value: Any, format_name: str, report: Callable[[str], object] | None = None) -> list[Json]:
    """Write loose definitions for one API. Those in its own spelling, and built-in tools, stay as they are.

    `report` is as for `write_request`.
    """
    written: list[Json] = []
    for index, definition in enumerate(definitions_in(value)):
        alone = _read_one(definition, index)
        if _owner(definition) == format_name or any(tool.builtin for tool in alone.tools):
            written.append(definition)
        else:
            written += write_request(alone, format_name, "", report).get("tools", [])
    return gemini.with_one_group(written) if format_name == gemini.NAME else written


def _owner(definition: Json) -> str | None:
    return next((api.NAME for api in APIS if hasattr(api, "owns_tool") and api.owns_tool(definition)), None)


def _read_one(definition: Json, index: int) -> Request:
    """Read it as the only tool of a request, and give messages its own place in the list."""
    owner = _owner(definition) or openai_chat.NAME
    body = {"toolConfig": {"tools": [definition]}} if owner == bedrock.NAME else {"tools": [definition]}
    try:
        request = read_body(body, owner)
    except InputError as error:
        raise InputError(_renumbered(str(error), index)) from None
    if not request.tools or not all(tool.name for tool in request.tools):
        raise InputError(f"tools[{index}] has no name.")
    for tool in request.tools:
        tool.path = ("tools", index)
    request.notices = [
        replace(notice, path=("tools", index, *notice.path[notice.path.index(0) + 1 :])) if 0 in notice.path else notice
        for notice in request.notices
    ]
    return request


def _renumbered(sentence: str, index: int) -> str:
    return sentence.replace("toolConfig.", "").replace("tools[0]", f"tools[{index}]")
