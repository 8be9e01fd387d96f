"""OpenTelemetry GenAI spans, as OTLP JSON.

Their messages are not counted: a span may leave out the tools or the system prompt without saying so.
"""

import ast
import sqlite3
import weakref
from collections.abc import Iterator
from contextlib import suppress
from functools import cached_property
from typing import Any, NamedTuple

from promptgauge.errors import InputError
from promptgauge.formats.fields import dicts_in
from promptgauge.request import Json
from promptgauge.text import well_formed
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
    "streamed": ("gen_ai.request.stream", "gen_ai.is_streaming", "llm.is_streaming"),
    "service_tier": ("openai.response.service_tier", "gen_ai.openai.response.service_tier"),
    "feature": ("feature", "app.feature", "service.name"),
    "customer": ("customer", "app.customer", "enduser.id", "user.id", "gen_ai.user", "llm.user"),
    "document": ("document", "app.document"),
}
_LITERAL_CHARACTERS = 10_000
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
    def has_failed(self) -> bool:
        is_error = object_in(self.fields.get("status")).get("code") in (2, "STATUS_CODE_ERROR")
        return (is_error or "error.type" in self.attributes) and "gen_ai.request.model" in self.attributes

    @property
    def message(self) -> str:
        """The error's, where the span has it."""
        said = object_in(self.fields.get("status")).get("message") or self.attributes.get("error.message")
        return well_formed(str(said or ""))


class OtelSpans(Importer):
    TITLE = "OpenTelemetry spans"

    @staticmethod
    def recognises(record: Json) -> bool:
        return "resourceSpans" in record

    def entries(self, record: Json) -> Iterator[Entry | LeftOut | InputError]:
        for span in _spans(record):
            if not (span.has_usage or span.has_failed):
                if "gen_ai.request.model" in span.attributes:
                    yield LeftOut("with no usage")
            elif self._tree.execute("SELECT 1 FROM above WHERE id = ?", [span.id]).fetchone():
                yield LeftOut("repeating the usage of the spans inside")
            else:
                try:
                    yield Entry(_row(span) | self._outcome(span))
                except InputError as error:  # a line holds hundreds of spans
                    yield InputError(f"Span {str(span.fields.get('spanId'))[:32]}: {error}")

    def _outcome(self, span: _Span) -> Row:
        if not span.has_failed:
            return {"status": "ok", "unreported": False}
        # Anthropic's SDK leaves the message to the span around its own.
        [around] = self._tree.execute("SELECT max(message) FROM spans WHERE id = ?", [span.parent]).fetchone()
        return rows.error_columns(span.message or around)

    @cached_property
    def _tree(self) -> sqlite3.Connection:
        """A parent may come anywhere in the file. A database with no name is a temporary one, on disk."""
        tree = sqlite3.connect("", check_same_thread=False)
        weakref.finalize(self, tree.close)
        tree.execute("CREATE TABLE spans (id PRIMARY KEY, parent, response, is_call, message)")
        spans = (span for record in self.all_records() for span in _spans(record))
        tree.executemany("INSERT OR IGNORE INTO spans VALUES (?, ?, ?, ?, ?)", map(_node, spans))
        tree.executescript(_ABOVE_CALLS)
        return tree


def _node(span: _Span) -> tuple[str, str, str | None, bool, str]:
    response = span.attributes.get("gen_ai.response.id")
    return span.id, span.parent, ascii(response) if response else None, span.has_usage or span.has_failed, span.message


def _row(span: _Span) -> Row:
    attributes = span.attributes
    row = known({column: first(attributes, *names) for column, names in _ATTRIBUTES.items()})
    # LiteLLM writes its values as Python prints them, and has the cache only in its usage object.
    row |= {column: _literal(row[column]) for column in ("streamed", "stop_reason") if column in row}
    row = known(rows.usage_columns(_literal(attributes.get("metadata.usage_object")))) | row
    row = checked(
        {"id": span.id if span.fields.get("spanId") else None, "time": span.fields.get("startTimeUnixNano"), **row}
    )
    cached = row.get("cache_read_tokens", 0) + row.get("cache_write_tokens", 0)
    if cached > row.get("input_tokens", cached):  # this emitter leaves the cache out of the input
        row["input_tokens"] += cached
    if row.get("feature", "").startswith("unknown_service"):
        del row["feature"]
    row["model"] = rows.model_name(attributes.get("gen_ai.request.model"), attributes.get("gen_ai.response.model"))
    return row


def _literal(value: Any) -> Any:
    """The value that a text spells, or its first if that is a list."""
    if isinstance(value, str) and value.startswith(("{", "[", "True", "False")) and len(value) < _LITERAL_CHARACTERS:
        with suppress(ValueError, TypeError, SyntaxError, RecursionError, MemoryError):
            value = ast.literal_eval(value)
    return next(iter(value), None) if isinstance(value, list) else value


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
