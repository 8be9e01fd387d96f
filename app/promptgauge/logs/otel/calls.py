"""What a span's attributes say about a call to a model."""

import ast
from contextlib import suppress
from dataclasses import replace
from typing import Any

from promptgauge.apis.responses.reading import read_response
from promptgauge.apis.responses.reported import read_figures, to_usage
from promptgauge.core.exchange import Exchange
from promptgauge.core.request import Json
from promptgauge.core.response import Response
from promptgauge.core.text import well_formed
from promptgauge.logs.base import first, known, labels_in, object_in, text_in, time_in
from promptgauge.logs.otel.otlp import OtelSpan
from promptgauge.logs.otel.prompts import body_in

# The conventions have changed, and instrumentations differ: each fact's attributes, best first.
_USAGE = {
    "input_tokens": (
        "gen_ai.usage.input_tokens",
        "gen_ai.usage.prompt_tokens",
        "llm.token_count.prompt",
    ),
    "output_tokens": (
        "gen_ai.usage.output_tokens",
        "gen_ai.usage.completion_tokens",
        "llm.token_count.completion",
    ),
    "cache_read_tokens": (
        "gen_ai.usage.cache_read.input_tokens",
        "gen_ai.usage.cache_read_input_tokens",
        "gen_ai.usage.input_tokens.cached",
        "gen_ai.usage.details.cache_read_tokens",
        "llm.token_count.prompt_details.cache_read",
        "ai.usage.cachedInputTokens",
    ),
    "cache_write_tokens": (
        "gen_ai.usage.cache_write.input_tokens",
        "gen_ai.usage.cache_creation.input_tokens",
        "gen_ai.usage.cache_creation_input_tokens",
        "gen_ai.usage.details.cache_write_tokens",
        "llm.token_count.prompt_details.cache_write",
    ),
    "cache_write_1h_tokens": ("anthropic.usage.cache_creation.ephemeral_1h_input_tokens",),
    "reasoning_tokens": (
        "gen_ai.usage.reasoning.output_tokens",
        "gen_ai.usage.reasoning_tokens",
        "llm.token_count.completion_details.reasoning",
        "ai.usage.reasoningTokens",
    ),
    "input_audio_tokens": ("gen_ai.usage.audio.input_tokens", "llm.token_count.prompt_details.audio"),
    "output_audio_tokens": ("gen_ai.usage.audio.output_tokens", "llm.token_count.completion_details.audio"),
}
_FACTS = {
    "id": ("gen_ai.response.id",),
    "answered_by": ("gen_ai.response.model",),
    "provider": ("gen_ai.provider.name", "gen_ai.system", "llm.provider", "llm.system"),
    "max_output": ("gen_ai.request.max_tokens",),
    "stop_reason": ("gen_ai.response.finish_reasons", "anthropic.message.stop_reason", "llm.finish_reason"),
    "streamed": ("gen_ai.request.stream", "gen_ai.is_streaming", "llm.is_streaming"),
    "service_tier": ("openai.response.service_tier", "gen_ai.openai.response.service_tier"),
    "run": ("run", "app.run", "gen_ai.conversation.id", "session.id"),
    "feature": ("feature", "app.feature", "service.name"),
    "customer": ("customer", "app.customer", "enduser.id", "user.id", "gen_ai.user", "llm.user"),
    "document": ("document", "app.document"),
    "release": ("release", "app.release", "service.version"),
    "environment": ("deployment.environment.name", "deployment.environment"),
}
_MODEL = ("gen_ai.request.model", "llm.model_name", "embedding.model_name")
_LABELS = ("feature", "customer", "document", "release", "environment")
_FREE_LABEL = "labels."
# Each attribute with its fact, best last. One pass over these is several times as quick as a search for each fact.
_USAGE_KEYS = {key: unit for unit, keys in _USAGE.items() for key in reversed(keys)}
_FACT_KEYS = {key: name for name, keys in _FACTS.items() for key in reversed(keys)}
_UNITS = {unit: unit for unit in _USAGE}
_LITERAL_CHARACTERS = 10_000
_KEY_CHARACTERS = 2048


class CallSpan:
    """A span, seen as the call that it may be."""

    def __init__(self, span: OtelSpan) -> None:
        self.span = span
        attributes, status = span.attributes, object_in(span.fields.get("status"))
        self.model = first(attributes, *_MODEL)
        is_error = status.get("code") in (2, "STATUS_CODE_ERROR") or "error.type" in attributes
        self.has_failed = is_error and self.model is not None
        has_usage = first(attributes, *_USAGE["input_tokens"], *_USAGE["output_tokens"]) is not None
        self.is_call = has_usage or self.has_failed
        self.message = well_formed(str(status.get("message") or attributes.get("error.message") or ""))
        response_id = attributes.get("gen_ai.response.id")
        self.response_key = ascii(response_id)[:_KEY_CHARACTERS] if response_id else None

    def exchange(self, message_around: str = "") -> Exchange:
        """Read the call. `message_around` stands in for a failed span's own message, where it has none."""
        attributes = self.span.attributes
        facts = known({name: _single(value) for name, value in _best(attributes, _FACT_KEYS).items()})
        if str(facts.get("feature")).startswith("unknown_service"):
            del facts["feature"]
        free = {key.removeprefix(_FREE_LABEL): it for key, it in attributes.items() if key.startswith(_FREE_LABEL)}
        response = replace(
            _usage(attributes),
            id=text_in(facts, "id"),
            model=text_in(facts, "answered_by"),
            service_tier=text_in(facts, "service_tier"),
            stop_reason=text_in({"stop_reason": _literal(facts.get("stop_reason"))}, "stop_reason"),
            error=(self.message or message_around or "an error") if self.has_failed else None,
        )
        return Exchange(
            body=body_in(attributes),
            response=response,
            id=response.id or (self.span.id if self.span.fields.get("spanId") else None),
            model=text_in(attributes, *_MODEL),
            provider=text_in(facts, "provider"),
            time=time_in(self.span.fields, "startTimeUnixNano"),
            run=text_in(facts, "run"),
            labels=labels_in(free, free) | labels_in(facts, _LABELS),
            stated=known({"max_output": facts.get("max_output"), "streamed": _literal(facts.get("streamed"))}),
            is_partial=True,  # a span may leave out the tools or the system prompt without saying so
        )


def _best(attributes: Json, names: dict[str, str]) -> Json:
    return {name: attributes[key] for key, name in names.items() if attributes.get(key) not in (None, "")}


def _usage(attributes: Json) -> Response:
    # LiteLLM has the cache only in its usage object.
    whole = _literal(attributes.get("metadata.usage_object"))
    response = read_response({"usage": whole}) if isinstance(whole, dict) else Response()
    stated = read_figures(_best(attributes, _USAGE_KEYS), _UNITS)
    figures = response.usage.reported() | stated
    cached = figures.get("cache_read_tokens", 0) + figures.get("cache_write_tokens", 0)
    if cached > figures.get("input_tokens", cached):  # this emitter leaves the cache out of the input
        figures["input_tokens"] += cached
    return replace(response, usage=to_usage(figures))


def _literal(value: Any) -> Any:
    """Read a value that LiteLLM wrote as Python prints it."""
    if isinstance(value, str) and value.startswith(("{", "[", "True", "False")) and len(value) < _LITERAL_CHARACTERS:
        with suppress(ValueError, TypeError, SyntaxError, RecursionError, MemoryError):
            value = ast.literal_eval(value)
    return _single(value)


def _single(value: Any) -> Any:
    return next(iter(value), None) if isinstance(value, list) else value
