"""An import. Files are read outside the lock, and their rows stored a chunk at a time."""

from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass, field
from itertools import islice
from pathlib import Path, PurePath
from typing import Any

import duckdb
import pyarrow as pa

from promptgauge.catalog.calibration import load_calibration
from promptgauge.display import plural
from promptgauge.errors import InputError
from promptgauge.text import well_formed
from promptgauge.usage import store
from promptgauge.usage.importers import batch_inputs
from promptgauge.usage.importers.identity import Naming, digest
from promptgauge.usage.importers.reading import MOST_BAD_ROWS, BadRow, FileReport, Layout, Reading, layout_of
from promptgauge.usage.importers.sources import Source
from promptgauge.usage.importers.table.reader import Table
from promptgauge.usage.merging import merge
from promptgauge.usage.tables import append
from promptgauge.usage.values import now

ROWS_AT_ONCE = 122_880  # a whole row group of DuckDB's, which it then writes only once
_ROWS_AS_OBJECTS = ROWS_AT_ONCE // 6
_PROGRESS_STEP = 0.005
_MEMORY_BYTES = 96 * 1024 * 1024
_COPIES = 8  # of a step's rows, that merging may hold at once


@dataclass
class ImportReport:
    id: int | None = None  # None if it changed nothing
    added: int = 0
    updated: int = 0
    unpriced: int = 0
    files: list[FileReport] = field(default_factory=list)

    @property
    def repeated(self) -> int:
        return sum(file.rows for file in self.files) - self.added - self.updated

    @property
    def bad(self) -> int:
        return sum(file.bad for file in self.files)

    @property
    def bad_rows(self) -> list[BadRow]:
        return list(islice((row for file in self.files for row in file.bad_rows), MOST_BAD_ROWS))

    @property
    def summary(self) -> str:
        facts = {
            f"{self.updated:,} completed from a fuller record": self.updated,
            f"{self.repeated:,} repeated or already in the log": self.repeated,
            f"{plural(self.bad, 'bad row')} left out": self.bad,
            f"{self.unpriced:,} with no known price": self.unpriced,
        }
        return "; ".join([f"Added {plural(self.added, 'row')}", *(fact for fact, n in facts.items() if n)]) + "."

    def to_dict(self) -> dict[str, Any]:
        files = [{**vars(file), "bad_rows": [row._asdict() for row in file.bad_rows]} for file in self.files]
        return {**vars(self), "repeated": self.repeated, "bad": self.bad, "files": files}


def import_sources(
    home: Path, sources: Sequence[Source], progress: Callable[[float], None] = lambda share: None
) -> ImportReport:
    """Import files as one import. A file that cannot be read gets an `error`, and the others go in."""
    return _Import(home, sources).run(progress)


