"""Asking a provider's count endpoint."""

import inspect
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any
from urllib.parse import quote

from promptgauge.apis import COUNT_FORMATS, body_for_counting, read_body
from promptgauge.catalog import Model
from promptgauge.clients.access import PROVIDERS, Access, access_to
from promptgauge.clients.transport import anthropic_client, api_name, plain_failures, post
from promptgauge.core.errors import InputError, ProviderError
from promptgauge.core.ranges import Range
from promptgauge.core.request import Json, Request
from promptgauge.counting import ProviderCounter, count
from promptgauge.counting.provider import converted_count
from promptgauge.framing import render


def provider_counter(client: Any, *, key: str | None = None, address: str | None = None) -> ProviderCounter:
    """Make a counter that asks the provider. Each use sends the request's text there.

    Args:
        client: A synchronous Anthropic or OpenAI SDK client, or "anthropic", "openai", "gemini" or "vllm".
        key: With a provider's name; by default from that provider's usual environment variable.
        address: With a provider's name, its base URL. vLLM has no default.
    """
    if isinstance(client, str) and client in PROVIDERS:
        return counter_with(access_to(client, key=key, address=address))
    if inspect.iscoroutinefunction(getattr(client, "close", None)):
        raise InputError("provider_counter needs a synchronous client, such as anthropic.Anthropic().")
    if hasattr(getattr(client, "messages", None), "count_tokens"):
        return _Endpoint("anthropic", lambda body, name: _ask_anthropic(client, body, name), client.api_key or "")
    if hasattr(getattr(client, "responses", None), "input_tokens"):
        return _Endpoint("openai", lambda body, name: _ask_openai_sdk(client, body, name), client.api_key or "")
    raise InputError(f"provider_counter takes an Anthropic or OpenAI client, or one of {', '.join(PROVIDERS)}.")


def counter_for(model: Model, *, key: str | None = None, address: str | None = None) -> ProviderCounter:
    """Make the counter of whoever serves `model`."""
    return provider_counter(model.provider, key=key, address=address)


def counter_with(access: Access) -> ProviderCounter:
    """Make a counter for an address and key that are settled already."""
    return _Endpoint(access.provider, lambda body, name: _ASK[access.provider](access, body, name), access.key)


@dataclass(frozen=True)
class _Endpoint:
    provider: str
    ask: Callable[[Json, str], object] = field(repr=False)
    key: str = field(repr=False)

    def __call__(self, request: Request, model: Model, /) -> int:
        who, wire_format = PROVIDERS[self.provider].title, COUNT_FORMATS[self.provider]
        if self.provider not in ("vllm", model.provider):
            raise ProviderError(f"{who} cannot count for {model.name}.")
        if request.untemplated:
            raise ProviderError(f"{who} counts only conversations.")
        name = model.name.removeprefix("hf:") if self.provider == "vllm" else api_name(model)
        try:
            body = body_for_counting(request, wire_format, name)
        except InputError as error:
            raise ProviderError(f"{who} was not asked: {error}") from None
        with plain_failures(who, self.key):
            tokens = self.ask(body, name)
        if type(tokens) is not int or tokens <= 0:
            raise ProviderError(f"{who} gave a reply without a token count.")
        return _for_the_whole(tokens, request, read_body(body, wire_format), model)


def _for_the_whole(tokens: int, original: Request, sent: Request, model: Model) -> int:
    """Turn the count of what was sent into one of the request. An endpoint takes one format, and only some fields."""
    sent.model = original.model
    shift = count(original, model).total - count(sent, model).total
    is_lost = _unseen(original, model) > _unseen(sent, model)
    if shift == 0 and not is_lost:
        return tokens
    low, high = max(tokens + min(shift, 0), 0), tokens + max(shift, 0)
    return converted_count(Range(tokens, low, None if is_lost else high))


def _unseen(request: Request, model: Model) -> int:
    return len(request.unseen) + len(render(request, model).unseen)


def _ask_anthropic(client: Any, body: Json, name: str) -> object:
    return client.messages.count_tokens(model=name, **{"messages": [], **body}).input_tokens


def _ask_openai_sdk(client: Any, body: Json, name: str) -> object:
    return client.responses.input_tokens.count(model=name, **body).input_tokens


def _anthropic(access: Access, body: Json, name: str) -> object:
    with anthropic_client(access) as client:
        return _ask_anthropic(client, body, name)


def _openai(access: Access, body: Json, name: str) -> object:
    url = f"{access.address}/responses/input_tokens"
    return post(access, url, {"model": name, **body}).get("input_tokens")


def _gemini(access: Access, body: Json, name: str) -> object:
    url = f"{access.address}/v1beta/models/{quote(name, safe='')}:countTokens"
    # Without this wrapper the endpoint takes no system instruction and no tools.
    return post(access, url, {"generateContentRequest": {**body, "model": f"models/{name}"}}).get("totalTokens")


def _vllm(access: Access, body: Json, name: str) -> object:
    url = f"{access.address.removesuffix('/v1')}/tokenize"
    return post(access, url, {"model": name, **body}).get("count")


_ASK = {"anthropic": _anthropic, "openai": _openai, "gemini": _gemini, "vllm": _vllm}
