"""One file's rows: its format is recognised, its requests are counted, and its bad rows are set aside."""

from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from itertools import islice
from typing import NamedTuple

from promptgauge.catalog.calibration import Calibration
from promptgauge.core.display import plural
from promptgauge.core.errors import InputError
from promptgauge.core.request import Json
from promptgauge.importing import batch_inputs
from promptgauge.importing.identity import RECORD, digest
from promptgauge.importing.log_rows import LogRows, title_of
from promptgauge.importing.records import read_records
from promptgauge.importing.sources import ImportFile
from promptgauge.logs.base import LeftOut
from promptgauge.logs.batches import batch_request, result_key
from promptgauge.logs.tables import reader
from promptgauge.logs.tables.cells import CURES, Ambiguous
from promptgauge.recording.ids import is_placeholder
from promptgauge.recording.schema import Row
from promptgauge.recording.values import checked

MAX_BAD_ROWS = 1000  # are kept with their reasons; all are counted
_SAMPLE_CHARACTERS = 4_000_000


class BadRow(NamedTuple):
    file: str
    line: int
    reason: str


@dataclass
class FileReport:
    name: str
    format: str = ""
    rows: int = 0
    bad: int = 0
    left_out: int = 0  # sound records that are no requests
    bad_rows: list[BadRow] = field(default_factory=list)
    columns: dict[str, str] = field(default_factory=dict)  # of a table: field → heading
    notes: list[str] = field(default_factory=list)
    error: str | None = None  # why the file, or the rest of it, was not imported


class FileLayout(NamedTuple):
    format: str
    table: reader.Table | None = None
    custom_ids: frozenset[str] = frozenset()  # of the first records, in a batch's files


def layout_of(source: ImportFile) -> FileLayout:
    """What kind of file this is, from its first records. Raises InputError if it has none."""
    sample: list[Json] = []
    fault, size = "The file has a header and no rows.", 0
    for line, record in islice(read_records(source), reader.SAMPLE_RECORDS):
        if isinstance(record, str):
            fault = fault if size else f"Line {line}: {record}"
        else:
            sample.append(record)
        if (size := size + len(repr(record))) > _SAMPLE_CHARACTERS and sample:
            break
    if not sample:
        raise InputError(fault)
    titles = Counter(filter(None, map(title_of, sample)))
    if titles.total() * 10 >= len(sample) and not _is_table_with_a_stray(sample, source):
        custom_ids = frozenset(filter(None, map(result_key, sample)))
        return FileLayout(" and ".join(title for title, _ in titles.most_common()), None, custom_ids)
    if any(map(batch_request, sample)):
        return FileLayout(batch_inputs.TITLE)
    return FileLayout(reader.TITLE, reader.Table(sample, source.options, lambda: _sound_records(source)))


def _is_table_with_a_stray(sample: list[Json], source: ImportFile) -> bool:
    """One error among a few rows of a table does not make it a log."""
    others = [record for record in sample if not title_of(record)]
    is_lone = len(others) == len(sample) - 1 > 1
    return is_lone and reader.Table(others, source.options, lambda: iter(others)).has_usage


class Reading:
    def __init__(self, source: ImportFile, report: FileReport, calibration: Calibration | None) -> None:
        self._source = source
        self._report = report
        self._log = LogRows(lambda: _sound_records(source), calibration, source.options.fill.get("model"))
        self._left_out: Counter[str] = Counter()

    def join(self, batch_input: ImportFile) -> None:
        self._log.join(batch_inputs.requests_in(batch_input))

    def rows(self, table: reader.Table | None, progress: Callable[[float], None]) -> Iterator[Row]:
        defaults = checked({"requests": 1, **self._source.options.fill})
        for line, record in read_records(self._source, progress):
            try:
                if isinstance(record, str):
                    raise InputError(record)
                for row in [table.row(record)] if table else self._log_rows(record):
                    if isinstance(row, dict):
                        self._report.rows += 1
                        yield defaults | row
                    elif isinstance(row, LeftOut):
                        self._left_out[row.why] += 1
                        self._report.left_out += 1
                    else:
                        self._set_aside(line, row)
            except Ambiguous as error:
                raise Ambiguous(f"Line {line}: {error}. Use {CURES[error.option]}.", error.option) from None
            except (InputError, RecursionError) as error:
                self._set_aside(line, error)
        if not (self._report.rows or self._report.bad or self._left_out or self._report.format == batch_inputs.TITLE):
            self._report.notes.append("None of its records has a model's usage or error.")
        self._report.notes += [f"Left out {plural(n, 'record')} {why}." for why, n in self._left_out.items()]
        self._report.notes += [
            f"{plural(n, 'request')} kept with usage but no components: {why}" for why, n in self._log.uncounted.items()
        ]

    def _set_aside(self, line: int, error: Exception) -> None:
        self._report.bad += 1
        if len(self._report.bad_rows) < MAX_BAD_ROWS:
            self._report.bad_rows.append(BadRow(self._source.name, line, str(error)))

    def _log_rows(self, record: Json) -> Iterator[Row | LeftOut | InputError]:
        if batch_request(record) and not title_of(record):
            return
        for row in self._log.of(record):
            if isinstance(row, dict) and ("id" not in row or is_placeholder(row["id"])):
                row.pop("id", None)
                row[RECORD] = digest(repr(record))
            yield row


def _sound_records(source: ImportFile) -> Iterator[Json]:
    return (record for _, record in read_records(source) if not isinstance(record, str))
