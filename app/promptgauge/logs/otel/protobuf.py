"""OTLP's binary encoding, read into the same spans and events as its JSON.

protobuf's own conversion to JSON takes several times as long as all the rest of a span's way into the log, and writes
ids in base64 where OTLP has hex.
"""

from collections.abc import Iterable, Iterator
from typing import Any

from google.protobuf.message import DecodeError
from opentelemetry.proto.collector.logs.v1.logs_service_pb2 import ExportLogsServiceRequest
from opentelemetry.proto.collector.trace.v1 import trace_service_pb2 as service
from opentelemetry.proto.common.v1.common_pb2 import AnyValue, KeyValue

from promptgauge.core.errors import InputError
from promptgauge.core.request import Json
from promptgauge.logs.base import known
from promptgauge.logs.otel.otlp import EVENT_NAME, SCOPE, OtelSpan, event_of, span_of

_PLAIN = ("string_value", "int_value", "double_value", "bool_value")


def spans_in(body: bytes) -> Iterator[OtelSpan]:
    """Yield every span of an export request."""
    try:
        export = service.ExportTraceServiceRequest.FromString(body)
    except DecodeError:
        raise InputError("The body is not an OTLP trace export in protobuf.") from None
    for resource in export.resource_spans:
        for scope in resource.scope_spans:
            shared = _pairs(resource.resource.attributes) | known({SCOPE: scope.scope.name})
            for span in scope.spans:
                fields = {
                    "traceId": span.trace_id.hex(),
                    "spanId": span.span_id.hex(),
                    "parentSpanId": span.parent_span_id.hex(),
                    "startTimeUnixNano": span.start_time_unix_nano or None,
                    "endTimeUnixNano": span.end_time_unix_nano or None,
                    "status": {"code": span.status.code, "message": span.status.message},
                }
                events = tuple({EVENT_NAME: event.name} | _pairs(event.attributes) for event in span.events)
                yield span_of(fields, shared | _pairs(span.attributes), events)


def events_in(body: bytes) -> Iterator[OtelSpan]:
    """Yield every log record of an export request."""
    try:
        export = ExportLogsServiceRequest.FromString(body)
    except DecodeError:
        raise InputError("The body is not an OTLP logs export in protobuf.") from None
    for resource in export.resource_logs:
        for scope in resource.scope_logs:
            shared = _pairs(resource.resource.attributes) | known({SCOPE: scope.scope.name})
            for record in scope.log_records:
                fields = {
                    "traceId": record.trace_id.hex(),
                    "spanId": record.span_id.hex(),
                    "timeUnixNano": record.time_unix_nano,
                    "observedTimeUnixNano": record.observed_time_unix_nano,
                    "eventName": record.event_name,
                }
                yield event_of(fields, shared | _pairs(record.attributes), _value(record.body))


def write_answer(rejected: int, message: str) -> bytes:
    """Write the answer to an export, empty when there is nothing to say. Spans' and logs' have the same bytes."""
    partial = service.ExportTracePartialSuccess(rejected_spans=rejected, error_message=message) if message else None
    return service.ExportTraceServiceResponse(partial_success=partial).SerializeToString()


def write_status(message: str) -> bytes:
    """Write the google.rpc.Status of a refusal. Its message is field 2, as here, which saves a dependency."""
    return service.ExportTracePartialSuccess(error_message=message).SerializeToString()


def _pairs(pairs: Iterable[KeyValue]) -> Json:
    return {pair.key: _value(pair.value) for pair in pairs}


def _value(value: AnyValue) -> Any:
    kind = value.WhichOneof("value")
    if kind == "array_value":
        return [_value(item) for item in value.array_value.values]
    if kind == "kvlist_value":
        return _pairs(value.kvlist_value.values)
    return getattr(value, kind) if kind in _PLAIN else None