class _Import:
    def __init__(self, home: Path, sources: Sequence[Source]) -> None:
        self._home = home
        self._sources = sources
        self._report = ImportReport(files=[FileReport(source.name) for source in sources])
        self._calibration = load_calibration(home)
        self._batch_inputs: list[Source] = []
        self._tables: list[tuple[FileReport, str, str]] = []  # with a fingerprint of the table and of how it is read
        with store.connect(home) as connection:
            self._tables_before = connection.execute("FROM import_tables").fetchall()

    def run(self, progress: Callable[[float], None]) -> ImportReport:
        self._batch_inputs = list(filter(_is_batch_input, self._sources)) if len(self._sources) > 1 else []
        waiting: list[pa.Table] = []
        with ThreadPoolExecutor(1) as storer:  # DuckDB stores one step while Python reads the next
            storing: Future[None] | None = None
            for chunk in self._all_chunks(progress):
                waiting.append(chunk)
                if sum(map(len, waiting)) >= ROWS_AT_ONCE:
                    if storing:
                        storing.result()
                    storing, waiting = storer.submit(self._store, waiting), []
            if storing:
                storing.result()
        self._store(waiting, last=True)
        return self._report

    def _all_chunks(self, progress: Callable[[float], None]) -> Iterator[pa.Table]:
        total, done, told = sum(source.size for source in self._sources) or 1, 0, -1.0
        for source, report in zip(self._sources, self._report.files, strict=True):

            def advance(share: float, start: int = done, size: int = source.size) -> None:
                nonlocal told
                if (overall := (start + share * size) / total) >= told + _PROGRESS_STEP:
                    progress(told := overall)

            yield from self._chunks(source, report, advance)
            done += source.size

    def _chunks(self, source: Source, report: FileReport, progress: Callable[[float], None]) -> Iterator[pa.Table]:
        reading, named = Reading(source, report, self._calibration), 0
        try:
            layout = layout_of(source)
            self._prepare(source, layout, report, reading)
            rows = reading.rows(layout.table, progress)
            with Naming() as naming:
                while chunk := list(islice(rows, _ROWS_AS_OBJECTS)):
                    named += len(chunk)
                    yield naming.named(chunk)
            if report.bad and not report.rows:
                report.error = "None of its rows could be read."
        except (InputError, OSError) as error:
            report.error, report.rows = str(error), named

    def _prepare(self, source: Source, layout: Layout, report: FileReport, reading: Reading) -> None:
        report.format = layout.format
        if layout.table:
            report.columns, report.notes = layout.table.columns, layout.table.notes()
            self._check_table(source, layout.table, report)
        elif layout.format == batch_inputs.TITLE and len(self._sources) == 1:
            raise InputError("This is a batch's input, which has no usage. Import it together with its results.")
        elif layout.custom_ids and (found := batch_inputs.input_for(source, layout.custom_ids, self._batch_inputs)):
            report.notes.append(f"Joined to the requests in {found.name}.")
            reading.join(found)
        elif layout.custom_ids:
            report.notes.append("To get components too, import it together with its own input file and no other.")

    def _check_table(self, source: Source, table: Table, report: FileReport) -> None:
        if not table.has_usage:
            raise InputError(
                f"No column of input or output tokens was found among: {', '.join(table.header)[:400]}. "
                "Name it, as in --column input_tokens=HEADING."
            )
        # Derived ids follow the values as read, so the same table read another way would be counted twice.
        fingerprint, options = digest(repr(table.sample)).hex(), source.options
        reading = digest(repr((sorted(table.columns.items()), sorted(options.fill.items()), options.dates))).hex()
        for import_id, earlier_fingerprint, earlier_reading in self._tables_before:
            if earlier_fingerprint == fingerprint and earlier_reading != reading:
                raise InputError(f"Import {import_id} read this table with other columns or options. Undo it first.")
        self._tables.append((report, fingerprint, reading))

    def _store(self, chunks: list[pa.Table], *, last: bool = False) -> None:
        """Within a memory limit, or DuckDB would keep every stored id that it has looked at."""
        report = self._report
        before = report.id, report.added, report.updated
        limit = _MEMORY_BYTES + _COPIES * sum(chunk.nbytes for chunk in chunks)
        try:
            self._store_with(f"SET threads = 1; SET memory_limit = '{limit}B'", chunks, last=last)
        except duckdb.OutOfMemoryException:  # as when narrow rows complete wide ones; nothing was committed
            report.id, report.added, report.updated = before
            self._store_with("RESET memory_limit", chunks, last=last)

    def _store_with(self, settings: str, chunks: list[pa.Table], *, last: bool) -> None:
        report = self._report
        with store.connect(self._home) as connection:
            connection.execute(settings)
            [(next_id,)] = connection.execute("SELECT last_import + 1 FROM about").fetchall()
            import_id = report.id or next_id
            with store.change(connection):
                if chunks:
                    added = merge(connection, pa.concat_tables(chunks, promote_options="default"), import_id)
                    report.added, report.updated = report.added + added.new, report.updated + added.updated
                if report.added or report.updated:
                    report.id = import_id
                    self._note(connection, finished=last)

    def _note(self, connection: store.Connection, *, finished: bool) -> None:
        """In the same transaction as its rows, so that even an import that was killed can be undone."""
        report, more = self._report, len(self._sources) - 1
        name = well_formed(PurePath(self._sources[0].name).name) + (f" and {more:,} more" if more else "")
        connection.execute(f"""
            UPDATE about SET last_import = greatest(last_import, {report.id});
            DELETE FROM imports WHERE id = {report.id}
        """)
        append(connection, "imports", [(report.id, now(), name, report.added, report.updated, report.bad, finished)])
        if finished:
            stored = [(report.id, well_formed(file), line, well_formed(why)) for file, line, why in report.bad_rows]
            append(connection, "bad_rows", stored)
            append(connection, "import_tables", [(report.id, *table) for file, *table in self._tables if file.rows])
            unpriced = "cost_usd IS NULL AND coalesce(input_tokens, output_tokens) IS NOT NULL"
            query = f"SELECT count(*) FROM usage WHERE import_id = {report.id} AND {unpriced}"
            [(report.unpriced,)] = connection.execute(query).fetchall()


def _is_batch_input(source: Source) -> bool:
    try:
        return layout_of(source).format == batch_inputs.TITLE
    except InputError:
        return False
