"""The settings of a request that a cached prefix depends on, by the names that data/caching.toml uses."""

from promptgauge.core.parts import fingerprint
from promptgauge.core.request import Document, Media, Message, Request, walk


def settings_of(request: Request, contents: frozenset[str]) -> dict[str, object]:
    """List the request's settings. `contents` is what `contents_of` finds in its messages."""
    return {
        "speed": request.speed,
        "web_search": request.web_search,
        "response_schema": request.response_schema and fingerprint(request.response_schema),
        "tool_choice": (request.tool_choice, request.forced_tool, request.parallel_calls is False),
        "thinking": None if request.thinking == "disabled" else request.thinking,
        "thinking_budget": request.thinking_budget,
        "thinking_between_calls": (request.interleaves_thinking, request.keeps_thinking),
        "effort": request.effort,
        "images": "images" in contents,
        "citations": "citations" in contents,
    }


def contents_of(message: Message) -> frozenset[str]:
    """Name what the message holds that changes the prompt wherever it stands."""
    found = set()
    for block in walk(message.blocks):
        if type(block) is Media and block.kind == "image":
            found.add("images")
        elif type(block) is Document and block.citations:
            found.add("citations")
    return frozenset(found)
