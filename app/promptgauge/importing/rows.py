"""Exchanges as rows, with components wherever the prompt is there. No text is kept."""

from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import replace
from functools import partial
from itertools import count
from pathlib import Path
from typing import Any

from promptgauge.catalog.calibration import Calibration
from promptgauge.core.display import plural
from promptgauge.core.errors import InputError
from promptgauge.core.exchange import Exchange
from promptgauge.core.notices import Notice
from promptgauge.core.schema import Row
from promptgauge.core.values import checked
from promptgauge.logs.base import NAMED_LABELS, Record, known
from promptgauge.logs.files import LogFile
from promptgauge.logs.reading import Reading
from promptgauge.logs.records import BATCH_ROWS, arrow_records
from promptgauge.recording import inbox, rows
from promptgauge.store.duckdb.database import readable_rows

RECORD = "record"  # a row's key for the digest of the log record that it came from

_UNKNOWN_MODEL = "the model is unknown. Add it to models.toml and import again to count them."
_TRANSCRIPT = "a transcript leaves out the tools and other parts of the prompt. `promptgauge run` shows what it has."


def rows_of(reading: Reading, calibration: Calibration | None, progress: Callable[[float], None]) -> Iterator[Row]:
    """Yield a file's checked rows, and fill in its report. Raises InputError for a table that needs the user's word."""
    fill = reading.file.options.fill
    defaults = checked({"requests": 1, **fill})
    if reading.table:
        yield from ({**defaults, **exchange.stated} for exchange in reading.exchanges(progress))
        return
    maker = RowMaker(calibration, fill.get("model"))
    for exchange in reading.exchanges(progress):
        try:
            yield defaults | maker.row(exchange)
        except InputError as error:
            reading.refuse(error)
    reading.report.notices += maker.notices()


class RowMaker:
    """Makes the rows of a log's calls. `default_model` counts the requests that name none."""

    def __init__(self, calibration: Calibration | None, default_model: str | None = None) -> None:
        self._calibration = calibration
        self._default_model = default_model
        self._uncounted: Counter[str] = Counter()  # requests kept without components, by why
        self._unreadable: str | None = None  # the first one's reason stands for all

    def notices(self) -> list[Notice]:
        """Say why some requests were not counted."""
        uncounted = self._uncounted.items()
        return [Notice(f"{plural(n, 'request')} kept with usage but no components: {why}") for why, n in uncounted]

    def row(self, exchange: Exchange) -> Row:
        """Give a call's row, with its request counted. One with no id has its record's digest under RECORD."""
        if inbox.MARK in exchange.stated:  # counted where it was recorded
            return inbox.read_line(exchange.stated)
        row = _columns(exchange)
        if exchange.digest:
            row.pop("id", None)
            row[RECORD] = exchange.digest
        if exchange.history:
            self._uncounted[_TRANSCRIPT] += 1
        elif exchange.body is not None:
            counted = self._count(exchange.body, row.get("model", self._default_model))
            if exchange.is_partial and "method" in counted:
                counted["open_range"] = True
            return counted | row | known({"model": counted.get("model")})
        return row

    def _count(self, request: Any, model: str | None) -> Row:
        """Give the columns of our count, or else only the model, noting why."""
        try:
            counted = checked(rows.request_columns(request, model, calibration=self._calibration))
        except InputError as error:
            self._unreadable = self._unreadable or f"they cannot be read. {error}"
            self._uncounted[self._unreadable] += 1
            return checked(rows.name_columns(request.get("model") if isinstance(request, dict) else None, model))
        if "method" not in counted:
            self._uncounted[_UNKNOWN_MODEL] += 1
        return counted


def _columns(exchange: Exchange) -> Row:
    """Give the columns that need no counting. What the log says of a call goes before what its response says."""
    if exchange.response is None:
        raise InputError("This record has no response, usage or error.")
    free = {name: label for name, label in exchange.labels.items() if name not in NAMED_LABELS}
    logged = {
        "id": exchange.id,
        "time": exchange.time,
        "provider": exchange.provider,
        "run": exchange.run,
        **{name: exchange.labels.get(name) for name in NAMED_LABELS},
        "labels": known({"project": exchange.project}) | free or None,
    }
    row = checked({**rows.response_columns(exchange.response, exchange.model), **known(logged), **exchange.stated})
    return row if exchange.requests == 1 else row | {"requests": exchange.requests}


def with_database_rows(file: LogFile) -> LogFile:
    """Give a copy of a usage database its rows as records, to save what is left of a damaged log."""
    if file.path is None or file.path.name == "usage.duckdb":
        return file
    with suppress(OSError), file.open_raw() as content:
        if content.read(12)[8:] == b"DUCK":
            return replace(file, records=partial(_database_records, file.path))
    return file


def _database_records(path: Path) -> Iterator[Record]:
    lines = count(1)
    for stretch in readable_rows(path):
        if isinstance(stretch, range):
            yield stretch.start + 1, f"Up to {len(stretch):,} rows from here on are damaged, and cannot be read."
            lines = count(stretch.stop + 1)
        else:
            yield from arrow_records(stretch.to_batches(BATCH_ROWS), lines)
