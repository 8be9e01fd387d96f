"""One request's spans or records as rows. A bad one is rejected with its reason, and costs the others nothing."""

from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from typing import Any, NamedTuple

from promptgauge.catalog import user_models
from promptgauge.catalog.calibration import Calibration
from promptgauge.core.errors import InputError
from promptgauge.core.exchange import Exchange
from promptgauge.core.identity import derived_id, is_placeholder
from promptgauge.core.notices import Notice
from promptgauge.core.schema import Row
from promptgauge.core.text import well_formed
from promptgauge.importing.rows import RECORD, RowMaker
from promptgauge.logs.base import Found
from promptgauge.logs.checks import CostCheck
from promptgauge.logs.formats import RecordReader
from promptgauge.logs.otel import OtelSpans, SpanNotes
from promptgauge.logs.otel.calls import CallSpan
from promptgauge.logs.otel.otlp import OtelSpan
from promptgauge.logs.otel.tree import SpanTree
from promptgauge.recording import inbox

_ID_CHARACTERS = 200
_REASON_CHARACTERS = 300


class RejectedRecord(NamedTuple):
    number: int  # of the line or span in its request, from 1
    reason: str


class BatchReader:
    """Reads one request. Prompts are counted here, and go no further."""

    def __init__(self, calibration: Calibration | None) -> None:
        self.rejected: list[RejectedRecord] = []
        self._maker = RowMaker(calibration)
        self._costs = CostCheck()
        self._notices: list[Notice] = []
        self._exchanges: dict[CallSpan, Exchange] = {}
        self._unnamed: Counter[bytes] = Counter()

    def notes(self) -> list[str]:
        """Say what may make a cost wrong, and why some prompts were not counted."""
        notices = [*self._notices, *self._costs.notices(), *self._maker.notices()]
        return [well_formed(str(notice)) for notice in notices]

    def check(self, calls: Iterable[CallSpan], tree: SpanTree) -> None:
        """Make the notes on a request's spans, now that `tree` knows which are repeats."""
        notes = SpanNotes()
        for call in calls:
            if not (call.is_call and tree.is_repeat(call.span.id, call.response_key)):
                notes.add(call, tree)
                if call.is_call:
                    self._costs.add(self._exchanges[call])
        self._notices = notes.notices()

    @user_models.read_once()
    def spans(self, calls: list[CallSpan]) -> list[tuple[CallSpan, Row | None]]:
        """Give each sound span or event, with its row if it is a call."""
        read = []
        for number, call in enumerate(calls, 1):
            with self._rejecting_on_error(number):
                _check_ids(call.span)
                read.append((call, self._span_row(call)))
        return read

    @user_models.read_once()
    def records(self, records: list[tuple[int, Any]]) -> list[Row]:
        """Give the rows of inbox lines, exchange-log lines and any other log's records."""
        reader = RecordReader(lambda: (record for _, record in records if isinstance(record, dict)))
        rows: list[Row] = []
        number = 0
        for number, record in records:
            with self._rejecting_on_error(number):
                if not isinstance(record, dict):
                    raise InputError("This is not a JSON object.")
                if OtelSpans.recognises(record):
                    raise InputError("Send spans to /v1/traces, and log events to /v1/logs.")
                rows += self._rows(reader.read(record))
        with self._rejecting_on_error(number):
            rows += self._rows(reader.finish())
        return rows

    def _span_row(self, call: CallSpan) -> Row | None:
        if not call.is_call:
            return None
        exchange = self._exchanges[call] = call.exchange()
        row = self._maker.row(exchange)
        return row | {"id": call.span.id} if is_placeholder(row["id"]) else row

    def _rows(self, all_found: Iterator[Found]) -> list[Row]:
        rows = []
        for found in all_found:
            if isinstance(found, InputError):
                raise found
            if isinstance(found, Notice):
                self._notices.append(found)
            elif isinstance(found, Exchange):
                rows.append(self._named(self._maker.row(found)))
                if inbox.MARK not in found.stated:  # else it was read where it was recorded
                    self._costs.add(found)
        return rows

    def _named(self, row: Row) -> Row:
        """Give a row that has no id the one that importing its record would, which a retry repeats."""
        if RECORD not in row:
            return row
        if "time" not in row:
            raise InputError("Give the record an id or a time. With neither, a second call would pass for a retry.")
        key = row.pop(RECORD)
        self._unnamed[key] += 1
        return row | {"id": derived_id(key, self._unnamed[key])}

    @contextmanager
    def _rejecting_on_error(self, number: int) -> Iterator[None]:
        try:
            yield
        except Exception as error:  # even a fault of ours, or one odd span would sink its batch at every retry
            reason = str(error) if isinstance(error, InputError) else f"It cannot be read ({type(error).__name__})."
            self.rejected.append(RejectedRecord(number, well_formed(reason[:_REASON_CHARACTERS])))


def _check_ids(span: OtelSpan) -> None:
    if not (span.fields.get("traceId") and span.fields.get("spanId")):
        raise InputError("It needs a traceId and a spanId, by which a retry is known.")
    if max(len(span.id), len(span.parent)) > _ID_CHARACTERS:
        raise InputError("Its ids are too long: OTLP's have 32 and 16 hex digits.")
