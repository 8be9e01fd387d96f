"""What a span or an event says about a call to a model."""

import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import replace
from functools import cached_property, lru_cache
from typing import Any

from promptgauge.catalog.logged_names import provider_at
from promptgauge.core.errors import InputError
from promptgauge.core.exchange import Exchange
from promptgauge.core.identity import digest
from promptgauge.core.request import Json
from promptgauge.core.response import Response
from promptgauge.core.text import well_formed
from promptgauge.logs.base import amount_in, first, known, labels_in, object_in, text_in, time_in
from promptgauge.logs.otel.otlp import EVENT_NAME, OtelSpan, event_of
from promptgauge.logs.otel.prompts import body_in
from promptgauge.logs.otel.usage import figures_in, literal, response_in

# The conventions have changed, and instrumentations differ: each fact's attributes, best first.
_FACTS = {
    "answered_by": ("gen_ai.response.model",),
    "provider": ("gen_ai.provider.name", "gen_ai.system", "llm.provider", "llm.system", "ai.model.provider"),
    "address": ("server.address", "gen_ai.openai.api_base"),
    "max_output": ("gen_ai.request.max_tokens",),
    "stop_reason": ("gen_ai.response.finish_reasons", "anthropic.message.stop_reason", "llm.finish_reason"),
    "streamed": ("gen_ai.request.stream", "gen_ai.is_streaming", "llm.is_streaming"),
    "run": ("run", "app.run", "gen_ai.conversation.id", "session.id", "conversation.id"),
    "feature": ("feature", "app.feature", "service.name"),
    "customer": ("customer", "app.customer", "enduser.id", "user.id", "gen_ai.user", "llm.user"),
    "document": ("document", "app.document"),
    "release": ("release", "app.release", "service.version"),
    "environment": ("deployment.environment.name", "deployment.environment"),
}
_MODEL = ("gen_ai.request.model", "llm.model_name", "embedding.model_name", "ai.model.id")
_LABELS = ("feature", "customer", "document", "release", "environment")
_FREE_LABEL = "labels."
# Each attribute with its fact, best last. One pass over these is several times as quick as a search for each fact.
_FACT_KEYS = {key: name for name, keys in _FACTS.items() for key in reversed(keys)}
_AI_SDK_API = re.compile(r"\.(chat|messages|responses|completion|embeddings?|generative-ai)$")  # as in groq.chat
_KEY_CHARACTERS = 2048

SOURCES = 3
SPAN, SPAN_EVENT, LOG_EVENT = range(SOURCES)
RANKS = 4 * SOURCES


