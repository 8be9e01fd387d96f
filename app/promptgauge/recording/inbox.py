"""The inbox: files of JSON Lines, each written by one process, from which the database is filled.

A writer holds its file's lock for as long as it may append. The system frees the lock when the
process ends, however it ends, so a file whose lock is free is finished.

A line is a row, a collector's deletion of a row on an earlier line, or blank where a row was erased. Files are read in
the order of their names.
"""

import json
import logging
import os
import sys
import threading
import time
import uuid
from collections import deque
from collections.abc import Collection, Iterator, Sequence
from contextlib import suppress
from datetime import UTC, datetime
from hashlib import blake2b
from pathlib import Path
from typing import Any, NamedTuple

from filelock import FileLock

from promptgauge.core import paths
from promptgauge.core.errors import InputError
from promptgauge.core.identity import is_placeholder
from promptgauge.core.schema import TYPES, Row
from promptgauge.core.values import checked, utc

FOLDER = "inbox"
MARK = "promptgauge_usage"  # the key that holds a line's version
VERSION = 2

_DELETES = "withdraws"
_FILE_BYTES = 8 * 1024 * 1024
_FILE_SECONDS = 3600
_MAX_WAITING = 10_000
_WRITTEN = TYPES.keys() - {"import_id", "stored_at", "requests"}  # those are the store's to say

_logger = logging.getLogger("promptgauge")


class Deletion(NamedTuple):
    """Says to delete the row with this id and time. A later line with the same id is a new row."""

    id: str
    time: datetime | None


Entry = Row | Deletion | None  # None for an erased line


class RowsToErase(NamedTuple):
    """The rows of any of these customers, from `since` to just before `until`. What is left out narrows nothing."""

    since: datetime | None = None
    until: datetime | None = None
    customers: Collection[str] = ()

    def include(self, line: bytes) -> bool:
        """Say whether a line holds such a row. One that is damaged does if it names the customer."""
        if self.customers and not any(json.dumps(name).encode() in line for name in self.customers):
            return False
        try:
            record = json.loads(line)
            if _DELETES in record or (self.customers and record.get("customer") not in self.customers):
                return False
            if not (self.since or self.until):
                return True
            return (self.since or datetime.min) <= utc(record["time"]) < (self.until or datetime.max)
        except (ValueError, TypeError, LookupError, AttributeError, RecursionError):
            return bool(self.customers) and not (self.since or self.until)


def folder(home: Path) -> Path:
    return home / FOLDER


def write_line(row: Row) -> bytes:
    """Write a checked row as a line."""
    line = json.dumps({MARK: VERSION, **row}, separators=(",", ":"), default=lambda time: f"{time.isoformat()}Z")
    return line.encode() + b"\n"


def write_deletion(row: Row) -> bytes:
    """Write the line that deletes a row."""
    return write_line({_DELETES: row["id"], "time": row.get("time")})


def read_entry(line: bytes) -> Entry:
    """Read any line of an inbox file. Raises ValueError for one that is damaged."""
    if line.isspace():
        return None
    record = json.loads(line)
    if isinstance(record, dict) and record.get(MARK) == VERSION and _DELETES in record:
        return Deletion(str(record[_DELETES]), utc(record["time"]) if record.get("time") else None)
    return read_line(record)


def net_effect(entries: Sequence[Entry]) -> tuple[set[Deletion], list[Row]]:
    """Give the deletions to apply to what is stored, and the rows to add after that."""
    deletions: set[Deletion] = set()
    rows = []
    for entry in reversed(entries):
        if isinstance(entry, Deletion):
            deletions.add(entry)
        elif entry and (entry["id"], entry.get("time")) not in deletions:
            rows.append(entry)
    return deletions, rows[::-1]


def whole_lines(file: Path, position: int) -> Iterator[bytes]:
    """Yield a file's lines from a position on, apart from a last one that is still being written."""
    with suppress(FileNotFoundError, PermissionError), file.open("rb") as lines:
        lines.seek(position)
        while (line := lines.readline()).endswith(b"\n"):
            yield line


def read_line(record: Any) -> Row:
    if isinstance(record, dict) and record.get(MARK, VERSION) not in (1, VERSION):  # version 2 only added columns
        raise InputError("Another version of promptgauge wrote this line. Upgrade to read it.")
    if isinstance(record, dict) and _DELETES in record:
        raise InputError("A collector deleted a row here, which an import cannot do. Move the file into the inbox.")
    if not (isinstance(record, dict) and MARK in record and record.get("id")):
        raise InputError("This is not a line of an inbox file.")
    row = checked({name: record[name] for name in record.keys() & _WRITTEN})
    if is_placeholder(row["id"]):  # the line has its time to the microsecond, so it can name itself
        row["id"] = blake2b(json.dumps(record).encode(), digest_size=16).hexdigest()
    return row


