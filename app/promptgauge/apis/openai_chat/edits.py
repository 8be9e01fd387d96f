"""How a Chat Completions body is edited."""

from promptgauge.apis.editing.spelling import BodySpelling
from promptgauge.core.request import Block, Media, Message, Text


def _can_mark(message: Message, block: Block) -> bool:
    """Whether a block may carry a cache mark.

    Only the parts of a message's content take a cache mark at every gateway.
    """
    return isinstance(block, Text | Media) and block.path[len(message.path)] == "content"


SPELLING = BodySpelling(
    output_limits=(("max_tokens",), ("max_completion_tokens",), ("max_output_tokens",)),
    thinks_within_output=True,
    can_mark=_can_mark,
    marks_on_tools=("cache_control",),
)
