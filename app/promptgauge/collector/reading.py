"""One request's spans or records as rows. A bad one is set aside with its reason, and costs the others nothing."""

from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, NamedTuple

from promptgauge.catalog import user_models
from promptgauge.catalog.calibration import Calibration
from promptgauge.core.errors import InputError
from promptgauge.core.identity import is_placeholder
from promptgauge.core.request import Json
from promptgauge.core.schema import Row
from promptgauge.core.text import well_formed
from promptgauge.importing.identity import digest
from promptgauge.importing.log_rows import LogRows
from promptgauge.logs.otel import OtelSpans
from promptgauge.logs.otel.calls import CallSpan
from promptgauge.logs.otel.otlp import OtelSpan

_ID_CHARACTERS = 200
_REASON_CHARACTERS = 300


class SetAside(NamedTuple):
    number: int  # of the line or span in its request, from 1
    reason: str


class BatchReading:
    """Reads one request. Prompts are counted here, and go no further."""

    def __init__(self, calibration: Calibration | None) -> None:
        self.set_aside: list[SetAside] = []
        self._records: list[Json] = []
        self._log = LogRows(lambda: iter(self._records), calibration)
        self._unnamed: Counter[bytes] = Counter()

    def notes(self) -> list[str]:
        """Say why some prompts were not counted."""
        return [well_formed(f"{n} kept with usage but no components: {why}") for why, n in self._log.uncounted.items()]

    @user_models.read_once()
    def spans(self, spans: list[OtelSpan]) -> list[tuple[CallSpan, Row | None]]:
        """Give each sound span, with its row if it is a call."""
        calls = [CallSpan(span) for span in spans]
        messages = {call.span.id: call.message for call in calls if call.message}
        read = []
        for number, call in enumerate(calls, 1):
            with self._setting_aside(number):
                _check_ids(call.span)
                read.append((call, self._span_row(call, messages.get(call.span.parent, ""))))
        return read

    @user_models.read_once()
    def records(self, records: list[tuple[int, Any]]) -> list[Row]:
        """Give the rows of inbox lines, exchange-log lines and any other log's records."""
        self._records = [record for _, record in records if isinstance(record, dict)]
        rows: list[Row] = []
        for number, record in records:
            with self._setting_aside(number):
                rows += self._record_rows(record)
        return rows

    def _span_row(self, call: CallSpan, message_around: str) -> Row | None:
        if not call.is_call:
            return None
        row = self._log.row(call.exchange(message_around))
        return row | {"id": call.span.id} if is_placeholder(row["id"]) else row

    def _record_rows(self, record: Any) -> list[Row]:
        if not isinstance(record, dict):
            raise InputError("This is not a JSON object.")
        if OtelSpans.recognises(record):
            raise InputError("Send spans to /v1/traces.")
        rows = []
        for found in self._log.of(record):
            if isinstance(found, InputError):
                raise found
            if isinstance(found, dict):
                rows.append(self._named(found, record))
        return rows

    def _named(self, row: Row, record: Json) -> Row:
        """Give a row that has no id the one that importing its record would, which a retry repeats."""
        if "id" in row and not is_placeholder(row["id"]):
            return row
        if "time" not in row:
            raise InputError("Give the record an id or a time. With neither, a second call would pass for a retry.")
        key = digest(repr(record))
        self._unnamed[key] += 1
        return row | {"id": f"{key.hex()}-{self._unnamed[key]}"}

    @contextmanager
    def _setting_aside(self, number: int) -> Iterator[None]:
        try:
            yield
        except Exception as error:  # even a fault of ours, or one odd span would sink its batch at every retry
            reason = str(error) if isinstance(error, InputError) else f"It cannot be read ({type(error).__name__})."
            self.set_aside.append(SetAside(number, well_formed(reason[:_REASON_CHARACTERS])))


def _check_ids(span: OtelSpan) -> None:
    if not (span.fields.get("traceId") and span.fields.get("spanId")):
        raise InputError("It needs a traceId and a spanId, by which a retry is known.")
    if max(len(span.id), len(span.parent)) > _ID_CHARACTERS:
        raise InputError("Its ids are too long: OTLP's have 32 and 16 hex digits.")
