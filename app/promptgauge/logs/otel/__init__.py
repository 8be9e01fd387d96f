"""OpenTelemetry spans as OTLP JSON, in the GenAI, OpenLLMetry, OpenInference and AI SDK conventions."""

from collections.abc import Iterator
from functools import cached_property

from promptgauge.core.errors import InputError
from promptgauge.core.exchange import Exchange
from promptgauge.core.request import Json
from promptgauge.logs.base import LeftOut, LogFormat
from promptgauge.logs.otel.calls import CallSpan
from promptgauge.logs.otel.otlp import spans_in
from promptgauge.logs.otel.tree import FileSpanTree


class OtelSpans(LogFormat):
    TITLE = "OpenTelemetry spans"

    @staticmethod
    def recognises(record: Json) -> bool:
        return "resourceSpans" in record

    def read(self, record: Json) -> Iterator[Exchange | LeftOut | InputError]:
        for span in map(CallSpan, spans_in(record)):
            if not span.is_call:
                yield LeftOut("with no usage")
            elif self._tree.repeats_calls_inside(span.span.id, span.response_key):
                yield LeftOut("repeating the usage of the spans inside")
            else:
                try:
                    # Anthropic's SDK leaves an error's message to the span around its own.
                    yield span.exchange(self._tree.message_around(span) if span.has_failed else "")
                except InputError as error:  # a line holds hundreds of spans
                    yield InputError(f"Span {span.span.id.rpartition('-')[2][:32]}: {error}")

    @cached_property
    def _tree(self) -> FileSpanTree:
        """A parent may come anywhere in the file."""
        return FileSpanTree(CallSpan(span) for record in self.all_records() for span in spans_in(record))
