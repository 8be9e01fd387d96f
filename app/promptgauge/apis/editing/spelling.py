"""What must be known of an API to edit a body, or to build one. Each API's `edits.py` has its own."""

from collections.abc import Callable
from dataclasses import dataclass

from promptgauge.core.notices import Path
from promptgauge.core.request import Block, Json, Message, Request


def typed_text(text: str) -> Json:
    """Write a block of text as most APIs write it."""
    return {"type": "text", "text": text}


def bare_text(text: str) -> Json:
    """Write a block of text for an API whose blocks have no type."""
    return {"text": text}


@dataclass(frozen=True, kw_only=True)
class BodySpelling:
    """The defaults are the most common."""

    conversation: str = "messages"  # the key of the list of messages
    text_block: Callable[[str], Json] = typed_text
    output_limits: tuple[Path, ...] = ()  # each place at which a body may have its output limit
    requires_output_limit: bool = False  # at the first of those places
    thinks_within_output: bool = False  # a thinking budget must be below the output limit
    can_mark: Callable[[Message, Block], bool] = lambda message, block: False  # for the cache
    marks_on_tools: tuple[str, ...] = ()  # the keys of the marks that a tool may carry
    marks_are_blocks: bool = False  # a cache mark follows its block in the list, and is not a key of it
    also_takes: Callable[[Request], bool] = lambda history: False  # messages that were read as another API's