def erase(home: Path, rows: RowsToErase) -> None:
    """Blank these rows' lines in every file, also those that wait for a collector. Hold the store's lock meanwhile.

    A line keeps its length, so a live writer goes on appending, and a reader's position stays right.
    """
    for path in [*folder(home).rglob("*.jsonl"), *folder(home).rglob("*.unread")]:
        try:
            with path.open("r+b") as file:
                is_live = lock_path(path).exists() and not is_finished(path)
                for line in iter(file.readline, b""):
                    if is_live and not line.endswith(b"\n"):
                        break
                    if rows.include(line):
                        file.seek(-len(line), os.SEEK_CUR)
                        file.write(b" " * (len(line) - 1) + b"\n")
        except FileNotFoundError:  # it has just been sent
            continue
        except OSError as error:
            raise InputError(f"Rows may be left in {path}, which cannot be changed: {error.strerror}.") from None


def is_finished(file: Path) -> bool:
    try:
        with FileLock(lock_path(file), blocking=False, mode=paths.file_mode(file.parent)):
            return True
    except OSError:  # held, or another user's, whose writer may be alive
        return False


def lock_path(file: Path) -> Path:
    return file.with_suffix(".lock")


class _File:
    def __init__(self, home: Path, subfolder: str = "") -> None:
        inbox = paths.make_subfolder(home, FOLDER, subfolder)
        path = inbox / f"{datetime.now(UTC):%Y%m%dT%H%M%S%f}-{uuid.uuid4().hex}.jsonl"
        self._lock = FileLock(lock_path(path), thread_local=False, mode=paths.file_mode(inbox))
        self._lock.acquire()  # before the file exists, so that it is never seen as finished
        try:
            self._file = open(path, "ab", buffering=0, opener=paths.opener)  # noqa: SIM115
        except OSError:
            self._lock.release()
            lock_path(path).unlink(missing_ok=True)
            raise
        self._opened = time.monotonic()

    def is_open_for_more(self) -> bool:
        status = os.fstat(self._file.fileno())
        is_young = time.monotonic() - self._opened < _FILE_SECONDS and status.st_size < _FILE_BYTES
        return is_young and status.st_nlink > 0 and self._lock.is_locked

    def write(self, line: bytes) -> None:
        """Write all of the line or none of it: a full disk may take only its start."""
        written = 0
        try:
            while written < len(line):
                written += self._file.write(line[written:])
        except OSError:
            self._file.truncate(self._file.seek(0, os.SEEK_END) - written)
            raise

    def sync(self) -> None:
        os.fsync(self._file.fileno())

    def __del__(self) -> None:
        with suppress(AttributeError):
            self._file.close()


class SyncedWriter:
    """Writes lines so that a loss of power keeps them. One thread at a time may use it."""

    def __init__(self, home: Path) -> None:
        self._home = home
        self._file: _File | None = None

    def write(self, lines: Sequence[bytes]) -> int:
        """Write and sync the lines, and give their size."""
        content = b"".join(lines)
        if not content:
            return 0
        file, self._file = self._file, None  # a file that fails is not written to again
        if file is None or not file.is_open_for_more():
            file = _File(self._home)
            _sync_folder(folder(self._home))
            _sync_folder(self._home)
        file.write(content)
        file.sync()
        self._file = file
        return len(content)

    def close(self) -> None:
        """Finish the file, so that it is deleted once it is taken in."""
        self._file = None


def _sync_folder(path: Path) -> None:
    if sys.platform != "win32":  # which cannot open a folder
        descriptor = os.open(path, os.O_RDONLY)
        try:
            os.fsync(descriptor)
        finally:
            os.close(descriptor)


class Writer:
    """Writes rows for any number of threads. The store takes in nothing from a `subfolder` of the inbox."""

    def __init__(self, home: Path, subfolder: str = "") -> None:
        self._home, self._subfolder = home, subfolder
        # A signal handler, or the collection of a forgotten stream, may log a call in the middle of a write.
        self._turn = threading.RLock()
        self._waiting: deque[bytes] = deque()
        self._has_dropped = False
        self._file: _File | None = None

    def append(self, row: Row) -> None:
        """Write a checked row. After an OSError it waits in memory, and the oldest of too many is dropped."""
        line = write_line(row)
        with self._turn:
            self._waiting.append(line)
            try:
                self._write_waiting()
            finally:
                if len(self._waiting) > _MAX_WAITING:
                    self._waiting.popleft()
                    if not self._has_dropped:
                        _logger.warning("Rows for %s are being lost: too many wait to be written.", self._home)
                    self._has_dropped = True

    def flush(self) -> bool:
        """Try again to write the rows that wait, and say whether every row that was ever appended is on disk."""
        with self._turn, suppress(OSError):
            self._write_waiting()
            return not self._has_dropped
        return False

    def _write_waiting(self) -> None:
        while self._waiting:
            line = self._waiting[0]  # it waits until it is written, since a line that is written twice does no harm
            file = self._file
            if file is None or not file.is_open_for_more():
                file = self._file = _File(self._home, self._subfolder)
            file.write(line)
            if self._waiting and self._waiting[0] is line:
                self._waiting.popleft()
