"""An import. Files are read outside the lock, and their rows stored a step at a time."""

import tempfile
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass, field, replace
from itertools import islice
from pathlib import Path, PurePath
from typing import Any

import pyarrow as pa

from promptgauge.catalog.calibration import load_calibration
from promptgauge.core.display import plural
from promptgauge.core.errors import InputError
from promptgauge.importing import history
from promptgauge.importing.history import TableReading
from promptgauge.importing.identity import Naming, digest, table_digests
from promptgauge.importing.overlap import Overlap
from promptgauge.importing.rows import rows_of, with_database_rows
from promptgauge.logs.files import LogFile
from promptgauge.logs.reading import MAX_BAD_ROWS, BadRow, FileReport, Reading, batch_inputs
from promptgauge.logs.tables.reader import Table
from promptgauge.store.duckdb.matching import Arrival

ROWS_AT_ONCE = 122_880  # a whole row group of DuckDB's, which it then writes only once
_ROWS_AS_OBJECTS = ROWS_AT_ONCE // 6
_TABLES_APART = 20  # so many are stored one by one, to be compared with each other; more are pooled, for speed
_PROGRESS_STEP = 0.005
_READING_SHARE = 0.7  # of the time, where rows are checked before they are stored


@dataclass
class ImportReport:
    id: int | None = None  # None if it changed nothing
    added: int = 0
    updated: int = 0
    replaced: int = 0
    repeated: int = 0
    unpriced: int = 0
    overlap: str | None = None
    declined: bool = False  # the overlap was not accepted, so nothing was stored
    files: list[FileReport] = field(default_factory=list)

    @property
    def bad(self) -> int:
        return sum(file.bad for file in self.files)

    @property
    def bad_rows(self) -> list[BadRow]:
        return list(islice((row for file in self.files for row in file.bad_rows), MAX_BAD_ROWS))

    @property
    def summary(self) -> str:
        failed = sum(file.error is not None for file in self.files)
        facts = {
            f"{self.updated:,} completed from a fuller record": self.updated,
            f"{plural(self.replaced, 'earlier total')} replaced": self.replaced,
            f"{self.repeated:,} repeated or already in the log": self.repeated,
            f"{plural(self.bad, 'bad row')} left out": self.bad,
            f"{self.unpriced:,} with no known price": self.unpriced,
            f"{plural(failed, 'file')} could not be imported": failed,
            "the overlap was not accepted": self.declined,
            "no record is a request to a model": not (failed or self.bad or any(file.rows for file in self.files)),
        }
        return "; ".join([f"Added {plural(self.added, 'row')}", *(fact for fact, n in facts.items() if n)]) + "."

    def to_dict(self) -> dict[str, Any]:
        files = [
            {**vars(file), "bad_rows": [row._asdict() for row in file.bad_rows], "notes": file.notes}
            for file in self.files
        ]
        for file in files:
            del file["notices"]
        return {**vars(self), "bad": self.bad, "files": files}


def import_sources(
    home: Path,
    sources: Sequence[LogFile],
    progress: Callable[[float], None] = lambda share: None,
    accept: Callable[[Overlap], bool] = lambda overlap: True,
) -> ImportReport:
    """Import files as one import. A file that cannot be read gets an `error`, and the others go in.

    If the files overlap the log, `accept` is asked before anything is added.
    """
    return _Import(home, sources, progress).run(accept)