class CallSpan:
    """A span or an event, seen as the call that it may be."""

    def __init__(self, span: OtelSpan, source: int = SPAN) -> None:
        self.span, self.source = span, source
        attributes, status = span.attributes, object_in(span.fields.get("status"))
        self.model = first(attributes, *_MODEL, "model", "gen_ai.response.model")
        self.figures = figures_in(attributes, has_model=self.model is not None)
        is_error = status.get("code") in (2, "STATUS_CODE_ERROR") or "error.type" in attributes
        is_error_event = str(attributes.get(EVENT_NAME)).endswith("api_error")
        self.has_failed = bool(self.model if is_error_event else is_error and first(attributes, *_MODEL))
        # The AI SDK's calls are named like ai.embed.doEmbed, and its other spans only sum them.
        self.is_sum = ".do" not in str(attributes.get("ai.operationId", ".do"))
        has_usage = not self.figures.keys().isdisjoint(("input_tokens", "output_tokens"))
        self.is_call = (has_usage or self.has_failed) and not self.is_sum
        message = status.get("message") or first(attributes, "error.message", "error")
        self.message = well_formed(message) if isinstance(message, str) else ""
        # Of several reports of one call the lowest is kept: one with the cache, then one with the model, then a span.
        self.rank = source + SOURCES * (2 * ("cache_read_tokens" not in self.figures) + (self.model is None))
        # Claude Code's events have only the request's id. Elsewhere that name may stand for several calls.
        names = (
            ("gen_ai.response.id", "request_id") if "cache_creation_tokens" in attributes else ("gen_ai.response.id",)
        )
        self._response_id = response_id = _single(first(attributes, *names))
        self.response_key = ascii(response_id)[:_KEY_CHARACTERS] if response_id else None
        self.prompt: Json | None = None  # from its events, where its attributes have none

    @cached_property
    def usage_key(self) -> str:
        """A digest of the service and the usage, which all reports of one call share."""
        figures = None
        with suppress(InputError):
            # The output as it is stated, since one report may add the thinking to it and another not.
            figures = self._response.usage.input_tokens or 0, str(self.figures.get("output_tokens") or 0)
        return digest(ascii((self.span.attributes.get("service.name"), figures))).hex()

    def exchange(self) -> Exchange:
        """Read the call. Raises InputError for a value of the wrong kind."""
        attributes, facts = self.span.attributes, self._facts
        free = {key.removeprefix(_FREE_LABEL): it for key, it in attributes.items() if key.startswith(_FREE_LABEL)}
        response = replace(
            self._response,
            id=text_in({"id": self._response_id}, "id"),
            model=text_in(facts, "answered_by"),
            stop_reason=text_in({"stop_reason": _single(literal(facts.get("stop_reason")))}, "stop_reason"),
            error=(self.message or "an error") if self.has_failed else None,
        )
        with suppress(InputError):
            response = replace(response, stated_cost_usd=response.stated_cost_usd or amount_in(attributes, "cost_usd"))
        return Exchange(
            body=body_in(attributes) or self.prompt,
            response=response,
            id=response.id or (self.span.id if self.span.fields.get("spanId") else None),
            model=text_in({"model": self.model}, "model"),
            provider=facts.get("provider"),
            time=time_in(self.span.fields, "startTimeUnixNano"),
            run=text_in(facts, "run"),
            labels=labels_in(free, free) | labels_in(facts, _LABELS),
            stated=known({"max_output": facts.get("max_output"), "streamed": literal(facts.get("streamed"))}),
            is_partial=True,  # a span may leave out the tools or the system prompt without saying so
        )

    @cached_property
    def _facts(self) -> Json:
        attributes = self.span.attributes
        best = {name: attributes[key] for key, name in _FACT_KEYS.items() if attributes.get(key) not in (None, "")}
        facts = known({name: _single(value) for name, value in best.items()})
        if str(facts.get("feature")).startswith("unknown_service"):
            del facts["feature"]
        provider = _AI_SDK_API.sub("", text_in(facts, "provider") or "")
        host, region = _host_at(str(facts["address"])[:200]) if "address" in facts else (None, None)
        # OpenAI's client is often pointed at another seller, and its instrumentations still name OpenAI.
        return facts | known({"provider": host if host and provider in ("", "openai") else provider, "region": region})

    @cached_property
    def _response(self) -> Response:
        model = None if self.model is None else str(self.model)
        response = response_in(self.span.attributes, self.figures, model, self._facts.get("provider"))
        return replace(response, region=self._facts["region"]) if "region" in self._facts else response


def call_spans(spans: Iterable[OtelSpan]) -> Iterator[CallSpan]:
    """Yield each span and log event, and after a span with no usage those of its events that have some."""
    for span in spans:
        call = CallSpan(span, LOG_EVENT if span.is_event else SPAN)
        yield call
        for event in () if call.is_call or call.is_sum else span.events:
            if figures_in(event, has_model=True):
                fields = span.fields | {"timeUnixNano": span.fields.get("startTimeUnixNano")}
                inner = CallSpan(event_of(fields, span.attributes | event, None), SPAN_EVENT)
                if inner.is_call:
                    yield inner


@lru_cache(maxsize=256)
def _host_at(address: str) -> tuple[str | None, str | None]:
    return provider_at(address if "://" in address else f"https://{address}/")


def _single(value: Any) -> Any:
    return next(iter(value), None) if isinstance(value, list) else value
