"""OpenTelemetry's spans and log events.

otlp, protobuf → calls (usage, prompts) → context adds what a call lacks → tree leaves out the repeats
"""

import sqlite3
import weakref
from collections import Counter
from collections.abc import Iterator
from functools import cached_property

from promptgauge.core.display import plural
from promptgauge.core.errors import InputError
from promptgauge.core.exchange import Exchange
from promptgauge.core.notices import Notice
from promptgauge.core.request import Json
from promptgauge.logs.base import LeftOut, LogFormat
from promptgauge.logs.otel.calls import SPAN, CallSpan, call_spans
from promptgauge.logs.otel.context import SpanContext
from promptgauge.logs.otel.otlp import is_export, spans_in
from promptgauge.logs.otel.tree import SpanTree
from promptgauge.logs.otel.usage import omission_in, unread_in

_MAX_NAMED = 10


class SpanNotes:
    """Watches spans, and says what they hold that is not read, and what their emitters are known to leave out."""

    def __init__(self) -> None:
        self._unread: set[str] = set()
        self._omissions: Counter[str] = Counter()

    def add(self, call: CallSpan, tree: SpanTree) -> None:
        """Take in a span or an event that is no repeat."""
        attributes = call.span.attributes
        if call.is_call:
            if not call.has_failed and (omission := omission_in(attributes, call.figures)):
                self._omissions[omission] += 1
        elif (unread := unread_in(attributes)) and not tree.has_calls_below(call.span.id):
            self._unread.update(unread if len(self._unread) < _MAX_NAMED else ())

    def notices(self) -> list[Notice]:
        """Give the notes on the spans so far."""
        texts = [f"In {plural(calls, 'call')}: {omission}" for omission, calls in self._omissions.items()]
        if names := ", ".join(sorted(self._unread)[:_MAX_NAMED]):
            texts.append(f"Some spans or events are not read as calls, though they seem to hold usage: {names}.")
        return [Notice(text, "cost") for text in texts]


class OtelSpans(LogFormat):
    TITLE = "OpenTelemetry spans"
    NOT_USAGE = ("attributes", "resource")  # which are gone through span by span

    @staticmethod
    def recognises(record: Json) -> bool:
        return is_export(record)

    def read(self, record: Json) -> Iterator[Exchange | LeftOut | InputError]:
        tree, context = self._whole_file
        for call in call_spans(spans_in(record)):
            if call.is_call and tree.is_repeat(call.span.id, call.response_key):
                yield LeftOut(f"repeating the usage of {'the spans inside' if call.source == SPAN else 'a span'}")
                continue
            self._notes.add(call, tree)
            try:
                yield context.completed(call).exchange() if call.is_call else LeftOut("with no usage")
            except InputError as error:  # a line holds hundreds of spans
                yield InputError(f"Span {call.span.id.rpartition('-')[2][:32]}: {error}")

    def finish(self) -> list[Notice]:
        return self._notes.notices()

    @cached_property
    def _notes(self) -> SpanNotes:
        return SpanNotes()

    @cached_property
    def _whole_file(self) -> tuple[SpanTree, SpanContext]:
        """Read the file a first time, since a parent may come anywhere in it."""
        database = sqlite3.connect("", check_same_thread=False)  # a database with no name is a temporary one
        weakref.finalize(self, database.close)
        tree, context = SpanTree(database), SpanContext(database)
        for record in filter(is_export, self.all_records()):
            for call in call_spans(spans_in(record)):
                tree.add(call)
                context.add(call)
        return tree, context
