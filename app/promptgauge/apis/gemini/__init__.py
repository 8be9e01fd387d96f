"""Gemini generateContent, in camelCase or snake_case."""

from promptgauge.apis.gemini.known import KNOWN
from promptgauge.apis.gemini.request import (
    COUNTED_BY,
    NAME,
    TITLE,
    for_counting,
    owns_tool,
    read,
    recognises,
    with_one_group,
    write,
)

__all__ = [
    "COUNTED_BY",
    "KNOWN",
    "NAME",
    "TITLE",
    "for_counting",
    "owns_tool",
    "read",
    "recognises",
    "with_one_group",
    "write",
]
