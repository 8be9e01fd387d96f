"""A log's records as rows, with components wherever the prompt is there. No text is kept."""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from typing import Any

from promptgauge.apis.responses.reading import read_response
from promptgauge.catalog.calibration import Calibration
from promptgauge.core.errors import InputError
from promptgauge.core.exchange import Exchange
from promptgauge.core.request import Json
from promptgauge.logs import format_of
from promptgauge.logs.base import NAMED_LABELS, LeftOut, LogFormat, known, object_in
from promptgauge.logs.exchanges import Exchanges
from promptgauge.recording import inbox, rows
from promptgauge.recording.schema import Row
from promptgauge.recording.values import checked

_UNKNOWN_MODEL = "the model is unknown. Add it to models.toml and import again to count them."
_TRANSCRIPT = "a transcript leaves out the tools and other parts of the prompt. `promptgauge run` shows what it has."


def title_of(record: Json) -> str | None:
    """Name the kind of log that a record is from. None if it is from none."""
    if inbox.MARK in record:
        return "promptgauge inbox file"
    log_format = format_of(record)
    return log_format.TITLE if log_format else None


def exchange_columns(exchange: Exchange) -> Row:
    """Give the columns that need no counting. What the log says of a call goes before what its response says."""
    if exchange.response is None:
        raise InputError("This record has no response, usage or error.")
    said = {
        "id": exchange.id,
        "time": exchange.time,
        "provider": exchange.provider,
        "run": exchange.run,
        **{name: exchange.labels.get(name) for name in NAMED_LABELS},
        "labels": {name: label for name, label in exchange.labels.items() if name not in NAMED_LABELS} or None,
    }
    return checked({**rows.response_columns(exchange.response, exchange.model), **known(said), **exchange.stated})


class LogRows:
    """Reads the records of one file. `default_model` counts the requests that name none."""

    def __init__(
        self,
        all_records: Callable[[], Iterator[Json]],
        calibration: Calibration | None,
        default_model: str | None = None,
    ) -> None:
        self.uncounted: Counter[str] = Counter()  # requests kept without components, by why
        self._batch_requests: dict[str, Row] = {}  # the counts of a batch's input file, by key
        self._all_records = all_records
        self._calibration = calibration
        self._default_model = default_model
        self._readers: dict[type[LogFormat], LogFormat] = {}
        self._transcribed: dict[str, int] = {}  # each call's output, as a transcript repeats a call on several lines

    def join(self, batch_input: Iterable[tuple[str, Json]]) -> None:
        """Count the requests of the batch whose results this file is. Providers cap a batch, which bounds this."""
        answered = self._first_model()  # Gemini's input files name none
        self._batch_requests = {
            key: self._count(request, None if request.get("model") else answered) for key, request in batch_input
        }

    def of(self, record: Json) -> Iterator[Row | LeftOut | InputError]:
        """Yield a record's rows. Raises InputError for a bad record, or yields it where the record holds others."""
        if inbox.MARK in record:  # counted where it was recorded
            yield inbox.read_line(record)
            return
        log_format = format_of(record) or Exchanges  # which takes a line of usage alone, too
        if log_format is Exchanges and any(reader.IS_TRANSCRIPT for reader in self._readers):
            yield LeftOut("of the conversation that are not calls")
            return
        if log_format not in self._readers:
            self._readers[log_format] = log_format(self._all_records)
        for found in self._readers[log_format].read(record):
            if not isinstance(found, Exchange):
                yield found
            elif log_format.IS_TRANSCRIPT:
                yield self._transcript_row(found)
            else:
                try:
                    yield self.row(found)
                except InputError as error:
                    yield error

    def row(self, exchange: Exchange) -> Row:
        """Give a call's row, with its request counted."""
        row = exchange_columns(exchange)
        if exchange.body is not None:
            counted = self._count(exchange.body, row.get("model", self._default_model))
            if exchange.is_partial and "method" in counted:
                counted["open_range"] = True
            return counted | row | known({"model": counted.get("model")})
        if exchange.batch_key in self._batch_requests:
            counted = self._batch_requests[exchange.batch_key]
            return row | counted | checked(rows.name_columns(counted.get("model"), row.get("model")))
        return row

    def _count(self, request: Any, model: str | None = None) -> Row:
        """Give the columns of our count, or else only the model, noting why."""
        try:
            counted = checked(rows.request_columns(request, model, calibration=self._calibration))
        except InputError as error:
            first_reason = next((why for why in self.uncounted if why.startswith("they")), None)
            self.uncounted[first_reason or f"they cannot be read. {error}"] += 1
            return checked(rows.name_columns(request.get("model") if isinstance(request, dict) else None, model))
        if "method" not in counted:
            self.uncounted[_UNKNOWN_MODEL] += 1
        return counted

    def _first_model(self) -> str | None:
        for record in self._all_records():
            with suppress(InputError):
                model = read_response(object_in(record.get("response"))).model
                if model:
                    return model
        return self._default_model

    def _transcript_row(self, exchange: Exchange) -> Row | LeftOut:
        row = exchange_columns(exchange)
        call, output = row.get("id"), row.get("output_tokens", 0)
        if call not in self._transcribed:
            self.uncounted[_TRANSCRIPT] += 1
        elif output <= self._transcribed[call]:
            return LeftOut("repeating a call's usage")
        if call:
            self._transcribed[call] = output
        return row
