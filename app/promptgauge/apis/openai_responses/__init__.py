"""OpenAI Responses."""

from promptgauge.apis.openai_responses.known import KNOWN
from promptgauge.apis.openai_responses.request import (
    COUNTED_BY,
    NAME,
    TITLE,
    for_counting,
    owns_tool,
    read,
    recognises,
    write,
)

__all__ = ["COUNTED_BY", "KNOWN", "NAME", "TITLE", "for_counting", "owns_tool", "read", "recognises", "write"]
