"""An import. Files are read outside the lock, and their rows compared and stored a step at a time."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass, field, replace
from itertools import chain, islice
from pathlib import Path, PurePath
from typing import Any

import pyarrow.compute as pc

from promptgauge.catalog.calibration import load_calibration
from promptgauge.core.display import plural
from promptgauge.core.errors import InputError
from promptgauge.core.identity import TOTAL, digest
from promptgauge.importing import history
from promptgauge.importing.history import TableReading
from promptgauge.importing.keys import keyed
from promptgauge.importing.overlap import Answers, Choice, Comparison, Origin, Overlap, Step
from promptgauge.importing.rows import rows_of, with_database_rows
from promptgauge.importing.sessions import check_sessions
from promptgauge.logs.files import LogFile
from promptgauge.logs.langsmith import LangSmith
from promptgauge.logs.reading import MAX_BAD_ROWS, BadRow, FileReport, Reading, related_files
from promptgauge.logs.records import read_records
from promptgauge.logs.tables.flattening import flattened
from promptgauge.logs.tables.reader import SAMPLE_RECORDS, Table
from promptgauge.store.clickhouse.address import StoreAddress
from promptgauge.store.clickhouse.store import connected
from promptgauge.store.opening import database_path, open_file, open_store
from promptgauge.store.protocol import Store
from promptgauge.store.tables import ROWS_AT_ONCE, joined

Progress = Callable[[float], None]

_TABLES_APART = 20  # so many are stored one by one, to be compared with each other; more are pooled, for speed
_COST_NOTES = 5
_WARNING_CHARACTERS = 600  # after so many, more files' warnings add nothing
_PROGRESS_STEP = 0.005
# These fields don't make it another reading, or no table that version 1 imported could be imported again.
_SINCE_VERSION_2 = (
    *("run", "labels", "speed", "tier", "region", "requested_model", "tool_result_", "cache_write_12h_"),
    *(f"{side}_{kind}_" for side in ("input", "cache", "output") for kind in ("audio", "image", "video")),
)


@dataclass
class ImportReport:
    id: int | None = None  # None if it brought no row
    added: int = 0
    updated: int = 0
    replaced: int = 0
    repeated: int = 0
    unpriced: int = 0
    cost_notes: list[str] = field(default_factory=list)  # from pricing its rows; those from reading are in `files`
    overlap: str | None = None  # how its rows may be usage that the log has already
    choices: Sequence[Choice] = ()  # if there are any, nothing was stored, and one of them settles the overlap
    files: list[FileReport] = field(default_factory=list)

    @property
    def has_changes(self) -> bool:
        return bool(self.added or self.updated or self.replaced)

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
        return {**vars(self), "declined": bool(self.choices), "bad": self.bad, "files": files}


def import_sources(
    home: Path, sources: Sequence[LogFile], progress: Progress = lambda share: None, answers: Answers | None = None
) -> ImportReport:
    """Import files as one import. A file that cannot be read gets an `error`, and the others go in.

    If an overlap with the log needs an answer that was not given, nothing is added, and the report has the `choices`.
    """
    answers, more = answers or Answers(), len(sources) - 1
    files = _Files(home, sources, answers, progress)
    report = ImportReport(files=files.reports)
    name = PurePath(sources[0].name).name + (f" and {more:,} more" if more else "") if sources else ""

    has_untraced_log = False  # whose calls the spans or events that follow may repeat

    def store_step(step: Step) -> None:
        nonlocal has_untraced_log
        has_untraced_log |= step.origin == "log" and not step.are_traced
        among_own = bool(more) and (step.origin == "table" or (step.are_traced and has_untraced_log))
        with open_store(home) as store:
            _store(store, step, answers, report, name, among_own=among_own)

    try:
        _alongside(files.steps(), store_step)
    except Overlap as overlap:
        if report.id:
            history.undo(home, report.id)
        return ImportReport(overlap=str(overlap), choices=overlap.choices, files=files.reports)
    except InputError as error:
        kept = f" Import {report.id} is unfinished: import the files again to add the rest, or undo it."
        raise InputError(f"{error}{kept if report.id else ' No row was added.'}") from None
    if report.id:
        with open_store(home) as store:
            history.finish(store, report.id, report.bad, report.bad_rows, files.tables)
            unpriced = "cost_usd IS NULL AND coalesce(input_tokens, output_tokens) IS NOT NULL"
            report.unpriced = store.query(
                f"SELECT count(*) AS n FROM usage WHERE import_id = {report.id} AND {unpriced}"
            )[0]["n"]
            noted = store.query(
                f"SELECT cost_note, count(*) AS n FROM usage WHERE import_id = {report.id} AND cost_note IS NOT NULL "
                f"AND unread_usage IS NULL GROUP BY cost_note ORDER BY n DESC, cost_note LIMIT {_COST_NOTES}"
            )
            report.cost_notes = [f"In {plural(row['n'], 'row')}: {row['cost_note']}" for row in noted]
    return report


def copy(home: Path, target: StoreAddress, progress: Progress, *, replace: bool = False) -> ImportReport:
    """Copy the DuckDB file's rows to ClickHouse, as one import there. A later copy adds to that import."""
    name, report = f"Copy of {database_path(home)}", ImportReport()
    with connected(target) as clickhouse, open_file(home) as file:
        [counted] = file.query("SELECT count(*) AS n FROM usage")
        for earlier in clickhouse.query("SELECT id FROM imports WHERE name = $name", {"name": name}):
            report.id = earlier["id"]
        is_total = f"row_key LIKE '{TOTAL}%'"
        # Totals go first, so that none of the calls is stored if they need an answer.
        totals = [Step(rows, "This log", "export", are_totals=True) for rows in [file.read("usage", is_total)] if rows]
        calls = (Step(rows, "This log", "export") for rows in file.stretches("usage", f"NOT {is_total}"))
        for step in chain(totals, calls):
            try:
                _store(clickhouse, step, Answers(replace=replace), report, name, among_own=step.are_totals)
            except Overlap as overlap:
                raise InputError(f"{overlap} Nothing was copied. To put these in their place, add --replace.") from None
            progress((report.added + report.updated + report.repeated) / counted["n"])
        if report.id:
            history.finish(clickhouse, report.id, 0, [], [])
    return report


