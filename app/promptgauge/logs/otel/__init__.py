"""OpenTelemetry's spans and log events.

otlp, protobuf → calls (usage, prompts) → context adds what a call lacks → tree leaves out the repeats
"""

import sqlite3
import weakref
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import cached_property
from pathlib import Path

from promptgauge.core.display import plural
from promptgauge.core.errors import InputError
from promptgauge.core.exchange import Exchange
from promptgauge.core.notices import Notice
from promptgauge.core.request import Json
from promptgauge.logs.base import LeftOut, LogFormat
from promptgauge.logs.otel.calls import CallSpan, call_spans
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


class SpanIndex:
    """All the spans and events of some files, in a temporary database, since a parent may come anywhere in them."""

    def __init__(self, all_records: Callable[[], Iterator[Json]]) -> None:
        self._all_records = all_records

    @cached_property
    def contents(self) -> tuple[SpanTree, SpanContext]:
        """Read the files a first time."""
        database = sqlite3.connect("", check_same_thread=False)  # a database with no name is a temporary one
        weakref.finalize(self, database.close)
        tree, context = SpanTree(database), SpanContext(database)
        for record in self._all_records():
            with suppress(RecursionError):  # which is reported when the record's turn comes
                for call in call_spans(spans_in(record) if is_export(record) else ()):
                    tree.add(call)
                    context.add(call)
        return tree, context


class OtelSpans(LogFormat):
    TITLE = "OpenTelemetry spans"
    NOT_USAGE = ("attributes", "resource")  # which are gone through span by span

    def __init__(
        self, all_records: Callable[[], Iterator[Json]], path: Path | None = None, index: SpanIndex | None = None
    ) -> None:
        super().__init__(all_records, path)
        self._index, self._notes = index or SpanIndex(all_records), SpanNotes()

    @staticmethod
    def recognises(record: Json) -> bool:
        return is_export(record)

    def read(self, record: Json) -> Iterator[Exchange | LeftOut | InputError]:
        tree, context = self._index.contents
        for call in call_spans(spans_in(record)):
            if call.is_call and tree.is_repeat(call.span.id, call.response_key):
                is_sum = tree.has_calls_below(call.span.id)
                yield LeftOut(f"repeating the usage of {'the spans inside' if is_sum else 'another span or event'}")
                continue
            self._notes.add(call, tree)
            try:
                yield context.completed(call).exchange() if call.is_call else LeftOut("with no usage")
            except InputError as error:  # a line holds hundreds of spans
                yield InputError(f"Span {call.span.id.rpartition('-')[2][:32]}: {error}")

    def finish(self) -> list[Notice]:
        return self._notes.notices()
