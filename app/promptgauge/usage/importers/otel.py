"""OpenTelemetry GenAI spans, as OTLP JSON.

Their messages are not counted: a span may leave out the tools or the system prompt without saying so.
"""

import sqlite3
import weakref
from collections.abc import Iterator
from functools import cached_property
from typing import Any, NamedTuple

from promptgauge.errors import InputError
from promptgauge.formats.fields import dicts_in
from promptgauge.request import Json
from promptgauge.usage import rows
from promptgauge.usage.importers.base import Entry, Importer, LeftOut, first, known, object_in
from promptgauge.usage.schema import Row
from promptgauge.usage.values import checked

# The conventions have changed, and instrumentations differ: each column's attributes, best first.
_USAGE = {
    "input_tokens": ("input_tokens", "prompt_tokens"),
    "output_tokens": ("output_tokens", "completion_tokens"),
    "cache_read_tokens": ("cache_read.input_tokens", "cache_read_input_tokens", "input_tokens.cached"),
    "cache_write_tokens": ("cache_write.input_tokens", "cache_creation.input_tokens", "cache_creation_input_tokens"),
    "reasoning_tokens": ("reasoning.output_tokens", "reasoning_tokens"),
}
_ATTRIBUTES = {
    **{column: tuple(f"gen_ai.usage.{name}" for name in names) for column, names in _USAGE.items()},
    "cache_write_1h_tokens": ("anthropic.usage.cache_creation.ephemeral_1h_input_tokens",),
    "id": ("gen_ai.response.id",),
    "provider": ("gen_ai.provider.name", "gen_ai.system"),
    "max_output": ("gen_ai.request.max_tokens",),
    "stop_reason": ("gen_ai.response.finish_reasons", "anthropic.message.stop_reason"),
    "streamed": ("gen_ai.request.stream", "gen_ai.is_streaming"),
    "service_tier": ("openai.response.service_tier", "gen_ai.openai.response.service_tier"),
    "feature": ("feature", "app.feature", "service.name"),
    "customer": ("customer", "app.customer", "enduser.id", "user.id", "gen_ai.user"),
    "document": ("document", "app.document"),
}
# Spans above a call. One with the call's own response id is kept, as the store makes one row of the two.
_ABOVE_CALLS = """
    CREATE TABLE above AS WITH RECURSIVE chain(id, response) AS (
        SELECT parent, response FROM spans WHERE is_call
        UNION SELECT spans.parent, chain.response FROM spans JOIN chain USING (id)
    ) SELECT DISTINCT id FROM chain JOIN spans USING (id) WHERE NOT coalesce(chain.response = spans.response, false);
    CREATE INDEX above_by_id ON above (id);
"""


class _Span(NamedTuple):
    id: str
    parent: str
    fields: Json
    attributes: Json

    @property
    def has_usage(self) -> bool:
        return first(self.attributes, *_ATTRIBUTES["input_tokens"], *_ATTRIBUTES["output_tokens"]) is not None

    @property
    def error(self) -> str | None:
        status = object_in(self.fields.get("status"))
        failed = status.get("code") in (2, "STATUS_CODE_ERROR") or "error.type" in self.attributes
        return str(status.get("message")) if failed and "gen_ai.request.model" in self.attributes else None


class OtelSpans(Importer):
    TITLE = "OpenTelemetry spans"

    @staticmethod
    def recognises(record: Json) -> bool:
        return "resourceSpans" in record

    def entries(self, record: Json) -> Iterator[Entry | LeftOut | InputError]:
        for span in _spans(record):
            if not (span.has_usage or span.error):
                if "gen_ai.request.model" in span.attributes:
                    yield LeftOut("with no usage")
            elif self._tree.execute("SELECT 1 FROM above WHERE id = ?", [span.id]).fetchone():
                yield LeftOut("repeating the usage of the spans inside")
            else:
                try:
                    yield Entry(_row(span))
                except InputError as error:  # a line holds hundreds of spans
                    yield InputError(f"Span {str(span.fields.get('spanId'))[:32]}: {error}")

    @cached_property
    def _tree(self) -> sqlite3.Connection:
        """A parent may come anywhere in the file. A database with no name is a temporary one, on disk."""
        tree = sqlite3.connect("", check_same_thread=False)
        weakref.finalize(self, tree.close)
        tree.execute("CREATE TABLE spans (id PRIMARY KEY, parent, response, is_call)")
        spans = (span for record in self.all_records() for span in _spans(record))
        tree.executemany("INSERT OR IGNORE INTO spans VALUES (?, ?, ?, ?)", map(_node, spans))
        tree.executescript(_ABOVE_CALLS)
        return tree


def _node(span: _Span) -> tuple[str, str, str | None, bool]:
    response = span.attributes.get("gen_ai.response.id")
    return span.id, span.parent, ascii(response) if response else None, bool(span.has_usage or span.error)


def _row(span: _Span) -> Row:
    attributes = span.attributes
    row = known({column: first(attributes, *names) for column, names in _ATTRIBUTES.items()})
    row = checked(
        {"id": span.id if span.fields.get("spanId") else None, "time": span.fields.get("startTimeUnixNano"), **row}
    )
    cached = row.get("cache_read_tokens", 0) + row.get("cache_write_tokens", 0)
    if cached > row.get("input_tokens", cached):  # this emitter leaves the cache out of the input
        row["input_tokens"] += cached
    if row.get("feature", "").startswith("unknown_service"):
        del row["feature"]
    row["model"] = rows.model_name(attributes.get("gen_ai.request.model"), attributes.get("gen_ai.response.model"))
    return row | (rows.error_columns(span.error) if span.error else {"status": "ok", "unreported": False})


def _spans(record: Json) -> Iterator[_Span]:
    for resource in dicts_in(record.get("resourceSpans")):
        shared = _attributes(object_in(resource.get("resource")))
        for scope in dicts_in(resource.get("scopeSpans")):
            for span in dicts_in(scope.get("spans")):
                own, parent = (
                    ascii(f"{span.get('traceId')}-{span.get(key)}")[1:-1] for key in ("spanId", "parentSpanId")
                )
                yield _Span(own, parent if span.get("parentSpanId") else "", span, shared | _attributes(span))


def _attributes(holder: Json) -> Json:
    return {str(pair.get("key")): _value(object_in(pair.get("value"))) for pair in dicts_in(holder.get("attributes"))}


def _value(value: Json) -> Any:
    """A plain value, or a list's first."""
    value = next(iter(dicts_in(object_in(value.get("arrayValue")).get("values"))), value)
    return first(value, "stringValue", "intValue", "doubleValue", "boolValue")
