"""How a Responses body is edited."""

from promptgauge.apis.editing.spelling import BodySpelling
from promptgauge.core.request import Block, Media, Message, Text


def _can_mark(message: Message, block: Block) -> bool:
    """Whether a block may carry a cache mark.

    Only the input parts of an item take a cache mark. `instructions` is a string, and has no parts.
    """
    return isinstance(block, Text | Media) and message.role != "assistant" and block.path != message.path


SPELLING = BodySpelling(
    conversation="input",
    text_block=lambda text: {"type": "input_text", "text": text},
    output_limits=(("max_output_tokens",),),
    can_mark=_can_mark,
)
