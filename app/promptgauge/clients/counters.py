"""Asking a provider's count endpoint."""

import inspect
import re
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial
from typing import Any, NamedTuple
from urllib.parse import quote

from promptgauge.apis import COUNT_FORMATS, body_for_counting, read_body
from promptgauge.catalog import Model
from promptgauge.clients.access import PROVIDERS, Access, access_to
from promptgauge.clients.transport import api_name, ask, cloud_name, plain_failures
from promptgauge.core.errors import InputError, ProviderError
from promptgauge.core.ranges import Range
from promptgauge.core.request import Json, Request
from promptgauge.counting import ProviderCounter, count
from promptgauge.counting.provider import ReportedCount, reported_count
from promptgauge.framing import render

_CLOUD_CLIENT = re.compile("Bedrock|Vertex|Foundry")


def provider_counter(client: Any, *, key: str | None = None, address: str | None = None) -> ProviderCounter:
    """Make a counter that asks the provider. Each use sends the request's text there.

    Args:
        client: A synchronous SDK client of Anthropic's, also for Bedrock or Vertex, or of OpenAI's.
            Or "anthropic", "openai", "gemini", "vllm" or "llama.cpp".
        key: With a provider's name; by default from that provider's usual environment variable.
        address: With a provider's name, its base URL. A server of your own has no default.
    """
    if client == "llama.cpp":
        client = "vllm"
    if isinstance(client, str) and client in PROVIDERS:
        return counter_with(access_to(client, key=key, address=address))
    if inspect.iscoroutinefunction(getattr(client, "close", None)):
        raise InputError("provider_counter needs a synchronous client, such as anthropic.Anthropic().")
    secrets = (getattr(client, name, None) for name in ("api_key", "auth_token", "access_token", "aws_access_key"))
    secret = next((each for each in secrets if each and isinstance(each, str)), "")
    if hasattr(getattr(client, "messages", None), "count_tokens"):
        is_cloud = any(_CLOUD_CLIENT.search(kind.__name__) for kind in type(client).__mro__)
        return _Endpoint("anthropic", partial(_through_anthropic_sdk, client), secret, is_cloud)
    if hasattr(getattr(client, "responses", None), "input_tokens"):
        return _Endpoint("openai", partial(_through_openai_sdk, client), secret)
    raise InputError(
        f"provider_counter takes an Anthropic or OpenAI client, or one of {', '.join(PROVIDERS)}, llama.cpp."
    )


def counter_for(model: Model, *, key: str | None = None, address: str | None = None) -> ProviderCounter:
    """Make the counter of whoever serves `model`."""
    return provider_counter(model.provider, key=key, address=address)


def counter_with(access: Access) -> ProviderCounter:
    """Make a counter for an address and key that are settled already."""
    return _Endpoint(access.provider, partial(_ASK[access.provider], access), access.key)


class _Answer(NamedTuple):
    """What an endpoint said, before it is checked."""

    tokens: object
    window: object = None
    cuts_answer: bool = False  # it accepts any prompt that is within the window


@dataclass(frozen=True)
class _Endpoint:
    provider: str
    ask: Callable[[Json, str], _Answer] = field(repr=False)
    key: str = field(repr=False)
    is_cloud: bool = False  # it serves the maker's models under names of its own

    def __call__(self, request: Request, model: Model, /) -> int:
        who, wire_format = PROVIDERS[self.provider].title, COUNT_FORMATS[self.provider]
        if self.provider not in ("vllm", model.provider):
            raise ProviderError(f"{who} cannot count for {model.name}.")
        if request.untemplated:
            raise ProviderError(f"{who} counts only conversations.")
        name = model.name.removeprefix("hf:") if self.provider == "vllm" else api_name(model)
        if self.is_cloud:
            name = cloud_name(model, request.model)
        try:
            body = body_for_counting(request, wire_format, name)
        except InputError as error:
            raise ProviderError(f"{who} was not asked: {error}") from None
        with plain_failures(who, self.key):
            tokens, window, cuts_answer = self.ask(body, name)
        if type(tokens) is not int or tokens <= 0:
            raise ProviderError(f"{who} gave a reply without a token count.")
        answer = _for_the_whole(tokens, request, read_body(body, wire_format), model)
        if type(window) is int and window > 0:
            answer.window, answer.cuts_answer = window, cuts_answer
        return answer


def _for_the_whole(tokens: int, original: Request, sent: Request, model: Model) -> ReportedCount:
    """Turn the count of what was sent into one of the request. An endpoint takes one format, and only some fields."""
    sent.model = original.model
    shift = count(original, model).total - count(sent, model).total
    is_lost = _unseen(original, model) > _unseen(sent, model)
    low, high = max(tokens + min(shift, 0), 0), tokens + max(shift, 0)
    return reported_count(Range(tokens, low, None if is_lost else high))


def _unseen(request: Request, model: Model) -> int:
    return len(request.unseen) + len(render(request, model).unseen)


def _through_anthropic_sdk(client: Any, body: Json, name: str) -> _Answer:
    return _Answer(client.messages.count_tokens(model=name, **{"messages": [], **body}).input_tokens)


def _through_openai_sdk(client: Any, body: Json, name: str) -> _Answer:
    return _Answer(client.responses.input_tokens.count(model=name, **body).input_tokens)


def _anthropic(access: Access, body: Json, name: str) -> _Answer:
    url = f"{access.address}/v1/messages/count_tokens"
    return _Answer(ask(access, url, {"model": name, "messages": [], **body}).get("input_tokens"))


def _openai(access: Access, body: Json, name: str) -> _Answer:
    url = f"{access.address}/responses/input_tokens"
    return _Answer(ask(access, url, {"model": name, **body}).get("input_tokens"))


def _gemini(access: Access, body: Json, name: str) -> _Answer:
    url = f"{access.address}/v1beta/models/{quote(name, safe='')}:countTokens"
    # Without this wrapper the endpoint takes no system instruction and no tools.
    wrapped = {"generateContentRequest": {**body, "model": f"models/{name}"}}
    return _Answer(ask(access, url, wrapped).get("totalTokens"))


def _own_server(access: Access, body: Json, name: str) -> _Answer:
    root, body = access.address.removesuffix("/v1"), {"model": name, **body}
    reply = ask(access, f"{root}/tokenize", body)
    if reply.get("tokens") != []:  # llama.cpp's /tokenize looks only for `content`, and finds none
        return _Answer(reply.get("count"), reply.get("max_model_len"))
    prompt = ask(access, f"{root}/apply-template", body)["prompt"]
    properties = ask(access, f"{root}/props?model={quote(name, safe='')}")
    if properties.get("media_marker", "<__media__>") in prompt:
        raise ProviderError("llama.cpp counts no images or audio.")
    tokens = ask(access, f"{root}/tokenize", {"model": name, "content": prompt, "add_special": True})["tokens"]
    return _Answer(len(tokens), properties["default_generation_settings"]["n_ctx"], cuts_answer=True)


_ASK = {"anthropic": _anthropic, "openai": _openai, "gemini": _gemini, "vllm": _own_server}
