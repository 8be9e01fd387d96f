"""A request in any wire format, read into one `Request`, and written out again."""

import re
from collections.abc import Callable
from functools import cache
from importlib import import_module
from importlib.util import find_spec
from types import ModuleType

from promptgauge.apis.requests.accounting import account_for
from promptgauge.apis.requests.losses import losses
from promptgauge.apis.requests.outline import BodyOutline
from promptgauge.core.errors import InputError
from promptgauge.core.notices import Notice
from promptgauge.core.request import Json, Request, Text, Tool, ToolCall, ToolResult

# One folder for each API. The first that recognises a body reads it, so the most particular come first.
# A folder offers NAME, TITLE, KNOWN, `recognises` and `read`. It may add `write`, with `owns_tool` for its spelling of
# a tool; COUNTED_BY and `for_counting`, for a count endpoint; and the modules that `modules_named` finds.
_FOLDERS = (
    "embeddings",
    "gemini",
    "gemini_interactions",
    "ollama",
    "langchain",
    "message_parts",
    "bedrock",
    "anthropic",
    "openai_chat",
    "openai_responses",
)
APIS = tuple(import_module(f"{__name__}.{folder}") for folder in _FOLDERS)
API_NAMED = {api.NAME: api for api in APIS}
TITLES: dict[str, str] = {api.NAME: api.TITLE for api in APIS}
# The one format that each provider's count endpoint takes.
COUNT_FORMATS: dict[str, str] = {api.COUNTED_BY: api.NAME for api in APIS if hasattr(api, "COUNTED_BY")}

_LISTED_LOSSES = 6
_BILLING_HEADER = re.compile(r"x-anthropic-billing-header:.*\s*")
_WEB_SEARCH = re.compile("web_search|google_?search", re.I)


@cache
def modules_named(name: str) -> dict[str, ModuleType]:
    """Give the module of this name, such as "response", from each folder that has one, by the API's name."""
    return {api.NAME: import_module(f"{api.__name__}.{name}") for api in APIS if find_spec(f"{api.__name__}.{name}")}


def format_of(body: Json) -> str | None:
    """Name the API that a body is written for."""
    outline = BodyOutline(body)
    return next((api.NAME for api in APIS if api.recognises(outline)), None)


def read_body(body: Json, format_name: str) -> Request:
    """Read a body of plain JSON values whose format is known."""
    api = API_NAMED[format_name]
    request: Request = api.read(body)
    _drop_billing_header(request)
    _name_results(request)
    request.cache_marks.sort(key=lambda mark: (mark.after is None, not isinstance(mark.after, Tool)))
    request.web_search |= any(_WEB_SEARCH.match(tool.builtin) for tool in request.tools)
    request.notices += [
        Notice(
            f"is the built-in tool {tool.builtin}, whose definition and results the provider adds", "unseen", tool.path
        )
        for tool in request.tools
        if tool.builtin and not tool.builtin.startswith("tool_search")
    ]
    account_for(request, api.KNOWN)
    return request


def write_request(
    request: Request, format_name: str, model: str, report: Callable[[str], object] | None = None
) -> Json:
    """Write the request as another API's body.

    What that API has no place for is named in a sentence, which goes to `report`. Without `report` it is an error.
    """
    body: Json = API_NAMED[format_name].write(request, model)
    if lost := losses(request, read_body(body, format_name)):
        more = f", and {len(lost) - _LISTED_LOSSES:,} more" if len(lost) > _LISTED_LOSSES else ""
        sentence = f"Converting to {TITLES[format_name]} leaves out {', '.join(lost[:_LISTED_LOSSES])}{more}."
        if report is None:
            raise InputError(sentence)
        report(sentence)
    return body


def body_for_counting(request: Request, format_name: str, model: str) -> Json:
    """Give what an API's count endpoint takes of the request. Read it back to see what it lacks."""
    api = API_NAMED[format_name]
    body: Json = api.for_counting(request.body if request.format == format_name else api.write(request, model))
    return body


def _drop_billing_header(request: Request) -> None:
    """Leave out the block with which Claude Code opens its system prompt. Anthropic neither bills nor caches it."""
    system = request.messages[0] if request.messages and request.messages[0].is_system else None
    if system and system.blocks and type(header := system.blocks[0]) is Text and _BILLING_HEADER.fullmatch(header.text):
        del system.blocks[0]
        if not system.blocks:
            del request.messages[0]
        request.cache_marks = [mark for mark in request.cache_marks if mark.after is not header]
        request.interleaves_thinking = True  # Claude Code always asks for it, in an HTTP header


def _name_results(request: Request) -> None:
    """Give each result its call's name, and an id to both where the format pairs them by order."""
    names: dict[str, str] = {}
    unanswered: list[ToolCall] = []
    for message in request.messages:
        for block in message.blocks:
            if type(block) is ToolCall:
                if not block.id:
                    block.id = f"call_{len(names)}"
                    unanswered.append(block)
                names[block.id] = block.name
            elif type(block) is ToolResult:
                if not block.id and unanswered:
                    block.id = unanswered.pop(0).id
                block.name = block.name or names.get(block.id, "")
