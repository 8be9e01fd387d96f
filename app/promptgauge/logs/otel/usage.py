"""What a span's attributes say was billed. Emitters differ in their names, and in what their input includes."""

import ast
import re
from contextlib import suppress
from dataclasses import replace
from functools import lru_cache
from typing import Any

from promptgauge.apis.responses.bodies import USAGE_KEYS
from promptgauge.apis.responses.reading import read_response
from promptgauge.apis.responses.reported import Facts, read_figures, to_response
from promptgauge.core.errors import InputError
from promptgauge.core.request import Json
from promptgauge.core.response import Iteration, Response, Usage, total_usage
from promptgauge.logs.base import first, object_in, parsed
from promptgauge.logs.checks import looks_like_usage, unread_figures
from promptgauge.logs.otel.otlp import SCOPE

# A figure is known by the words of its name, less its namespace, its punctuation and the words in _FILLER.
_SPELLINGS = {
    "input_tokens": "input prompt",
    "uncached": "inputnocache uncachedinput noncachedinput",
    "output_tokens": "output completion",
    "total": "total",
    "cache_read_tokens": "cacheread cachereadinput cached cachedinput inputcached inputcacheread promptcacheread "
    "promptcached cachedprompt cachedcontent promptcachehit",
    "cache_write_tokens": "cachewrite cachewriteinput cachecreation cachecreationinput inputcachewrite "
    "promptcachewrite",
    "cache_write_1h_tokens": "cachecreationephemeral1hinput cachecreation1h",
    "cache_write_5m": "cachecreationephemeral5minput cachecreation5m",
    "reasoning_tokens": "reasoning reasoningoutput outputreasoning completionreasoning thoughts thinking",
    "input_audio_tokens": "audioinput inputaudio promptaudio",
    "output_audio_tokens": "audiooutput outputaudio completionaudio",
    "web_searches": "websearchrequests servertoolusewebsearchrequests",
    "compaction_input": "compactioninput",
    "compaction_output": "compactionoutput",
}
_UNITS = {spelling: unit for unit, spellings in _SPELLINGS.items() for spelling in spellings.split()}
_FIGURE = re.compile(r"(?:(\w+)\.(?:usage|token_count)|usage)\.([\w.]+)|(\w+_token(?:s|_count))")
_FILLER = re.compile(r"tokens?|count|details|[._]")
_CONVENTIONS = ("gen_ai", "llm")

_METADATA = "ai.response.providerMetadata"  # the AI SDK's, by provider
_ANSWERS = ("output.value", "metadata.usage_object")  # OpenInference's whole response, and LiteLLM's usage
_PASSES_BEDROCK_ON = re.compile(r"opentelemetry\.instrumentation\.(bedrock|boto|aws).*|@traceloop/.*|ai|")
_DETAILS = ("cache_read_tokens", "cache_write_tokens", "cache_write_1h_tokens", "reasoning_tokens")
_LITERAL_CHARACTERS = 10_000


def figures_in(attributes: Json, *, has_model: bool) -> Json:
    """Pick out the usage, by unit. A name with no namespace, such as `input_tokens`, counts only beside a model."""
    named = [
        (*meaning, value)
        for key, value in attributes.items()
        if (meaning := _meaning(key)) and value not in (None, "") and (has_model or meaning[0])
    ]
    figures = {unit: value for _, unit, value in sorted(named, key=lambda it: it[0])}
    # Anthropic's own names, passed on as they are, have its meaning too.
    is_anthropics = not attributes.keys().isdisjoint(("cache_creation_tokens", "cache_creation_input_tokens"))
    if is_anthropics and has_model and attributes.get("input_tokens") is not None:
        figures.setdefault("uncached", attributes["input_tokens"])
    return figures


def response_in(attributes: Json, figures: Json, model: str | None, provider: str | None) -> Response:
    """Read a call's usage and terms. The provider's own answer, where a span holds it, knows more than the span."""
    metadata = {
        key: value for own in object_in(attributes.get(_METADATA)).values() for key, value in object_in(own).items()
    }
    beside = {f"usage.{key}": it for key, it in (metadata | object_in(metadata.get("usage"))).items()}
    beside = {key: value for key, value in beside.items() if type(value) is int}
    figures = figures_in(beside, has_model=True) | figures if beside else figures
    facts = read_figures(figures, {unit: unit for unit in figures})
    answer = _answer(attributes, metadata, facts)
    if answer:
        details = {} if answer.iterations else {unit: facts[unit] for unit in _DETAILS if unit in facts}
        response = replace(answer, usage=Usage(**details | answer.usage.reported()))
    else:
        response = _settled(facts | {"model": model}, attributes, provider)
    read = {facts.get(name) for name in ("compaction_input", "compaction_output")}
    numbers = {} if answer else {key: it for key, it in _numbers(attributes | beside).items() if it not in read}
    unread = response.unread or tuple(unread_figures(numbers, response.answer_usage))
    asked = object_in(attributes.get("llm.invocation_parameters"))
    is_fast = "fast" in (attributes.get("speed"), None if answer else asked.get("speed"))
    tier = "fast" if is_fast else _tier(attributes, metadata, asked)
    region = first(attributes, "inference_geo") or asked.get("inference_geo")
    return Response(
        usage=response.usage,
        iterations=response.iterations,
        unread=unread,
        service_tier=response.service_tier or tier,
        region=response.region or (region if isinstance(region, str) else None),
        stated_cost_usd=response.stated_cost_usd,
    )


def unread_in(attributes: Json) -> list[str]:
    """Name what looks like usage on a span that is no call."""
    return unread_figures(_numbers(attributes), Usage())


