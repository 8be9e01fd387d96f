"""Keeping a request's rows. When a method here returns, its rows are synced to disk."""

import logging
import sqlite3
import threading
import time
from collections.abc import Callable
from http import HTTPStatus
from pathlib import Path
from typing import Any, NamedTuple

from filelock import FileLock, Timeout

from promptgauge.catalog.calibration import Calibration, load_calibration
from promptgauge.collector import span_memory
from promptgauge.collector.bodies import Refusal
from promptgauge.collector.loader import Loader
from promptgauge.collector.reading import BatchReader, RejectedRecord
from promptgauge.collector.span_memory import SpanMemory
from promptgauge.core import paths
from promptgauge.core.errors import InputError
from promptgauge.logs.otel.otlp import OtelSpan
from promptgauge.recording import inbox

MAX_BACKLOG = 1024**3  # bytes in the inbox that the store has not taken

# OpenTelemetry's exporters give a batch ten seconds in all, and drop it at once if told to wait for longer.
_RETRY_SECONDS = 5
_HANDOVER_SECONDS = 3.0  # for a collector that is stopping to let go of the folder
_WARNING_SECONDS = 60.0

_logger = logging.getLogger("promptgauge")


class Receipt(NamedTuple):
    rows: int
    rejected: list[RejectedRecord]
    notes: list[str]


class Intake:
    """The one collector of the state folder `home`. Any number of threads may call it."""

    def __init__(self, home: Path) -> None:
        self._home = home
        self._claim = FileLock(
            home / "collector.lock", timeout=_HANDOVER_SECONDS, thread_local=False, mode=paths.file_mode(home)
        )
        spans = home / span_memory.FILE
        try:
            paths.make_home(home)
            self._claim.acquire()
            self._memory = SpanMemory(spans)
        except Timeout:
            raise InputError(f"Another collector is using {home}. Give each its own PROMPTGAUGE_HOME.") from None
        except OSError as error:
            raise InputError(f"{home} cannot hold the usage log: {error.strerror}. Set PROMPTGAUGE_HOME.") from None
        except sqlite3.Error as error:
            raise InputError(f"{spans} cannot be used: {error}. Deleting it loses no row.") from None
        self._inbox = inbox.SyncedWriter(home)
        self._turn = threading.Lock()
        self._warned: dict[str, float] = {}
        self._failed: dict[str, Callable[[], int]] = {}  # the last write of each kind, if it failed
        self._loader = Loader(home)

    def take_spans(self, spans: list[OtelSpan]) -> Receipt:
        """Keep the spans that are calls to a model, apart from those that repeat the calls inside them."""
        reader = BatchReader(self.calibration())
        read = reader.spans(spans)

        def write() -> int:
            with self._memory.taking(read) as lines:
                return self._inbox.write(lines)

        self._write("spans", write)
        return self._receipt(sum(1 for _, row in read if row), reader)

    def take_records(self, records: list[tuple[int, Any]]) -> Receipt:
        """Keep the rows of numbered inbox lines or log records."""
        reader = BatchReader(self.calibration())
        lines = [inbox.write_line(row) for row in reader.records(records)]
        self._write("lines", lambda: self._inbox.write(lines))
        return self._receipt(len(lines), reader)

    def check_room(self) -> None:
        """Refuse for now if too much waits for the store."""
        if self._loader.backlog > MAX_BACKLOG:
            message = f"More than {MAX_BACKLOG / 1024**3:g} GB of rows wait for the store. Try again."
            raise Refusal(HTTPStatus.SERVICE_UNAVAILABLE, message, _RETRY_SECONDS)

    def check_health(self) -> None:
        """Refuse while posts are refused. A write that failed is tried again, since no post may come to find out."""
        self.check_room()
        for kind, write in list(self._failed.items()):
            self._write(kind, write)

    def warn(self, topic: str, message: str) -> None:
        """Tell the operator, once a minute for each topic, since few exporters show what they are answered."""
        now = time.monotonic()
        if now >= self._warned.get(topic, now):
            self._warned[topic] = now + _WARNING_SECONDS
            _logger.warning("%s", message)

    def close(self) -> bool:
        """Bring the store up to date if it can be, and let go of the folder. False if the store is still at work."""
        with self._turn:
            self._memory.close()
            self._inbox.close()
        self._claim.release()  # first, so that a successor need not wait for the store
        return self._loader.stop()

    def calibration(self) -> Calibration | None:
        """Give the saved calibration, or None with a warning if it cannot be read."""
        try:
            return load_calibration(self._home)
        except InputError as error:
            self.warn("calibration", f"The calibration is not applied: {error}")
            return None

    def _receipt(self, rows: int, reader: BatchReader) -> Receipt:
        if reader.rejected:
            count, reason = len(reader.rejected), reader.rejected[0].reason
            self.warn("rejected", f"Rejected {count:,} of a request's spans or lines. The first: {reason}")
        return Receipt(rows, reader.rejected, reader.notes())

    def _write(self, kind: str, write: Callable[[], int]) -> None:
        """Run a write that gives its size. Running one twice adds nothing."""
        with self._turn:
            try:
                size = write()
            except (OSError, sqlite3.Error) as error:
                self._failed[kind] = write
                message = f"The collector cannot write to its disk: {getattr(error, 'strerror', error)}. Try again."
                raise Refusal(HTTPStatus.SERVICE_UNAVAILABLE, message, _RETRY_SECONDS) from None
            self._loader.note(size)
            if size or self._failed.get(kind) is write:  # a post with no rows proves nothing
                self._failed.pop(kind, None)
