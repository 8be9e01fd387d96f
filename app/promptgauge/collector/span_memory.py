"""What a collector remembers of the latest spans, so that it makes of them what an import would, in any order.

Children end first, so a parent is mostly known for a repeat when it comes. One that came earlier is deleted.
A call whose model or prompt comes after it is written again, and the store merges the two rows.
"""

import json
import sqlite3
import threading
from collections import OrderedDict
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager
from pathlib import Path

from promptgauge.core import paths
from promptgauge.core.errors import InputError
from promptgauge.core.schema import Row
from promptgauge.logs.otel.calls import CallSpan
from promptgauge.logs.otel.context import SpanContext
from promptgauge.logs.otel.prompts import is_prompt_event
from promptgauge.logs.otel.tree import SpanTree
from promptgauge.recording import inbox

FILE = "spans.sqlite"
MAX_SPANS = 2_000_000
MAX_CONTEXT_BYTES = 64 * 1024 * 1024
MAX_WAITING_CHARACTERS = 8_000_000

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
        self.tree = SpanTree(self._database)

    @contextmanager
    def taking(self, spans: Sequence[tuple[CallSpan, Row | None]]) -> Iterator[list[bytes]]:
        """Remember spans, and give the inbox lines that follow from them, for the caller to write inside the block.

        They are remembered first. After a crash in between, a retry gives the same lines, and deleting a row that
        was never written does no harm. The other way round, a written row could never be deleted.
        """
        with self._database:
            for above in dict.fromkeys(span_id for call, _ in spans for span_id in self.tree.add(call)):
                self._delete_if_repeat(above)
            deletions = list(self._deletions())
            lines = [
                self._keep(call, row)
                for call, row in spans
                if row and not self.tree.is_repeat(call.span.id, call.response_key)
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
        if kept and self.tree.is_repeat(span_id, kept[0]):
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


class RecentContext:
    """The latest spans' context, and the calls that may yet gain from it. It has prompts, so it stays in memory."""

    def __init__(self) -> None:
        self._database = sqlite3.connect(":memory:", check_same_thread=False, isolation_level=None)
        self._context = SpanContext(self._database)
        self._waiting = OrderedDict[str, tuple[CallSpan, int]]()  # by id, oldest first, with their sizes
        self._without_model: set[str] = set()
        self._characters = 0
        self._turn = threading.Lock()

    def completed(self, calls: list[CallSpan]) -> list[CallSpan]:
        """Give these spans with what they lack, and then the earlier calls to which they add."""
        with self._turn:
            for call in calls:
                self._context.add(call)
            completed = [self._context.completed(call) if call.is_call else call for call in calls]
            completed += self._earlier(calls)
            for call in completed:
                if call.is_call:
                    self._wait(call)
            self._context.forget_oldest(MAX_CONTEXT_BYTES)
            return completed

    def close(self) -> None:
        """Let go of the text."""
        self._database.close()

    def _earlier(self, calls: list[CallSpan]) -> list[CallSpan]:
        prompted = {it.span.parent for it in calls if it.span.is_event and is_prompt_event(it.span.attributes)}
        traces = {call.span.trace for call in calls}
        unnamed = {span_id for span_id in self._without_model if span_id.rpartition("-")[0] in traces}
        ids = ((prompted & self._waiting.keys()) | unnamed) - {call.span.id for call in calls}
        again = (self._context.completed(self._waiting[span_id][0]) for span_id in sorted(ids))
        return [call for call in again if call.model or call.span.id in prompted]

    def _wait(self, call: CallSpan) -> None:
        self._drop(call.span.id)
        size = len(repr(call.span))
        self._waiting[call.span.id] = call, size
        self._characters += size
        if call.model is None and call.response_key is None:  # the key of a row with an id may rest on its model
            self._without_model.add(call.span.id)
        while self._characters > MAX_WAITING_CHARACTERS:
            self._drop(next(iter(self._waiting)))

    def _drop(self, span_id: str) -> None:
        self._characters -= self._waiting.pop(span_id, (None, 0))[1]
        self._without_model.discard(span_id)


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
