"""The body of a streamed request that holds one prompt."""

from promptgauge.core.request import Json
from promptgauge.core.text import well_formed


def streamed_prompt(provider: str, model: str, prompt: str, max_tokens: int, *, is_first_party: bool) -> Json:
    """Write the request for Anthropic, or else for OpenAI and the hosts that copy it, asking for usage."""
    body: Json = {"model": model, "messages": [{"role": "user", "content": well_formed(prompt)}], "stream": True}
    if provider == "anthropic":
        return body | {"max_tokens": max_tokens}
    # OpenAI's reasoning models refuse the older name, and many other servers know only that.
    limit = "max_completion_tokens" if is_first_party else "max_tokens"
    return body | {limit: max_tokens, "stream_options": {"include_usage": True}}