def omission_in(attributes: Json, figures: Json) -> str | None:
    """Say what a call's emitter is known to leave out that could change its cost."""
    scope = str(attributes.get(SCOPE))
    if scope.startswith("com.anthropic.sdk") or "anthropic.request.id" in attributes:
        return "Spans from Anthropic's SDK do not show fast mode, the region or web searches, which cost more."
    if scope == "opentelemetry.instrumentation.anthropic":
        return "OpenLLMetry's spans do not show compactions, fast mode, the region or web searches, which cost more."
    has_cache = "cache_read_tokens" in figures or "cache" in str(attributes.get(_METADATA)).lower()
    is_invoked = str(attributes.get("rpc.method")).startswith("InvokeModel") or "gen_ai.response.id" in attributes
    if scope.startswith("opentelemetry.") and _PASSES_BEDROCK_ON.fullmatch(scope) and is_invoked and not has_cache:
        return "The spans of Bedrock's InvokeModel leave out any tokens that were read from the cache or written to it."
    if scope == "opentelemetry.instrumentation.bedrock":
        return "OpenLLMetry's spans do not say whether a Bedrock profile is global or regional, which costs 10% more."
    if "ai.usage.promptTokens" in attributes and not has_cache:
        return "The AI SDK's span does not show what was read from the cache, so all input has the full price."
    return None


def literal(value: Any) -> Any:
    """Read a value that was written as JSON, or as Python prints it, which LiteLLM does."""
    value = parsed(value)
    if isinstance(value, str) and value.startswith(("{", "[", "True", "False")) and len(value) < _LITERAL_CHARACTERS:
        with suppress(ValueError, TypeError, SyntaxError, RecursionError, MemoryError):
            return ast.literal_eval(value)
    return value


@lru_cache(maxsize=4096)
def _meaning(key: str) -> tuple[int, str] | None:
    """Give an attribute's rank and unit. Where two have one unit, the conventions' is right, and a bare one last."""
    found = _FIGURE.fullmatch(key) if len(key) < 100 else None
    if key == "ai.usage.tokens":  # of an embedding
        return 1, "input_tokens"
    if not (found and (unit := _UNITS.get(_FILLER.sub("", (found[2] or found[3]).lower())))):
        return None
    return 0 if found[3] else 1 + (found[1] in _CONVENTIONS) + (found[1] == "gen_ai" and ".details." not in key), unit


def _answer(attributes: Json, metadata: Json, facts: Facts) -> Response | None:
    """Find the provider's answer. It must have the span's output, since a model's own text may look like one."""
    if not metadata and attributes.keys().isdisjoint(_ANSWERS):
        return None
    whole, usage = (literal(attributes.get(key)) for key in _ANSWERS)
    for body in (whole, {"usage": usage}, metadata):
        if isinstance(body, dict) and any(isinstance(body.get(key), dict) for key in USAGE_KEYS):
            with suppress(InputError):
                answer = read_response(body)
                own = answer.answer_usage
                output = own.output_tokens or 0
                outputs = (output, output - (own.reasoning_tokens or 0), answer.usage.output_tokens)
                if own.input_tokens and facts.get("output_tokens", output) in outputs:
                    return answer
    return None


def _settled(facts: Facts, attributes: Json, provider: str | None) -> Response:
    """Make the input include the cache, and the output the thinking."""
    cached = facts.get("cache_read_tokens", 0) + facts.get("cache_write_tokens", 0)
    sent = facts.get("input_tokens")
    is_bedrocks = "bedrock" in (provider or "").lower() and _PASSES_BEDROCK_ON.fullmatch(str(attributes.get(SCOPE, "")))
    if "uncached" in facts:
        facts["input_tokens"] = max(facts["uncached"] + cached, sent or 0)
    elif sent is not None and (cached > sent or is_bedrocks):
        facts["input_tokens"] = sent + cached
    if sent is not None and facts.get("total") == sent + facts.get("output_tokens", 0):
        del facts["total"]  # only the emitter's own sum, which shows nothing
    if attributes.get("cache_ttl") == "1h" and "cache_write_tokens" in facts:
        facts.setdefault("cache_write_1h_tokens", facts["cache_write_tokens"])
    response = to_response(facts)
    if not (facts.get("compaction_input") or facts.get("compaction_output")):
        return response
    more = Usage(input_tokens=facts.get("compaction_input", 0), output_tokens=facts.get("compaction_output", 0))
    return replace(
        response, usage=total_usage([response.usage, more]), iterations=(Iteration("compaction", None, more),)
    )


def _tier(attributes: Json, metadata: Json, asked: Json) -> str | None:
    """Give the tier that served a call, or else the one that was asked for."""
    tiers = {key: value for key, value in attributes.items() if key.endswith("service_tier")}
    served = [value for key, value in tiers.items() if "request" not in key]
    found = (*served, metadata.get("serviceTier"), *tiers.values(), asked.get("service_tier"))
    return next((tier for tier in found if isinstance(tier, str) and tier not in ("", "auto", "standard_only")), None)


def _numbers(attributes: Json, depth: int = 3) -> Json:
    """Give the attributes that may be usage, as numbers. Some emitters write every value as text."""
    numbers: Json = {}
    for key, value in attributes.items():
        if isinstance(value, dict) and depth:
            numbers |= _numbers({f"{key}.{name}": inner for name, inner in value.items()}, depth - 1)
        elif len(key) < 200 and looks_like_usage(key) and isinstance(value, str | int | float):
            is_digits = isinstance(value, str) and value.isdecimal() and len(value) < 16
            numbers[key] = int(value) if is_digits or (isinstance(value, float) and value.is_integer()) else value
    return numbers
