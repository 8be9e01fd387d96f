"""Bedrock's model invocation logs, from S3 or CloudWatch."""

from collections.abc import Iterator
from dataclasses import replace

from promptgauge.apis.responses.reading import read_response
from promptgauge.core.exchange import Exchange
from promptgauge.core.request import Json
from promptgauge.core.response import Usage
from promptgauge.logs.base import LogFormat, known, object_in, parsed, plain_labels, text_in, time_in
from promptgauge.logs.checks import account_for


class BedrockInvocations(LogFormat):
    TITLE = "Bedrock invocation log"
    NOT_USAGE = ("inputBodyJson", "requestMetadata")

    @staticmethod
    def recognises(record: Json) -> bool:
        return _invocation(record).get("schemaType") == "ModelInvocationLog"

    def read(self, record: Json) -> Iterator[Exchange]:
        record = _invocation(record)
        sent, received = object_in(record.get("input")), object_in(record.get("output"))
        answer = parsed(received.get("outputBodyJson"))  # a list of events for a stream
        response = read_response(answer if isinstance(answer, dict | list) else {})
        if response.usage.input_tokens is None:  # a large body is kept in a file of its own, and logging can omit it
            response = replace(response, usage=_logged_usage(sent, received))
        if record.get("errorCode"):
            response = replace(response, error=response.error or str(record["errorCode"]))
        labels = plain_labels(record.get("requestMetadata"))
        exchange = Exchange(
            body=object_in(sent.get("inputBodyJson")) or None,
            response=response,
            id=text_in(record, "requestId"),
            model=text_in(record, "modelId"),
            provider="aws",
            time=time_in(record, "timestamp"),
            run=labels.pop("run", None),
            labels=labels,
            stated={"streamed": str(record.get("operation")).endswith("Stream")},
        )
        account_for(exchange, record, self.NOT_USAGE)  # here, since a CloudWatch event holds the record as text
        yield exchange


def _invocation(record: Json) -> Json:
    """Unwrap a CloudWatch event, which holds the record as its message."""
    message = record.get("message") or record.get("@message")
    return object_in(message) if isinstance(message, str) and "ModelInvocationLog" in message else record


def _logged_usage(sent: Json, received: Json) -> Usage:
    as_converse = {
        "inputTokens": sent.get("inputTokenCount"),
        "cacheReadInputTokens": sent.get("cacheReadInputTokenCount"),
        "cacheWriteInputTokens": sent.get("cacheWriteInputTokenCount"),
        "outputTokens": received.get("outputTokenCount"),
    }
    return read_response(known(as_converse)).usage
