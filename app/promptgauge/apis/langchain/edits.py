"""How LangChain's messages are edited. The settings beside them are spelt as in Chat Completions."""

from dataclasses import replace

from promptgauge.apis.openai_chat import edits as openai_chat
from promptgauge.core.request import Block, Media, Message, Text


def _can_mark(message: Message, block: Block) -> bool:
    """Whether a block may carry a cache mark. Only content takes a cache mark, and a (role, text) pair has none."""
    return isinstance(block, Text | Media) and "content" in block.path[len(message.path) :]


SPELLING = replace(openai_chat.SPELLING, can_mark=_can_mark)