class _Import:
    def __init__(self, home: Path, sources: Sequence[LogFile], progress: Callable[[float], None]) -> None:
        self._home = home
        self._sources = sources
        self._progress = progress
        self._report = ImportReport(files=[FileReport(source.name) for source in sources])
        self._calibration = load_calibration(home)
        self._batch_inputs = batch_inputs(sources)
        self._tables: list[tuple[FileReport, TableReading]] = []
        self._tables_before = history.tables_read(home)

    def run(self, accept: Callable[[Overlap], bool]) -> ImportReport:
        report = self._report
        try:
            if history.is_empty(self._home):
                _alongside(self._arrivals(1), self._store)
            else:
                self._check_and_store(accept)
        except (InputError, OSError) as error:
            cause = _no_room(error) if isinstance(error, OSError) else str(error)
            kept = f" Import {report.id} is unfinished: import the files again to add the rest, or undo it."
            raise InputError(cause + (kept if report.id else " No row was added.")) from None
        if report.id:
            tables = [table for file, table in self._tables if file.rows]
            report.unpriced = history.finish(self._home, report.id, report.bad, report.bad_rows, tables)
        return report

    def _check_and_store(self, accept: Callable[[Overlap], bool]) -> None:
        """The rows wait on disk until all have been compared with the log."""
        report = self._report
        overlaps: list[Overlap] = []
        waiting: list[tuple[int, Arrival]] = []  # where in the spool each one's rows start
        with tempfile.TemporaryFile(dir=self._home) as spool:

            def check(arrival: Arrival) -> None:
                overlaps.append(history.overlap_with_log(self._home, arrival))
                waiting.append((spool.tell(), arrival._replace(rows=None)))
                options = pa.ipc.IpcWriteOptions(compression="lz4", use_threads=False)
                with pa.ipc.new_stream(spool, arrival.rows.schema, options=options) as stream:
                    stream.write_table(arrival.rows)

            _alongside(self._arrivals(_READING_SHARE), check)
            overlap = sum(overlaps, Overlap())
            report.overlap = overlap.notice
            if not overlap.changes:
                report.repeated = overlap.repeated
            elif report.overlap and not accept(overlap):
                report.declined = True
            else:
                for step, (start, arrival) in enumerate(waiting, 1):
                    spool.seek(start)
                    self._store(arrival._replace(rows=pa.ipc.open_stream(spool).read_all()))
                    self._progress(_READING_SHARE + (1 - _READING_SHARE) * step / len(waiting))

    def _store(self, arrival: Arrival) -> None:
        report, more = self._report, len(self._sources) - 1
        name = PurePath(self._sources[0].name).name + (f" and {more:,} more" if more else "")
        report.id, merged = history.store_rows(self._home, arrival, report.id, name)
        report.added += merged.new
        report.updated += merged.updated
        report.replaced += merged.replaced
        report.repeated += len(arrival.rows) - merged.new - merged.updated

    def _arrivals(self, share_of_work: float) -> Iterator[Arrival]:
        """The files' chunks, joined into steps that are worth a transaction."""
        waiting: dict[str, list[Arrival]] = defaultdict(list)
        for chunk in self._all_chunks(share_of_work):
            is_apart = chunk.origin == "totals" or (chunk.origin == "table" and len(self._sources) <= _TABLES_APART)
            alike = waiting[chunk.origin]
            if alike and is_apart and not chunk.continues:
                yield _joined(alike)
            alike.append(chunk)
            if chunk.origin != "totals" and sum(len(one.rows) for one in alike) >= ROWS_AT_ONCE:
                yield _joined(alike)
        # Logs go first, so that a table's rows can be found among them.
        yield from (_joined(waiting[origin]) for origin in ("log", "table", "totals") if waiting[origin])

    def _all_chunks(self, share_of_work: float) -> Iterator[Arrival]:
        total, done, told = sum(source.size for source in self._sources) or 1, 0, -1.0
        for source, report in zip(self._sources, self._report.files, strict=True):

            def advance(share: float, start: int = done, size: int = source.size) -> None:
                nonlocal told
                overall = share_of_work * (start + share * size) / total
                if overall >= told + _PROGRESS_STEP:
                    self._progress(overall)
                    told = overall

            yield from self._chunks(source, report, advance)
            done += source.size

    def _chunks(self, source: LogFile, report: FileReport, progress: Callable[[float], None]) -> Iterator[Arrival]:
        passed_on = 0
        try:
            reading = self._reading(with_database_rows(source))
            vars(report).update(vars(reading.report))
            reading.report, table = report, reading.table
            if table:
                self._check_table(reading.file, table, report)
            elif report.format == "batch input" and len(self._sources) == 1:
                raise InputError("This is a batch's input, which has no usage. Import it together with its results.")
            rows = rows_of(reading, self._calibration, progress)
            with Naming() as naming:
                while chunk := list(islice(rows, _ROWS_AS_OBJECTS)):
                    named = naming.named(chunk)
                    if table is None or table.is_export:
                        yield Arrival(named, "log", passed_on > 0)
                    else:
                        yield Arrival(named, "totals" if table.holds_totals else "table", passed_on > 0)
                    passed_on += len(chunk)
            if report.bad and not report.rows:
                report.error = "None of its rows could be read."
        except (InputError, OSError) as error:
            report.error = _no_room(error) if isinstance(error, OSError) else str(error)
            report.rows = passed_on

    def _reading(self, source: LogFile) -> Reading:
        """Open a file. Whether a table holds totals is asked only once."""
        reading = Reading(replace(source), self._batch_inputs)  # a copy, so that its open workbook is let go
        if reading.table and "rows" in reading.table.questions():
            fingerprint = digest(repr(reading.table.sample)).hex()
            for _, earlier in self._tables_before:
                if earlier.fingerprint == fingerprint:
                    options = replace(source.options, rows="totals" if earlier.totals else "requests")
                    return self._reading(replace(source, options=options))
        return reading

    def _check_table(self, source: LogFile, table: Table, report: FileReport) -> None:
        table.check()
        if table.is_export:
            return
        # Derived ids follow the values as read, so the same table read another way would be counted twice.
        this = TableReading(*table_digests(table.sample, table.columns, source.options), table.holds_totals)
        for import_id, earlier in self._tables_before:
            is_other_kind = source.options.rows and earlier.totals not in (None, this.totals)
            if earlier.fingerprint == this.fingerprint and (earlier.reading != this.reading or is_other_kind):
                raise InputError(f"Import {import_id} read this table with other columns or options. Undo it first.")
        self._tables.append((report, this))


def _alongside(arrivals: Iterable[Arrival], work: Callable[[Arrival], None]) -> None:
    """DuckDB works on one step while Python reads the next."""
    with ThreadPoolExecutor(1) as worker:
        working: Future[None] | None = None
        for arrival in arrivals:
            if working:
                working.result()
            working = worker.submit(work, arrival)
            del arrival
        if working:
            working.result()


def _joined(chunks: list[Arrival]) -> Arrival:
    """Join the chunks, and empty their list."""
    joined = chunks[0]._replace(rows=pa.concat_tables([chunk.rows for chunk in chunks], promote_options="default"))
    chunks.clear()
    return joined


def _no_room(error: OSError) -> str:
    return f"A temporary file cannot be written: {error.strerror or error}. Check that the disk has room."
