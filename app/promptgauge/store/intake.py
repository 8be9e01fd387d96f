"""Reading the inbox into a store. A line that is read twice is still stored once."""

import logging
import os
from contextlib import suppress
from pathlib import Path

import pyarrow as pa

from promptgauge.core.identity import call_key
from promptgauge.core.schema import Row
from promptgauge.recording import inbox
from promptgauge.store import merging
from promptgauge.store.protocol import Change, Store
from promptgauge.store.tables import TABLES, to_arrow

_BYTES_AT_ONCE = 16 * 1024 * 1024

_logger = logging.getLogger("promptgauge")


def take_in(store: Store, folder: Path) -> None:
    """Store the inbox's whole new lines, and then delete its finished files. The caller holds the folder's lock."""
    files = sorted(folder.glob("*.jsonl"))
    if not files:
        return
    finished = {file for file in files if inbox.is_finished(file)}  # asked first, so that no line can follow
    read = {file.name: {"name": file.name, "position": 0, "unreadable": 0} for file in files}
    read |= {row["name"]: row for row in _progress(store, list(read)).to_pylist()}
    entries: list[inbox.Entry] = []
    size = 0
    for file in files:
        progress: Row = read[file.name]
        if not os.access(file, os.R_OK):
            if file.exists():
                _logger.warning("%s is not in the reports, because this user may not read it.", file)
            finished.discard(file)
        for line in inbox.whole_lines(file, progress["position"]):
            try:
                entries.append(inbox.read_entry(line))
            except (ValueError, RecursionError):
                progress["unreadable"] += 1
            progress["position"] += len(line)
            if (size := size + len(line)) > _BYTES_AT_ONCE:
                _keep(store, entries, list(read.values()))
                entries, size = [], 0
    if size:
        _keep(store, entries, list(read.values()))
    for file in finished:
        with suppress(OSError):  # another user's file stays, and its position with it
            _remove(file, read[file.name])
    if gone := [file.name for file in finished if not file.exists()]:
        store.write(Change("inbox_files", _progress(store, gone)))


def _progress(store: Store, names: list[str]) -> pa.Table:
    return store.read("inbox_files", "name is_among($names)", {"names": pa.array(names)})


def _keep(store: Store, entries: list[inbox.Entry], read: list[Row]) -> None:
    """Store lines, and last how far their files were read."""
    deletions, rows = inbox.net_effect(entries)
    if deletions:
        deleted = pa.Table.from_pylist([one._asdict() for one in deletions], TABLES["usage"].schema(["id", "time"]))
        store.write(*merging.remove_recorded(store, deleted).changes)
    for row in rows:
        if "row_key" not in row:
            row["row_key"] = call_key(row)
    changes = merging.add(store, to_arrow(rows)).changes if rows else []
    known = _progress(store, [progress["name"] for progress in read])
    store.write(*changes, Change("inbox_files", known, to_arrow(read, "inbox_files")))


def _remove(file: Path, progress: Row) -> None:
    inbox.lock_path(file).unlink(missing_ok=True)
    if progress["unreadable"]:
        kept = file.replace(file.with_suffix(".unread"))
        _logger.warning("%s has %d lines that could not be read. Import it to see why.", kept, progress["unreadable"])
    else:
        file.unlink()
