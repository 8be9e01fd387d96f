"""The inbox: files of JSON Lines, one to each writing process, from which the database is filled.

A writer holds its file's lock for as long as it may append. The system frees the lock when the
process ends, however it ends, so a file whose lock is free is finished.

A line is a row, or a collector's withdrawal of a row on an earlier line. Files are read in the order of their names.
"""

import atexit
import json
import os
import sys
import threading
import time
import uuid
from collections import deque
from collections.abc import Iterator, Sequence
from contextlib import suppress
from datetime import UTC, datetime
from functools import lru_cache
from hashlib import blake2b
from pathlib import Path
from typing import Any, NamedTuple

from filelock import FileLock

from promptgauge.core.errors import InputError
from promptgauge.core.identity import is_placeholder
from promptgauge.core.schema import TYPES, Row
from promptgauge.core.values import checked, utc

MARK = "promptgauge_usage"  # the key that holds a line's version
VERSION = 2

_WITHDRAWS = "withdraws"
_FILE_BYTES = 8 * 1024 * 1024
_FILE_SECONDS = 3600
_MAX_WAITING = 10_000
_WRITTEN = TYPES.keys() - {"import_id", "stored_at", "requests"}  # those are the store's to say


class Withdrawal(NamedTuple):
    """Says to delete the row with this id and time. A later line with the same id is a new row."""

    id: str
    time: datetime | None


def folder(home: Path) -> Path:
    return home / "inbox"


def append(home: Path, row: Row, subfolder: str = "") -> None:
    """Write a checked row. After an OSError it waits in memory, and is written before the next one or at exit.

    The store takes in nothing from a `subfolder` of the inbox.
    """
    _writer(home, subfolder).append(write_line(row))


def write_line(row: Row) -> bytes:
    """Write a checked row as a line."""
    line = json.dumps({MARK: VERSION, **row}, separators=(",", ":"), default=lambda time: f"{time.isoformat()}Z")
    return line.encode() + b"\n"


def write_withdrawal(row: Row) -> bytes:
    """Write the line that takes a row back."""
    return write_line({_WITHDRAWS: row["id"], "time": row.get("time")})


def read_entry(line: bytes) -> Row | Withdrawal:
    """Read any line of an inbox file. Raises ValueError for one that is damaged."""
    record = json.loads(line)
    if isinstance(record, dict) and record.get(MARK) == VERSION and _WITHDRAWS in record:
        return Withdrawal(str(record[_WITHDRAWS]), utc(record["time"]) if record.get("time") else None)
    return read_line(record)


def net_effect(entries: Sequence[Row | Withdrawal]) -> tuple[set[Withdrawal], list[Row]]:
    """Give the withdrawals to apply to what is stored, and the rows to add after that."""
    withdrawals: set[Withdrawal] = set()
    rows = []
    for entry in reversed(entries):
        if isinstance(entry, Withdrawal):
            withdrawals.add(entry)
        elif (entry["id"], entry.get("time")) not in withdrawals:
            rows.append(entry)
    return withdrawals, rows[::-1]


def whole_lines(file: Path, position: int) -> Iterator[bytes]:
    """Yield a file's lines from a position on, apart from a last one that is still being written."""
    with suppress(FileNotFoundError, PermissionError), file.open("rb") as lines:
        lines.seek(position)
        while (line := lines.readline()).endswith(b"\n"):
            yield line


def read_line(record: Any) -> Row:
    if isinstance(record, dict) and record.get(MARK, VERSION) not in (1, VERSION):  # version 2 only added columns
        raise InputError("Another version of promptgauge wrote this line. Upgrade to read it.")
    if isinstance(record, dict) and _WITHDRAWS in record:
        raise InputError("A collector withdrew a row here, which an import cannot do. Move the file into the inbox.")
    if not (isinstance(record, dict) and MARK in record and record.get("id")):
        raise InputError("This is not a line of an inbox file.")
    row = checked({name: record[name] for name in record.keys() & _WRITTEN})
    if is_placeholder(row["id"]):  # the line has its time to the microsecond, so it can name itself
        row["id"] = blake2b(json.dumps(record).encode(), digest_size=16).hexdigest()
    return row


def is_finished(file: Path) -> bool:
    try:
        with FileLock(lock_path(file), blocking=False):
            return True
    except OSError:  # held, or another user's, whose writer may be alive
        return False


def lock_path(file: Path) -> Path:
    return file.with_suffix(".lock")


class _File:
    def __init__(self, inbox: Path) -> None:
        inbox.mkdir(parents=True, exist_ok=True)
        path = inbox / f"{datetime.now(UTC):%Y%m%dT%H%M%S%f}-{uuid.uuid4().hex}.jsonl"
        self._lock = FileLock(lock_path(path), thread_local=False)
        self._lock.acquire()  # before the file exists, so that it is never seen as finished
        try:
            self._file = path.open("ab", buffering=0)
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
        """All of the line or none of it: a full disk may take only its start."""
        start, written = self._file.seek(0, os.SEEK_END), 0
        try:
            while written < len(line):
                written += self._file.write(line[written:])
        except OSError:
            self._file.truncate(start)
            raise

    def sync(self) -> None:
        os.fsync(self._file.fileno())

    def __del__(self) -> None:
        with suppress(AttributeError):
            self._file.close()


class SyncedWriter:
    """Writes lines so that a loss of power keeps them. One thread at a time may use it."""

    def __init__(self, home: Path) -> None:
        self._inbox = folder(home)
        self._file: _File | None = None

    def write(self, lines: Sequence[bytes]) -> int:
        """Write and sync the lines, and give their size."""
        content = b"".join(lines)
        if not content:
            return 0
        file, self._file = self._file, None  # a file that fails is not written to again
        if file is None or not file.is_open_for_more():
            file = _File(self._inbox)
            _sync_folder(self._inbox)
            _sync_folder(self._inbox.parent)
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


class _Writer:
    def __init__(self, home: Path, subfolder: str) -> None:
        self._inbox = folder(home) / subfolder
        self._turn = threading.Lock()
        self._waiting: deque[bytes] = deque(maxlen=_MAX_WAITING)
        self._file: _File | None = None

    def append(self, line: bytes) -> None:
        with self._turn:
            self._waiting.append(line)
            _behind.add(self)
            self._write_waiting()

    def catch_up(self) -> None:
        with self._turn, suppress(OSError):
            self._write_waiting()

    def _write_waiting(self) -> None:
        while self._waiting:
            if self._file is None or not self._file.is_open_for_more():
                self._file = _File(self._inbox)
            self._file.write(self._waiting[0])
            self._waiting.popleft()
        _behind.discard(self)


def catch_up() -> bool:
    """Try again to write the rows that wait in memory, and say whether none is left."""
    for writer in _behind.copy():
        writer.catch_up()
    return not _behind


_behind: set[_Writer] = set()
_writer = lru_cache(maxsize=16)(_Writer)  # all of a process's logs in one folder share a file
atexit.register(catch_up)
if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_writer.cache_clear)
    os.register_at_fork(after_in_child=_behind.clear)
