"""How an Anthropic Messages body is edited."""

from promptgauge.apis import openai_chat
from promptgauge.apis.anthropic.request import recognises
from promptgauge.apis.editing.spelling import BodySpelling
from promptgauge.apis.requests.glance import Glance
from promptgauge.core.request import Block, Message, Other, Request, Thinking


def can_mark(message: Message, block: Block) -> bool:
    """Whether a block may carry a cache mark: any of a message's own, but for thinking."""
    return block in message.blocks and not isinstance(block, Thinking | Other)


def _is_plain_exchange(history: Request) -> bool:
    """Whether messages that were read as Chat Completions are plain enough to be valid here too."""
    return (
        history.format == openai_chat.NAME
        and all(message.keys() == {"role", "content"} for message in history.body["messages"])
        and recognises(Glance({**history.body, "model": "claude"}))
    )


SPELLING = BodySpelling(
    output_limits=(("max_tokens",),),
    requires_output_limit=True,
    thinks_within_output=True,
    can_mark=can_mark,
    marks_on_tools=("cache_control",),
    also_takes=_is_plain_exchange,
)
