"""The results of each provider's batch API, and the input files that go with them."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

from promptgauge.apis.responses.reading import read_response
from promptgauge.core.exchange import Exchange
from promptgauge.core.request import Json
from promptgauge.core.response import Response
from promptgauge.logs.base import LeftOut, LogFormat, first, object_in, plain_labels, text_in, time_in

_BATCH = {"batch": True}


def batch_request(record: Json) -> tuple[str, Json] | None:
    """Return the key and the request of a line of a batch's input file. None for any other record."""
    if "custom_id" in record and isinstance(first(record, "body", "params"), dict):
        return str(record["custom_id"]), first(record, "body", "params")
    if record.keys() == {"key", "request"} and isinstance(record["request"], dict):
        return str(record["key"]), record["request"]
    return None


def result_key(record: Json) -> str | None:
    """Return the key of a result whose request is in another file."""
    key = None if "request" in record else first(record, "custom_id", "key")
    return None if key is None else str(key)


def model_of_result(record: Json) -> str | None:
    """Return the model that answered in a line of Gemini's results."""
    model = object_in(record.get("response")).get("modelVersion")
    return model if isinstance(model, str) else None


class BatchInput(LogFormat):
    TITLE = "batch input"

    @staticmethod
    def recognises(record: Json) -> bool:
        return batch_request(record) is not None

    def read(self, record: Json) -> Iterator[LeftOut]:
        yield LeftOut("of a batch's input, which has no usage")


class AnthropicBatch(LogFormat):
    TITLE = "Anthropic batch results"

    @staticmethod
    def recognises(record: Json) -> bool:
        return "custom_id" in record and "type" in object_in(record.get("result"))

    def read(self, record: Json) -> Iterator[Exchange]:
        result = object_in(record["result"])
        if result["type"] == "succeeded":
            response = read_response(object_in(result.get("message")))
        else:  # errored, canceled or expired, none of which is billed
            error = object_in(result.get("error"))
            response = Response(id=text_in(error, "request_id"), error=str(error), stop_reason=text_in(result, "type"))
        yield Exchange(response=response, batch_key=result_key(record), stated=_BATCH)


class OpenAIBatch(LogFormat):
    TITLE = "OpenAI batch results"

    @staticmethod
    def recognises(record: Json) -> bool:
        response = object_in(record.get("response"))
        is_result = "body" in response or "status_code" in response or "code" in object_in(record.get("error"))
        return "custom_id" in record and "request" not in record and is_result

    def read(self, record: Json) -> Iterator[Exchange]:
        reply = object_in(record.get("response"))  # null for a request that expired
        body = object_in(reply.get("body"))
        has_failed = reply.get("status_code", 200) != 200
        response = _outcome(body, record.get("error") or (has_failed and (body or "failed")))
        # The body says service_tier "default", yet is billed at the batch rate.
        yield Exchange(
            response=response, id=response.id or text_in(record, "id"), batch_key=result_key(record), stated=_BATCH
        )


class GeminiBatch(LogFormat):
    TITLE = "Gemini batch results"

    @staticmethod
    def recognises(record: Json) -> bool:
        has_answer = "usageMetadata" in object_in(record.get("response"))
        has_failed = "code" in object_in(first(record, "error", "status"))
        return "key" in record and "request" not in record and (has_answer or has_failed)

    def read(self, record: Json) -> Iterator[Exchange]:
        response = _outcome(object_in(record.get("response")), first(record, "error", "status"))
        yield Exchange(response=response, batch_key=result_key(record), stated=_BATCH)


class VertexBatch(LogFormat):
    """Each line repeats its request. `status` is blank, or holds the error."""

    TITLE = "Vertex batch results"

    @staticmethod
    def recognises(record: Json) -> bool:
        is_marked = "processed_time" in record or record.get("status") == ""
        return is_marked and {"request", "status"} <= record.keys()

    def read(self, record: Json) -> Iterator[Exchange]:
        request = object_in(record["request"])
        yield Exchange(
            body=request or None,
            response=_outcome(object_in(record.get("response")), record["status"]),
            provider="google",
            time=time_in(record, "processed_time"),
            labels=plain_labels(request.get("labels")),
            stated=_BATCH,
        )


class BedrockBatch(LogFormat):
    """Each line repeats its request. Only some models' answers name the model."""

    TITLE = "Bedrock batch results"

    @staticmethod
    def recognises(record: Json) -> bool:
        return "modelInput" in record and ("modelOutput" in record or "error" in record)

    def read(self, record: Json) -> Iterator[Exchange]:
        response = _outcome(object_in(record.get("modelOutput")), record.get("error"))
        yield Exchange(body=object_in(record["modelInput"]) or None, response=response, provider="aws", stated=_BATCH)


def _outcome(body: Json, error: Any) -> Response:
    response = read_response(body)
    return replace(response, error=str(error)) if error else response
