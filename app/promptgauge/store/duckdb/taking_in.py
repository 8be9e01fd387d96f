"""Reading the inbox into a store. A line that is read twice is still stored once."""

import logging
import os
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

import pyarrow as pa

from promptgauge.recording import inbox
from promptgauge.store.duckdb.database import Connection
from promptgauge.store.duckdb.matching import Arrival
from promptgauge.store.duckdb.merging import merge
from promptgauge.store.duckdb.tables import to_arrow

Progress = dict[str, tuple[int, int]]  # for each file, the bytes that were read and how many lines were unreadable

BYTES_AT_ONCE = 16 * 1024 * 1024

_logger = logging.getLogger("promptgauge")


class InboxBatch(NamedTuple):
    rows: pa.Table
    withdrawn: pa.Table  # the ids and times of recorded rows that a collector takes back

    def apply(self, connection: Connection) -> None:
        """Withdraw and add the rows, within the caller's transaction."""
        if len(self.withdrawn):
            connection.register("withdrawn", self.withdrawn)
            is_withdrawn = "import_id IS NULL AND a.id = b.id AND a.time IS NOT DISTINCT FROM b.time"
            for table in ("usage", "replaced"):
                connection.execute(f"DELETE FROM {table} a USING withdrawn b WHERE {is_withdrawn}")
            connection.unregister("withdrawn")
        if len(self.rows):
            merge(connection, Arrival(self.rows))


def take_in(folder: Path, known: Progress, keep: Callable[[InboxBatch, Progress], None]) -> Progress:
    """Pass whole new lines to `keep`, and then delete the finished files. Gives how far the others were read."""
    files = sorted(folder.glob("*.jsonl"))
    finished = {file for file in files if inbox.is_finished(file)}  # asked first, so that no line can follow
    read = {file.name: known.get(file.name, (0, 0)) for file in files}
    entries: list[inbox.Entry] = []
    size = 0
    for file in files:
        position, unreadable = read[file.name]
        if not os.access(file, os.R_OK):
            if file.exists():
                _logger.warning("%s is not in the reports, because this user may not read it.", file)
            finished.discard(file)
        for line in inbox.whole_lines(file, position):
            try:
                entries.append(inbox.read_entry(line))
            except (ValueError, RecursionError):
                unreadable += 1
            position, size = position + len(line), size + len(line)
            read[file.name] = position, unreadable
            if size > BYTES_AT_ONCE:
                keep(_batch(entries), read)
                entries, size = [], 0
    if size:
        keep(_batch(entries), read)
    for file in finished:
        with suppress(OSError):  # another user's file stays, and its position with it
            _remove(file, unreadable=read[file.name][1])
            del read[file.name]
    return read


def _batch(entries: list[inbox.Entry]) -> InboxBatch:
    withdrawals, rows = inbox.net_effect(entries)
    return InboxBatch(to_arrow(rows), to_arrow([withdrawal._asdict() for withdrawal in withdrawals]))


def _remove(file: Path, *, unreadable: int) -> None:
    inbox.lock_path(file).unlink(missing_ok=True)
    if unreadable:
        kept = file.replace(file.with_suffix(".unread"))
        _logger.warning("%s has %d lines that could not be read. Import it to see why.", kept, unreadable)
    else:
        file.unlink()
