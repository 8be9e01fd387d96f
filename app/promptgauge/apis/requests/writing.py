"""What the APIs share when they write a body."""

from typing import Any

from promptgauge.core.errors import InputError
from promptgauge.core.notices import show_path
from promptgauge.core.request import Block, Json, Media, Request, Text, walk
from promptgauge.core.text import well_formed


def present(**fields: Any) -> Json:
    """Build an object of the fields that are not empty."""
    return {key: value for key, value in fields.items() if value is not None and value != [] and value != {}}


def only(body: Json, keys: tuple[str, ...]) -> Json:
    """Pick these keys of a body."""
    return {key: body[key] for key in keys if body.get(key) is not None}


def plain_text(blocks: list[Block]) -> str:
    """Join the texts of some blocks."""
    return "\n\n".join(block.text for block in walk(blocks) if isinstance(block, Text))


def system_text(request: Request) -> str | None:
    """Join all of a request's system text."""
    return plain_text([block for message in request.messages if message.is_system for block in message.blocks]) or None


def inline_data(media: Media) -> str:
    """Give a file's base64, or refuse one that the request only refers to."""
    if media.data is None:
        raise InputError(f"{show_path(media.path)} refers to a file that another API cannot reach. Send it inline.")
    return media.data


def media_url(media: Media) -> str:
    """Give a file's address, or its content as a data URL."""
    return media.url or f"data:{media.mime};base64,{inline_data(media)}"


def image_detail(media: Media) -> str | None:
    """Give the resolution, where OpenAI's APIs have a name for it."""
    return media.detail if media.detail in ("low", "high", "auto", "original") else None


def streamed_prompt(provider: str, model: str, prompt: str, max_tokens: int, *, is_first_party: bool) -> Json:
    """Write the request for Anthropic, or else for OpenAI and the hosts that copy it, asking for usage."""
    body: Json = {"model": model, "messages": [{"role": "user", "content": well_formed(prompt)}], "stream": True}
    if provider == "anthropic":
        return body | {"max_tokens": max_tokens}
    # OpenAI's reasoning models refuse the older name, and many other servers know only that.
    limit = "max_completion_tokens" if is_first_party else "max_tokens"
    return body | {limit: max_tokens, "stream_options": {"include_usage": True}}
