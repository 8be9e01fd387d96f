"""Langfuse's observations, from its API, its table exports or its blob storage."""

import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

from promptgauge.apis.requests.fields import dicts_in
from promptgauge.apis.responses.reported import Facts, to_response
from promptgauge.core.exchange import Exchange
from promptgauge.core.request import Json
from promptgauge.core.response import Response
from promptgauge.logs.base import (
    LeftOut,
    LogFormat,
    amount_in,
    first,
    known,
    labels_in,
    object_in,
    parsed,
    text_in,
    time_in,
)

_CALLS = ("GENERATION", "EMBEDDING")
_MODEL = ("model", "providedModelName", "provided_model_name")
_OTHER_TYPES = ("SPAN", "EVENT", "AGENT", "TOOL", "CHAIN", "RETRIEVER", "EVALUATOR", "GUARDRAIL")
# Each integration names its usage keys in its own way. The first pattern that matches gives a key's side and unit.
_KEYS = [
    (r"(input|prompt)(_tokens)?", "input", "plain"),
    (r"(output|completion)(_tokens)?", "output", "plain"),
    (r".*(1h|1_hour).*", "input", "cache_write_1h_tokens"),
    (r".*(5m|5_min).*", "input", "cache_write_5m_tokens"),
    (r".*cache_(creation|write).*", "input", "cache_write_tokens"),
    (r".*(cache_read|cached).*", "input", "cache_read_tokens"),
    (r".*(reasoning|thoughts).*", "output", "reasoning_tokens"),
    (r"input_audio.*", "input", "input_audio_tokens"),
    (r"output_audio.*", "output", "output_audio_tokens"),
    (r"output_(accepted|rejected)_prediction.*", "output", "predicted"),
]


class Langfuse(LogFormat):
    TITLE = "Langfuse export"
    NOT_USAGE = ("input", "output", "modelParameters", "model_parameters")

    @staticmethod
    def recognises(record: Json) -> bool:
        return record.get("type") in (*_CALLS, *_OTHER_TYPES) and ("traceId" in record or "trace_id" in record)

    def read(self, record: Json) -> Iterator[Exchange | LeftOut]:
        if record["type"] not in _CALLS:
            yield LeftOut("of steps that are not calls to a model")
            return
        response = _response(record)
        if record.get("level") == "ERROR":
            response = replace(response, error=text_in(record, "statusMessage", "status_message") or "an error")
        named = {
            "feature": first(record, "traceName", "trace_name", "name"),
            "customer": first(record, "userId", "user_id"),
            "release": record.get("release"),
            "environment": record.get("environment"),
        }
        yield Exchange(
            body=_body(record),
            response=response,
            id=text_in(record, "id"),
            model=text_in(record, *_MODEL),
            time=time_in(record, "startTime", "start_time"),
            run=text_in(record, "sessionId", "session_id", "traceId", "trace_id"),
            labels=labels_in(named, named) | labels_in(object_in(record.get("metadata"))),
            is_partial=True,
        )


def _response(record: Json) -> Response:
    details = object_in(first(record, "usageDetails", "usage_details"))
    if not details:
        older = object_in(record.get("usage"))
        details = known(
            {
                "input": first(older, "input") or first(record, "inputUsage", "promptTokens"),
                "output": first(older, "output") or first(record, "outputUsage", "completionTokens"),
                "total": first(older, "total") or first(record, "totalUsage", "totalTokens"),
            }
        )
    costs = object_in(first(record, "costDetails", "cost_details"))
    cost = amount_in(costs, "total") or amount_in(record, "calculatedTotalCost", "totalCost", "total_cost")
    facts = _figures({key: round(amount_in(details, key) or 0) for key in known(details)})
    return replace(to_response(facts | {"model": first(record, *_MODEL)}), model=None, stated_cost_usd=cost)


def _figures(details: dict[str, int]) -> Facts:
    """Add up Langfuse's buckets. They do not overlap, unless the row's own total shows that they do."""
    total = details.pop("total", None) or details.pop("total_tokens", None)
    sides: dict[str, Counter[str]] = {"input": Counter(), "output": Counter()}
    unread = []
    for key, figure in details.items():
        place = next(((side, unit) for pattern, side, unit in _KEYS if re.fullmatch(pattern, key)), None)
        if place:
            sides[place[0]][place[1]] += figure
        elif figure:
            unread.append(key[:80])
    inputs, outputs = sides["input"], sides["output"]
    by_lifetime = inputs.pop("cache_write_5m_tokens", 0) + inputs["cache_write_1h_tokens"]
    long_lived = inputs.pop("cache_write_1h_tokens", None)
    if by_lifetime:
        inputs["cache_write_tokens"] = max(inputs["cache_write_tokens"], by_lifetime)
    overlap = total == inputs["plain"] + outputs["plain"]
    totals = {f"{side}_tokens": units["plain"] if overlap else units.total() for side, units in sides.items() if units}
    parts = {unit: figure for unit, figure in {**inputs, **outputs}.items() if unit.endswith("_tokens")}
    return {**totals, **parts, "cache_write_1h_tokens": long_lived, "total": total, "unread": tuple(unread)}


def _body(record: Json) -> Json | None:
    """Return the logged input if it is a conversation. It is often only a function's arguments."""
    logged = parsed(record.get("input"))
    if isinstance(logged, dict):
        return logged if "messages" in logged or "contents" in logged else None
    entries = [entry for entry in dicts_in(logged) if "role" in entry]
    # LangChain's integration lists each tool's definition as a message.
    tools = [entry["content"] for entry in entries if entry["role"] == "tool" and _is_definition(entry.get("content"))]
    messages = [entry for entry in entries if entry.get("content") not in tools]
    return {"messages": messages, "tools": tools} if messages and len(entries) == len(logged) else None


def _is_definition(content: Any) -> bool:
    return isinstance(content, dict) and ("function" in content or "input_schema" in content)
