"""LiteLLM's logging payloads and spend logs. Their input includes the cache, whoever the provider."""

from collections.abc import Iterator
from typing import Any

from promptgauge.request import Json
from promptgauge.usage import rows
from promptgauge.usage.importers.base import Entry, Importer, LeftOut, first, known, object_in, parsed

_LABELS = ("feature", "customer", "document")
_ALTERED = ("redacted-by-litellm", "litellm_truncated", "truncated by litellm", "base64_data truncated")


class LiteLLM(Importer):
    TITLE = "LiteLLM log"

    @staticmethod
    def recognises(record: Json) -> bool:
        return {"call_type", "startTime", "prompt_tokens"} <= record.keys()

    def entries(self, record: Json) -> Iterator[Entry | LeftOut]:
        if str(record.get("cache_hit")).lower() == "true":  # logged with the tokens of the first call
            yield LeftOut("that LiteLLM answered from its own cache")
            return
        metadata, response = object_in(record.get("metadata")), object_in(record.get("response"))
        row = rows.response_columns(response)
        if record.get("status") == "failure":
            row = rows.error_columns(
                first(record, "error_str", "error_information") or metadata.get("error_information")
            )
        else:
            details = first(metadata, "usage_object", "additional_usage_values") or response.get("usage")
            totals = {name: _number(record.get(name)) for name in ("prompt_tokens", "completion_tokens")}
            if any(totals.values()):  # both are 0 where it got no usage
                row |= known(rows.usage_columns(object_in(details) | totals))
            row["logged_cost_usd"] = _number(first(record, "response_cost", "spend")) or None  # 0 if it has no price
        given = {
            "id": first(record, "id", "request_id"),
            "time": record["startTime"],
            "model": rows.model_name(record.get("model"), row.get("model")),
            "provider": record.get("custom_llm_provider"),
            "streamed": record.get("stream") is True or None,
            "batch": "batch" in str(record["call_type"]) or None,
        }
        yield Entry(row | known(given) | _labels(record, metadata), _request(record))


def _labels(record: Json, metadata: Json) -> Json:
    """From the caller's metadata or tags such as `feature:search`; else the end user, and the first plain tag."""
    tags = parsed(record.get("request_tags"))
    tags = [str(tag) for tag in tags] if isinstance(tags, list) else []
    labels = {
        "feature": next((tag for tag in tags if ":" not in tag), None),
        "customer": record.get("end_user") or object_in(record.get("model_parameters")).get("user"),
    }
    tagged = dict(tag.split(":", 1) for tag in tags if ":" in tag)
    for given in (tagged, *(object_in(metadata.get(key)) for key in ("requester_metadata", "spend_logs_metadata"))):
        labels |= known({name: given.get(name) for name in _LABELS})
    return known(labels)


def _request(record: Json) -> Json | None:
    """The request, unless LiteLLM was set to leave out or shorten its text."""
    call_type = str(record["call_type"])
    if not call_type.endswith(("completion", "responses", "messages")):  # such as an embedding, which has no parts
        return None
    request = object_in(record.get("proxy_server_request"))
    if "model_parameters" in record and isinstance(messages := parsed(record.get("messages")), list):
        request = {
            **object_in(record["model_parameters"]),
            "input" if "responses" in call_type else "messages": messages,
        }
    text = str(request)
    return request if request and not any(mark in text for mark in _ALTERED) else None


def _number(value: Any) -> Any:
    """A spend log that was exported as CSV has its numbers as text."""
    try:
        return float(value) if isinstance(value, str) else value
    except ValueError:
        return value or None
