"""What a collector remembers of the latest spans, so that a parent's repeat of its children's usage is never kept.

Children end first, so a parent is mostly known for a repeat when it comes. One that came earlier is deleted.
"""

import json
import sqlite3
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager
from pathlib import Path

from promptgauge.core import paths
from promptgauge.core.errors import InputError
from promptgauge.core.schema import Row
from promptgauge.logs.otel.calls import CallSpan
from promptgauge.logs.otel.tree import SpanTree
from promptgauge.recording import inbox

FILE = "spans.sqlite"
MAX_SPANS = 2_000_000

# Random ids touch pages all over each index, so a large cache and rare checkpoints save a fifth of a batch's time.
# `kept` has the calls that went to the inbox. `due` has the deletions that are not known to have.
_TABLES = """
    PRAGMA journal_mode = WAL;
    PRAGMA synchronous = FULL;
    PRAGMA secure_delete = ON;
    PRAGMA cache_size = -32000;
    PRAGMA wal_autocheckpoint = 16000;
    CREATE TABLE IF NOT EXISTS kept (id PRIMARY KEY, response, line);
    CREATE TABLE IF NOT EXISTS due (id PRIMARY KEY, response, line);
"""


class SpanMemory:
    """Lives in a file, and so outlasts a restart. One thread at a time may use it."""

    def __init__(self, path: Path) -> None:
        open(path, "ab", opener=paths.opener).close()  # SQLite gives its journals this file's mode
        self._database = sqlite3.connect(path, check_same_thread=False)
        self._database.executescript(_TABLES)
        self._tree = SpanTree(self._database)

    @contextmanager
    def taking(self, spans: Sequence[tuple[CallSpan, Row | None]]) -> Iterator[list[bytes]]:
        """Remember spans, and give the inbox lines that follow from them, for the caller to write inside the block.

        They are remembered first. After a crash in between, a retry gives the same lines, and deleting a row that
        was never written does no harm. The other way round, a written row could never be deleted.
        """
        with self._database:
            for above in dict.fromkeys(span_id for call, _ in spans for span_id in self._tree.add(call)):
                self._delete_if_repeat(above)
            deletions = list(self._deletions())
            lines = [
                self._keep(call, row)
                for call, row in spans
                if row and not self._tree.repeats_calls_inside(call.span.id, call.response_key)
            ]
            self._forget_oldest()
        yield deletions + lines
        if deletions:
            with self._database:
                self._database.execute("DELETE FROM due")

    def close(self) -> None:
        """Close the file."""
        self._database.close()

    def _keep(self, call: CallSpan, row: Row) -> bytes:
        line = inbox.write_line(row)
        self._database.execute("INSERT OR IGNORE INTO kept VALUES (?, ?, ?)", (call.span.id, call.response_key, line))
        return line

    def _delete_if_repeat(self, span_id: str) -> None:
        kept = self._database.execute("SELECT response FROM kept WHERE id = ?", [span_id]).fetchone()
        if kept and self._tree.repeats_calls_inside(span_id, kept[0]):
            self._database.execute("INSERT OR IGNORE INTO due SELECT * FROM kept WHERE id = ?", [span_id])
            self._database.execute("DELETE FROM kept WHERE id = ?", [span_id])

    def _deletions(self) -> Iterator[bytes]:
        """A parent may bear the response id of a child, and be merged with it. That child is then written again."""
        for span_id, response, line in self._database.execute("SELECT * FROM due").fetchall():
            yield inbox.write_deletion(json.loads(line))
            trace = span_id.rpartition("-")[0]
            same_response = "SELECT line FROM kept WHERE id > ? AND id < ? AND response = ?"
            for (child_line,) in self._database.execute(same_response, (f"{trace}-", f"{trace}.", response)):
                yield child_line

    def _forget_oldest(self) -> None:
        for table in (*SpanTree.TABLES, "kept"):
            self._database.execute(f"DELETE FROM {table} WHERE rowid <= (SELECT max(rowid) FROM {table}) - {MAX_SPANS}")


def erase(home: Path, rows: inbox.RowsToErase) -> None:
    """Remove the copies of these rows that a collector keeps, whether or not it is running."""
    path = home / FILE
    if not path.exists():
        return
    try:
        with closing(sqlite3.connect(path, timeout=60)) as database:
            database.executescript(_TABLES)
            found = [(span,) for span, line in database.execute("SELECT id, line FROM kept") if rows.include(line)]
            with database:
                database.executemany("DELETE FROM kept WHERE id = ?", found)
            database.execute("PRAGMA wal_checkpoint(TRUNCATE)")
    except sqlite3.Error as error:
        raise InputError(f"Copies of the rows may be left in {path}: {error}. Deleting it loses no row.") from None
