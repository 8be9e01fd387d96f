"""The spans and log events in an export, with their attributes as plain values.

An export is OTLP's JSON, what Tempo or Jaeger gives for a trace, or a span as CloudWatch keeps it.
"""

from base64 import b64decode
from collections.abc import Iterator
from contextlib import suppress
from typing import Any, NamedTuple

from promptgauge.apis.requests.fields import dicts_in
from promptgauge.core.identity import digest
from promptgauge.core.request import Json
from promptgauge.logs.base import first, known, object_in

EVENT_NAME = "event.name"
SCOPE = "otel.scope.name"

_ID_DIGITS = {"traceId": 32, "spanId": 16, "parentSpanId": 16}


class OtelSpan(NamedTuple):
    """A span, or an event, whose parent is the span in which it happened."""

    id: str  # with its trace's, since a span's own is unique only there
    parent: str
    fields: Json  # as OTLP's JSON names a span's
    attributes: Json  # its resource's and its scope's name included
    events: tuple[Json, ...] = ()  # the attributes of each
    is_event: bool = False

    @property
    def trace(self) -> str:
        return self.id.rpartition("-")[0]


def is_export(record: Json) -> bool:
    """Say whether a record holds spans or log events."""
    record = _unwrapped(record)
    return (
        not record.keys().isdisjoint(("resourceSpans", "resourceLogs"))
        or any("resource" in batch for batch in dicts_in(record.get("batches")))
        or {"traceID", "spans"} <= record.keys()
        or {"traceId", "spanId", "attributes", "startTimeUnixNano"} <= record.keys()
    )


def spans_in(export: Json) -> Iterator[OtelSpan]:
    """Yield every span and log event of an export."""
    export = _unwrapped(export)
    for span, shared in _items(first(export, "resourceSpans", "batches"), "Spans", "spans"):
        yield _span(span, shared)
    for record, shared in _items(export.get("resourceLogs"), "Logs", "logRecords"):
        fields = record | _hex_ids(record)
        yield event_of(fields, shared | _pairs(record.get("attributes")), _value(object_in(record.get("body"))))
    for span in dicts_in(export.get("spans")):
        yield _jaeger_span(span, object_in(object_in(export.get("processes")).get(str(span.get("processID")))))
    if "spanId" in export:
        yield _span(export, _shared(export, export))


def span_of(fields: Json, attributes: Json, events: tuple[Json, ...]) -> OtelSpan:
    """Make a span from its fields."""
    parent = _id(fields, "parentSpanId") if fields.get("parentSpanId") else ""
    return OtelSpan(_id(fields, "spanId"), parent, fields, attributes, events)


def event_of(record: Json, attributes: Json, body: Any) -> OtelSpan:
    """Make an event from a log record's fields. It has no id of its own, so it gets one from its content."""
    times = (str(record.get(key) or 0) for key in ("timeUnixNano", "observedTimeUnixNano"))
    time = next((time for time in times if time != "0"), None)
    named = known({EVENT_NAME: record.get("eventName") or (body if isinstance(body, str) else None)})
    attributes = named | (body if isinstance(body, dict) else {}) | attributes
    content = repr((time, record.get("spanId") or "", sorted(attributes.items())))
    fields = {
        "traceId": record.get("traceId") or "0" * _ID_DIGITS["traceId"],
        "spanId": digest(content).hex(),
        "parentSpanId": record.get("spanId"),
        "startTimeUnixNano": time,
    }
    return span_of(fields, attributes, ())._replace(is_event=True)


def _unwrapped(record: Json) -> Json:
    """Take an export out of a CloudWatch event, or out of an answer from Tempo's or Jaeger's API."""
    message = record.get("message") or record.get("@message")
    if isinstance(message, str) and '"spanId"' in message:
        return object_in(message)
    inner = record.get("trace") or record.get("result")
    return inner if isinstance(inner, dict) and "resourceSpans" in inner else record


def _items(resources: Any, signal: str, key: str) -> Iterator[tuple[Json, Json]]:
    for resource in dicts_in(resources):
        for scope in dicts_in(first(resource, f"scope{signal}", f"instrumentationLibrary{signal}")):
            shared = _shared(resource, scope)
            yield from ((item, shared) for item in dicts_in(scope.get(key)))


def _shared(resource: Json, scope: Json) -> Json:
    name = object_in(first(scope, "scope", "instrumentationLibrary")).get("name")
    return _pairs(object_in(resource.get("resource")).get("attributes")) | known({SCOPE: name})


def _span(span: Json, shared: Json) -> OtelSpan:
    events = ({EVENT_NAME: it.get("name")} | _pairs(it.get("attributes")) for it in dicts_in(span.get("events")))
    return span_of(span | _hex_ids(span), shared | _pairs(span.get("attributes")), tuple(events))


def _jaeger_span(span: Json, process: Json) -> OtelSpan:
    tags, start, length = _pairs(span.get("tags")), span.get("startTime"), span.get("duration")
    parent = next(iter(dicts_in(span.get("references"))), {})
    has_failed = tags.get("error") is True or tags.get("otel.status_code") == "ERROR"
    fields = {
        "traceId": str(span.get("traceID")).zfill(_ID_DIGITS["traceId"]),
        "spanId": span.get("spanID"),
        "parentSpanId": parent.get("spanID") if parent.get("refType") == "CHILD_OF" else None,
        "startTimeUnixNano": start * 1000 if isinstance(start, int) else start,
        "endTimeUnixNano": (start + length) * 1000 if isinstance(start, int) and isinstance(length, int) else None,
        "status": {"code": 2 if has_failed else 0, "message": tags.get("otel.status_description")},
    }
    shared = _pairs(process.get("tags")) | {"service.name": process.get("serviceName")}
    events = (_pairs(log.get("fields")) for log in dicts_in(span.get("logs")))
    attributes = shared | known({SCOPE: tags.get("otel.library.name")}) | tags
    return span_of(fields, attributes, tuple({EVENT_NAME: event.get("event")} | event for event in events))


def _hex_ids(fields: Json) -> Json:
    """Convert the ids that are in base64, as Tempo and protobuf's own JSON write them."""
    ids = {}
    for key, digits in _ID_DIGITS.items():
        if isinstance(text := fields.get(key), str) and text.endswith("=") and len(text) < digits:
            with suppress(ValueError):
                ids[key] = b64decode(text).hex()
    return ids


def _id(span: Json, key: str) -> str:
    return ascii(f"{span.get('traceId')}-{span.get(key)}")[1:-1]


def _pairs(pairs: Any) -> Json:
    if isinstance(pairs, dict):
        return pairs
    return {str(pair.get("key")): _value(pair.get("value")) for pair in dicts_in(pairs)}


def _value(value: Any) -> Any:
    if not isinstance(value, dict):
        return value
    if "arrayValue" in value:
        return [_value(item) for item in dicts_in(object_in(value["arrayValue"]).get("values"))]
    if "kvlistValue" in value:
        return _pairs(object_in(value["kvlistValue"]).get("values"))
    if isinstance(digits := value.get("intValue"), str) and digits.isdecimal() and len(digits) < 20:
        return int(digits)
    return first(value, "stringValue", "intValue", "doubleValue", "boolValue")
