"""OpenAI Chat Completions, and the hosts that copy it."""

from promptgauge.apis.openai_chat.known import KNOWN
from promptgauge.apis.openai_chat.request import (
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
