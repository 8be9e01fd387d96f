"""The spans in an OTLP export, with their attributes as plain values."""

from collections.abc import Iterator
from typing import Any, NamedTuple

from promptgauge.apis.requests.fields import dicts_in
from promptgauge.core.request import Json
from promptgauge.logs.base import first, object_in


class OtelSpan(NamedTuple):
    id: str  # with its trace's, since a span's own is unique only there
    parent: str
    fields: Json
    attributes: Json  # its resource's included


def spans_in(export: Json) -> Iterator[OtelSpan]:
    """Yield every span of an export request."""
    for resource in dicts_in(export.get("resourceSpans")):
        shared = _pairs(object_in(resource.get("resource")).get("attributes"))
        for scope in dicts_in(resource.get("scopeSpans")):
            for span in dicts_in(scope.get("spans")):
                yield span_of(span, shared | _pairs(span.get("attributes")))


def span_of(fields: Json, attributes: Json) -> OtelSpan:
    """Make a span from its fields, as OTLP's JSON names them."""
    parent = _id(fields, "parentSpanId") if fields.get("parentSpanId") else ""
    return OtelSpan(_id(fields, "spanId"), parent, fields, attributes)


def _id(span: Json, key: str) -> str:
    return ascii(f"{span.get('traceId')}-{span.get(key)}")[1:-1]


def _pairs(pairs: Any) -> Json:
    return {str(pair.get("key")): _value(object_in(pair.get("value"))) for pair in dicts_in(pairs)}


def _value(value: Json) -> Any:
    if "arrayValue" in value:
        return [_value(item) for item in dicts_in(object_in(value["arrayValue"]).get("values"))]
    if "kvlistValue" in value:
        return _pairs(object_in(value["kvlistValue"]).get("values"))
    return first(value, "stringValue", "intValue", "doubleValue", "boolValue")
