"""Tool definitions with the server that each came from."""

import re
from collections.abc import Iterable
from dataclasses import dataclass, replace
from pathlib import PurePath

from promptgauge.core.errors import InputError
from promptgauge.core.notices import Notice
from promptgauge.core.request import Request, Tool
from promptgauge.inputs.tools import read_tool_file, unseen_in_tools

_SERVED_NAME = re.compile(r"mcp__(.+?)__.")


@dataclass(frozen=True)
class ToolList:
    request: Request  # holds the tools, and the settings that they are framed by
    servers: dict[Tool, str | None]  # None for a request's own tools


def server_of(tool: Tool) -> str | None:
    """Give the server in a name such as `mcp__github__create_issue`, or else the tool's namespace."""
    named = _SERVED_NAME.match(tool.name)
    if named:
        return named[1]
    return tool.namespace.name if tool.namespace else None


def tools_of(request: Request) -> ToolList:
    """Group a request's tools by server. What it says of anything but its tools is left behind."""
    about_tools = replace(request, response_schema=None, notices=unseen_in_tools(request))
    return ToolList(about_tools, {tool: server_of(tool) for tool in request.tools})


def read_tool_lists(files: Iterable[tuple[str, bytes | str]]) -> ToolList:
    """Read files, given as (name, content), of which each is one server's tools or a whole request.

    A server is named after its file, unless its tools' names say otherwise. Nothing in a file is run.
    """
    files = list(files)
    stems = [PurePath(name).stem for name, _ in files]
    requests: list[Request] = []
    servers: dict[Tool, str | None] = {}
    notices: list[Notice] = []
    for (name, content), stem in zip(files, stems, strict=True):
        try:
            request = read_tool_file(content)
        except InputError as error:
            raise InputError(f"{name}: {error}") from None
        default = stem if stems.count(stem) == 1 else name
        is_whole = bool(request.messages)
        requests.append(tools_of(request).request if is_whole else request)
        servers |= {tool: server_of(tool) or (None if is_whole else default) for tool in request.tools}
        notices += [Notice(f"{name}: {notice}", notice.kind) for notice in requests[-1].notices]
        if not request.tools:
            notices.append(Notice(f"{name} lists no tools."))
    if not servers:
        raise InputError(f"There are no tools in {', '.join(name for name, _ in files)}.")
    base = next((request for request in requests if request.messages), requests[0])
    return ToolList(replace(base, tools=list(servers), notices=notices), servers)
