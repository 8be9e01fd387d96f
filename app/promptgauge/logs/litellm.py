"""LiteLLM's logging payloads and spend logs. Their input includes the cache, whoever the provider."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

from promptgauge.apis.responses.reading import read_response
from promptgauge.core.exchange import Exchange
from promptgauge.core.request import Json
from promptgauge.core.response import Response
from promptgauge.logs.base import (
    LeftOut,
    LogFormat,
    first,
    known,
    labels_in,
    object_in,
    overlaid,
    parsed,
    plain_labels,
    text_in,
    time_in,
)

_ALTERED = ("redacted-by-litellm", "litellm_truncated", "truncated by litellm", "base64_data truncated")
_OWN_TAGS = ("User-Agent",)


class LiteLLM(LogFormat):
    TITLE = "LiteLLM log"
    NOT_USAGE = ("proxy_server_request", "model_parameters", "model_map_information", "hidden_params")

    @staticmethod
    def recognises(record: Json) -> bool:
        return {"call_type", "startTime", "prompt_tokens"} <= record.keys()

    def read(self, record: Json) -> Iterator[Exchange | LeftOut]:
        if str(record.get("cache_hit")).lower() == "true":  # logged with the tokens of the first call
            yield LeftOut("that LiteLLM answered from its own cache")
            return
        metadata = object_in(record.get("metadata"))
        labels = _labels(record, metadata)
        stated = {
            "streamed": record.get("stream") is True or None,
            "batch": "batch" in str(record["call_type"]) or None,
            "logged_cost_usd": _number(first(record, "response_cost", "spend")) or None,  # 0 if it has no price
        }
        yield Exchange(
            body=_body(record),
            response=_response(record, metadata),
            id=text_in(record, "id", "request_id"),
            model=text_in(record, "model"),
            provider=text_in(record, "custom_llm_provider"),
            time=time_in(record, "startTime"),
            run=labels.pop("run", None),
            labels=labels,
            stated=known(stated),
        )


def _response(record: Json, metadata: Json) -> Response:
    if record.get("status") == "failure":
        return Response(error=str(first(record, "error_str", "error_information") or metadata.get("error_information")))
    answer = object_in(record.get("response"))
    response = read_response(answer)
    totals = {name: _number(record.get(name)) for name in ("prompt_tokens", "completion_tokens")}
    if not any(totals.values()):  # both are 0 where it got no usage
        return response
    details = first(metadata, "usage_object", "additional_usage_values") or answer.get("usage")
    return overlaid(replace(response, unread=()), read_response({"usage": object_in(details) | totals}))


def _labels(record: Json, metadata: Json) -> dict[str, str]:
    """Take the caller's metadata and tags such as `feature:search`; else the end user, and the first plain tag."""
    tags = parsed(record.get("request_tags"))
    tags = [str(tag) for tag in tags] if isinstance(tags, list) else []
    defaults = {
        "feature": next((tag for tag in tags if ":" not in tag), None),
        "customer": record.get("end_user") or object_in(record.get("model_parameters")).get("user"),
    }
    tagged = dict(tag.split(":", 1) for tag in tags if ":" in tag and not tag.startswith(_OWN_TAGS))
    asked_with = object_in(metadata.get("requester_metadata"))
    return (
        labels_in(defaults)
        | known(tagged)
        | labels_in(asked_with, ("feature", "customer", "document", "run", "release"))
        | plain_labels(metadata.get("spend_logs_metadata"))
    )


def _body(record: Json) -> Json | None:
    """Return the request, unless LiteLLM was set to leave out or shorten its text."""
    call_type = str(record["call_type"])
    if not call_type.endswith(("completion", "responses", "messages")):  # such as an embedding, which has no parts
        return None
    request = object_in(record.get("proxy_server_request"))
    messages = parsed(record.get("messages"))
    if "model_parameters" in record and isinstance(messages, list):
        request = {
            **object_in(record["model_parameters"]),
            "input" if "responses" in call_type else "messages": messages,
        }
    text = str(request)
    return request if request and not any(mark in text for mark in _ALTERED) else None


def _number(value: Any) -> Any:
    """Read a number, which a spend log that was exported as CSV holds as text."""
    try:
        return float(value) if isinstance(value, str) else value
    except ValueError:
        return value or None