def _store(store: Store, step: Step, answers: Answers, report: ImportReport, name: str, *, among_own: bool) -> None:
    check_sessions(store, step, report.id)
    compared = Comparison(store, step, answers, None if among_own else report.id)
    if compared.warning not in (said := report.overlap or "") and len(said) < _WARNING_CHARACTERS:
        report.overlap = f"{said} {compared.warning}".lstrip()
    report.id = report.id or history.start(store, name)
    merged = history.add(store, report.id, compared.rows)
    report.added += merged.added + compared.replaced
    report.replaced += merged.removed + compared.replaced
    report.updated += merged.updated - compared.replaced
    report.repeated += len(step.rows) - merged.added - merged.updated


class _Files:
    """Reads an import's files."""

    def __init__(self, home: Path, sources: Sequence[LogFile], answers: Answers, progress: Progress) -> None:
        self.reports = [FileReport(source.name) for source in sources]
        self.tables: list[TableReading] = []
        self._sources, self._labels, self._progress = sources, answers.labels, progress
        self._calibration = load_calibration(home)
        self._related = related_files(sources)
        self._tables_before = history.tables_read(home)

    def steps(self) -> Iterator[Step]:
        """Join the files' chunks into steps that are worth a transaction. Totals come last, the oldest first."""
        calls: dict[str, list[Step]] = defaultdict(list)
        totals = []
        for chunks in self._files():
            own = []
            if calls["table"] and len(self._sources) <= _TABLES_APART:
                yield _joined(calls["table"])
            for chunk in chunks:
                is_total = pc.starts_with(chunk.rows["row_key"], TOTAL)
                if pc.any(is_total).as_py():
                    own.append(chunk._replace(rows=chunk.rows.filter(is_total), are_totals=True))
                    chunk = chunk._replace(rows=chunk.rows.filter(pc.invert(is_total)))
                alike = calls["traced" if chunk.are_traced else chunk.origin]
                alike += [chunk] if chunk.rows else []
                if sum(len(one.rows) for one in alike) >= ROWS_AT_ONCE:
                    yield _joined(alike)
            totals += [_joined(own)] if own else []
        # Logs go first, so that the calls of spans and tables can be found among them.
        yield from (_joined(calls[origin]) for origin in ("log", "traced", "export", "table") if calls[origin])
        yield from sorted(totals, key=lambda step: pc.max(step.rows["time"]).as_py())

    def _files(self) -> Iterator[Iterator[Step]]:
        total, done, told = sum(source.size for source in self._sources) or 1, 0, -1.0
        for source, report in zip(self._sources, self.reports, strict=True):

            def advance(share: float, start: int = done, size: int = source.size) -> None:
                nonlocal told
                if (overall := (start + share * size) / total) >= told + _PROGRESS_STEP:
                    self._progress(told := overall)

            yield self._chunks(source, report, advance)
            done += source.size

    def _chunks(self, source: LogFile, report: FileReport, progress: Progress) -> Iterator[Step]:
        passed_on = 0
        try:
            reading = self._reading(with_database_rows(source))
            vars(report).update(vars(reading.report))
            reading.report, table = report, reading.table
            how = self._check_table(reading.file, table) if table else None
            if self._tables_before and (table.fills_labels if table else report.format == LangSmith.TITLE):
                self._check_was_no_plain_table(reading.file)
            if report.format == "batch input" and len(self._sources) == 1:
                raise InputError("This is a batch's input, which has no usage. Import it together with its results.")
            for rows in keyed(rows_of(reading, self._calibration, progress), table, self._labels):
                self.tables += [how] if how and not passed_on else []
                origin: Origin = "log" if not table else "export" if table.is_export else "table"
                yield Step(rows, source.name, origin, are_traced=reading.is_traced)
                passed_on += len(rows)
            if report.bad and not report.rows:
                report.error = "None of its rows could be read."
        except InputError as error:
            report.error, report.rows = str(error), passed_on
        except OSError as error:
            report.error = (
                f"A temporary file cannot be written: {error.strerror or error}. Check that the disk has room."
            )
            report.rows = passed_on

    def _reading(self, source: LogFile) -> Reading:
        """Open a file. Whether a table holds totals is asked only once."""
        reading = Reading(replace(source), self._related)  # a copy, so that its open workbook is let go
        if reading.table and "rows" in reading.table.questions():
            fingerprint = digest(repr(reading.table.sample)).hex()
            for _, earlier in self._tables_before:
                if earlier.fingerprint == fingerprint:
                    options = replace(source.options, rows="totals" if earlier.totals else "requests")
                    return self._reading(replace(source, options=options))
        return reading

    def _check_table(self, source: LogFile, table: Table) -> TableReading | None:
        """Derived ids follow the values as read, so the same table read another way would be counted twice."""
        table.check()
        if table.is_export:
            return None
        columns = sorted(pair for pair in table.columns.items() if not pair[0].startswith(_SINCE_VERSION_2))
        how = columns, sorted(source.options.fill.items()), source.options.dates, *[True] * table.adds_to_its_cells()
        this = TableReading(digest(repr(table.sample)).hex(), digest(repr(how)).hex(), table.holds_totals)
        for import_id, earlier in self._tables_before:
            is_other_kind = source.options.rows and earlier.totals not in (None, this.totals)
            if earlier.fingerprint == this.fingerprint and (earlier.reading != this.reading or is_other_kind):
                raise InputError(f"Import {import_id} read this table with other columns or options. Undo it first.")
        return this

    def _check_was_no_plain_table(self, source: LogFile) -> None:
        """Refuse a file that version 2 took cell by cell, since its rows have other keys now."""
        records = (record for _, record in read_records(source) if not isinstance(record, str))
        fingerprint = digest(repr(list(map(flattened, islice(records, SAMPLE_RECORDS))))).hex()
        for import_id, earlier in self._tables_before:
            if earlier.fingerprint == fingerprint:
                raise InputError(
                    f"Import {import_id} read this file as a plain table, with other results. Undo it first."
                )


def _alongside(steps: Iterable[Step], work: Callable[[Step], None]) -> None:
    """DuckDB works on one step while Python reads the next."""
    with ThreadPoolExecutor(1) as worker:
        working: Future[None] | None = None
        for step in steps:
            if working:
                working.result()
            working = worker.submit(work, step)
            del step
        if working:
            working.result()


def _joined(chunks: list[Step]) -> Step:
    """Join the chunks, and empty their list."""
    step = chunks[0]._replace(rows=joined([chunk.rows for chunk in chunks]))
    chunks.clear()
    return step
