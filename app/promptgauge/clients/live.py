"""One streamed request, for watching a live answer."""

from collections.abc import Iterator

from promptgauge.clients.access import PROVIDERS, Access
from promptgauge.clients.transport import headers, plain_failures
from promptgauge.errors import InputError
from promptgauge.request import Json
from promptgauge.text import well_formed

_ANTHROPIC_VERSION = "2023-06-01"
_CONNECT_SECONDS = 10
_SILENT_SECONDS = 180  # a model may reason for minutes before it writes


def live_stream(access: Access, model: str, prompt: str, max_tokens: int) -> Iterator[bytes]:
    """The raw stream from Anthropic or an OpenAI-compatible address. Closing the iterator closes the connection."""
    import httpx2

    access.check()
    if not (model.strip() and prompt.strip()):
        raise InputError("A live request needs a model and a prompt.")
    body: Json = {"model": model.strip(), "messages": [{"role": "user", "content": well_formed(prompt)}]}
    if access.provider == "anthropic":
        path, sent = "/v1/messages", {"x-api-key": access.key, "anthropic-version": _ANTHROPIC_VERSION}
        body |= {"stream": True, "max_tokens": max_tokens}
    else:
        path, sent = "/chat/completions", headers(access)
        # OpenAI's reasoning models refuse the older name, and many other servers know only that.
        limit = "max_completion_tokens" if access.address == PROVIDERS["openai"].address else "max_tokens"
        body |= {"stream": True, limit: max_tokens, "stream_options": {"include_usage": True}}
    timeout = httpx2.Timeout(_SILENT_SECONDS, connect=_CONNECT_SECONDS)
    with (
        plain_failures(access.host, access.key),
        httpx2.stream("POST", access.address + path, json=body, headers=sent, timeout=timeout) as response,
    ):
        if not response.is_success:
            response.read()
            response.raise_for_status()
        for chunk in response.iter_bytes():
            yield from chunk.splitlines(keepends=True)  # so that a cap is checked after each event
