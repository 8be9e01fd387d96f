"""What the formats share when they write a request that was read from another format."""

from collections.abc import Iterator
from itertools import groupby
from typing import Any

from promptgauge.errors import InputError
from promptgauge.request import Block, Json, Media, Request, Text, show_path, walk

NO_PARAMETERS: Json = {"type": "object", "properties": {}}


def present(**fields: Any) -> Json:
    return {key: value for key, value in fields.items() if value is not None and value != [] and value != {}}


def plain_text(blocks: list[Block]) -> str:
    return "\n\n".join(block.text for block in walk(blocks) if isinstance(block, Text))


def system_text(request: Request) -> str | None:
    return plain_text([block for message in request.messages if message.is_system for block in message.blocks]) or None


def alternating_turns(request: Request) -> Iterator[tuple[bool, list[Block]]]:
    """The conversation as (is the assistant's, blocks), for APIs that have only two sides."""
    conversation = (message for message in request.messages if not message.is_system)
    for is_assistant, messages in groupby(conversation, key=lambda message: message.role == "assistant"):
        yield is_assistant, [block for message in messages for block in message.blocks]


def inline_data(media: Media) -> str:
    if media.data is None:
        raise InputError(f"{show_path(media.path)} refers to a file that another API cannot reach. Send it inline.")
    return media.data


def media_url(media: Media) -> str:
    return media.url or f"data:{media.mime};base64,{inline_data(media)}"
